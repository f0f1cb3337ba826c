"""Whether a few labels ask what the teacher answers already."""

import logging
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.notes import some
from sparring.distillation.options import DistillOptions
from sparring.errors import SparringError
from sparring.tasks.classes import Classes
from sparring.tasks.kinds import task_for
from sparring.tasks.labels import name_indices
from sparring.tasks.task import Task

logger = logging.getLogger("sparring")

_LEAST_AGREEMENT, _MOST_CHANCE = 0.9, 0.01


def task_of_labels(
    own: Task, labelled: Samples, asked: Samples, outputs: Callable[[], np.ndarray]
) -> tuple[Task, bool]:
    """The student's task, and whether it needs a new head.

    `own` is the teacher's, and `outputs` are its own for the labelled items of `asked`. Labels are the teacher's if
    they have its names, or go with its answers. Numbers name nothing.
    """
    if own.predicts and own.kind == (labelled.task or Classes.kind):
        labels = labelled.table()["label"].dropna()
        present = sorted(labels.unique().tolist()) if isinstance(own, Classes) else task_for(labelled).names
        if present and (name_indices(present, own.names) >= 0).all() and not str(present[0]).isdigit():
            return own, False
        names = isinstance(own, Classes) and _named_by_answers(own, asked.table()["label"].dropna(), outputs())
        if names and (name_indices(present, names) >= 0).all():
            return Classes(names, own.facts), False
    task = task_for(labelled)
    if own.predicts:
        logger.warning("The labels are not the teacher's (%s), so it gets a new head.", some(own.names, 5))
    return task, True


def _named_by_answers(own: Classes, labels: pd.Series, outputs: np.ndarray) -> list[object] | None:
    """The label for each of the teacher's classes, if it answers them too well for chance."""
    from scipy.optimize import linear_sum_assignment
    from scipy.stats import binom

    (codes, present), said, count = pd.factorize(labels), outputs.argmax(1), len(own.names)
    if (name_indices(present.tolist(), own.names)[codes] == said).mean() >= _LEAST_AGREEMENT and len(present) < count:
        return own.names
    if len(present) != count:
        return None
    together = np.bincount(said * count + codes, minlength=count**2).reshape(count, count)
    classes, matched = linear_sum_assignment(together, maximize=True)
    # Each label counts alike, or a teacher with one answer to everything would match a rare class's absence.
    agreement = (together[classes, matched] / together.sum(0)[matched]).mean()
    chance = math.lgamma(count + 1) + binom.logsf(together[classes, matched].sum() - 1, len(labels), 1 / count)
    return present[matched].tolist() if agreement >= _LEAST_AGREEMENT and chance < math.log(_MOST_CHANCE) else None


def loss_names(options: DistillOptions, task: Task, labelled: bool) -> list[str]:
    """What the student learns: some of `features`, `logits`, `hard` and `labels`, in the order of their stages."""
    if options.loss in ("logits", "hard") and not task.predicts:
        raise SparringError(f"The teacher is an encoder, so --loss {options.loss} needs --labelled DATA.")
    if not task.predicts:
        options.refuse("classes", unless="a student that classifies")
        return ["features"]
    if options.loss == "labels":
        return ["labels"]
    if options.loss == "features":
        raise SparringError("A student that answers needs its teacher's answers too: use --loss both.")
    if options.loss == "hard" and not isinstance(task, Classes):
        raise SparringError("--loss hard is for classes.")
    return [*(("features", "logits") if options.loss in ("auto", "both") else (options.loss,)), *["labels"] * labelled]
