"""From fixed features to a model that answers: its head, its calibration and its novelty."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.devices import CPU, seeded
from sparring.model import Model
from sparring.runtime.decoding import decoder_for
from sparring.supervised.answers import answers_of
from sparring.supervised.features import Features, answers_from
from sparring.supervised.splits import Layout, Split
from sparring.tasks.linear import threads_for
from sparring.tasks.novelty import History, Novelty, Usual
from sparring.tasks.task import Task

MOST_CALIBRATED = 3000
"""Samples that calibration and novelty are learned from."""

_MOST_USUAL_WINDOWS = 6000
# A classifier's embedding knows best what is a new class. The parts only catch what it is blind to.
_TRUST_IN_PARTS_BESIDE_A_HEAD = 0.5


def with_head(model: Model, task: Task, weight: Tensor, bias: Tensor, **changes: Any) -> Model:
    with seeded(CPU, 0):
        headed = model.with_task(task, weight.shape[1], **changes)
    assert headed.classifier is not None
    headed.classifier.load_state_dict({"weight": weight, "bias": bias})
    return headed


def held_out_outputs(
    task: Task,
    features_of: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    splits: Sequence[Split],
    parts: Sequence[int],
) -> tuple[np.ndarray, np.ndarray] | None:
    """The outputs and targets of each split's scored items, by a head that was fitted on the others."""
    found = [
        (task.outputs(features_of(scored), *task.fit(features_of(fit), targets[fit], parts)), targets[scored])
        for fit, scored in splits
        if task.can_learn(targets[fit]) and len(scored)
    ]
    return (np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])) if found else None


def learn_usual(model: Model, windows: Usual, layout: Layout, kinds: np.ndarray | None, seed: int = 0) -> None:
    """Fit the model's novelty, unless too little can be held out to set its threshold. `kinds` are by item."""
    windows = windows.only(seeded_rows(len(windows.items), _MOST_USUAL_WINDOWS))
    owners = windows.items
    splits = [
        (np.flatnonzero(np.isin(owners, fit)), np.flatnonzero(np.isin(owners, scored)))
        for fit, scored in layout.calibration_splits(np.unique(owners), seed)
    ]
    if splits:
        # A head averages a clip's windows, which is never stranger than they are one by one.
        judged = np.arange(len(owners)) if model.task.predicts else owners
        usual = windows._replace(classes=None if kinds is None else kinds[owners], items=judged)
        worth = layout.windows_worth(np.unique(owners))
        leeway = None if windows.measures is None else model.parts.leeway(windows.measures)
        history = History(worth, *leeway) if worth and leeway and kinds is None else None
        trust = _TRUST_IN_PARTS_BESIDE_A_HEAD if model.task.predicts else 1.0
        with threads_for(usual.embeddings):
            model.novelty = Novelty.of(usual, splits, trust, layout.groups[owners], history)


def fitted(
    model: Model,
    task: Task,
    features: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray | None = None,
    *,
    quick: bool = False,
) -> Model:
    """A model that shares `model`'s encoder, fitted to its embeddings `features`.

    If `quick` it has only the head: its confidence is not calibrated, and it has not learned what is usual.
    """
    parts, features = list(model.encoder.parts.values()), np.asarray(features, np.float32)
    headed = with_head(model, task, *task.fit(features, targets, parts), readout="embedding")
    if not quick:
        rows = np.arange(len(targets))
        layout = Layout(task.strata(targets), rows if groups is None else pd.factorize(np.asarray(groups))[0])
        rows = layout.drawn(rows, MOST_CALIBRATED, 0)
        if held_out := held_out_outputs(task, features.__getitem__, targets, layout.calibration_splits(rows, 0), parts):
            headed.task.facts |= task.calibration(*held_out)
        learn_usual(headed, Usual(features[rows], None, None, rows, parts), layout, task.kinds(task.wanted(targets)))
    return headed.eval()


def follow_teacher(student: Model, teacher: nn.Module, samples: Samples | None, device: torch.device) -> None:
    """Give a finished student what its teacher knows beside its outputs, and a novelty if there are real `samples`."""
    ours = next((module for module in teacher.modules() if isinstance(module, Model)), None)
    if ours is not None:
        student.seen.inherit(ours.seen, whole=True)
        if ours.task.explains and samples is not None:
            retasked = student.with_task(ours.task)
            student.task, student.architecture = retasked.task, retasked.architecture
        elif ours.task.kind == student.task.kind:
            student.task.facts |= ours.task.facts
    if samples is None or not student.task.has_answers:
        return
    table = samples.table()
    items = seeded_rows(len(table), MOST_CALIBRATED)
    if ours is not None and ours.knows_usual and ours.spec == samples.spec:
        # Unlabelled data may hold what the teacher finds strange. The last of its usual tail stays in.
        answers = answers_of(ours, samples, device, items)
        usual = ~decoder_for(ours.decoding(), 0.01).strangeness(answers)["unknown"]
        items = items[usual] if usual.mean() > 0.1 else items
    windows, student.novelty = Features(student.cpu(), samples, items, device).windows(items), Novelty()
    kinds = None
    if student.task.predicts:
        said = student.task.kinds(answers_from(student, windows)[student.task.output_name])
        kinds = None if said is None else np.bincount(items, said, len(table)).astype(int)
    learn_usual(student, windows, Layout.of(table, kinds), kinds)
