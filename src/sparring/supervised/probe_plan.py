"""Which samples a probe fits on and which it scores. The models that are compared share this."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Model
from sparring.supervised.digests import digests_of, not_fitted_on
from sparring.supervised.options import ProbeOptions
from sparring.supervised.splits import Layout, Split
from sparring.tasks.task import Task

logger = logging.getLogger("sparring")

# Past these, more samples hardly move a score. The saved model is still fitted on every label.
_MOST_IN_FOLDS, _MOST_SCORED_IN_FOLDS = 10_000, 5000


@dataclass(frozen=True)
class ProbePlan:
    task: Task
    samples: Samples
    targets: np.ndarray
    layout: Layout
    fitted: np.ndarray
    """The items that the saved model is fitted on."""
    trained_on: np.ndarray
    """The items whose labels shaped an encoder, as far as they were looked at. They are never scored."""
    test: Samples | None
    truth: np.ndarray
    """The targets of the data that is scored."""
    splits: list[Split]
    seed: int

    @property
    def scored_data(self) -> Samples:
        return self.samples if self.test is None else self.test

    @property
    def scored(self) -> np.ndarray:
        """Split after split."""
        return np.concatenate([scored for _, scored in self.splits])

    @property
    def scored_on(self) -> str:
        if self.test is not None:
            return "the test data"
        table = self.samples.table().iloc[self.scored]
        return "held-out recordings or groups" if table["group"].duplicated().any() else "held-out samples"

    def smaller(self, most: int) -> ProbePlan:
        """The same plan on about `most` samples, or itself if it has no more."""
        used = np.unique(np.concatenate([fit for fit, _ in self.splits]))
        kept = self.layout.drawn(used, most, self.seed)
        if len(kept) == len(used):
            return self
        few = np.sort(np.random.default_rng(self.seed).permutation(self.scored)[:most]) if self.test else kept
        splits = [(np.intersect1d(fit, kept), np.intersect1d(scored, few)) for fit, scored in self.splits]
        return replace(self, splits=[split for split in splits if len(split[1])])


def plan_fit(task: Task, model: Model, samples: Samples, options: ProbeOptions) -> tuple[ProbePlan, np.ndarray]:
    """A plan that scores nothing, and the digests of what it fits on."""
    targets, layout, fitted = _chosen(task, samples, options)
    digests = digests_of(samples, fitted)
    layout, trained_on = layout.with_copies_joined(fitted, digests), fitted[model.seen.has(digests, by_encoder=True)]
    return ProbePlan(task, samples, targets, layout, fitted, trained_on, None, targets, [], options.seed), digests


def _chosen(task: Task, samples: Samples, options: ProbeOptions) -> tuple[np.ndarray, Layout, np.ndarray]:
    targets = task.targets(samples)
    layout = Layout.of(samples.table(), task.strata(targets))
    fitted = layout.per_stratum(np.flatnonzero(task.learnable(targets)), options.labels_per_class, options.seed)
    if not task.can_learn(targets[fitted]):
        raise SparringError(f"There is too little to learn from: {len(fitted)} sample(s).")
    return targets, layout, fitted


def plan_probe(
    task: Task,
    model: Model,
    samples: Samples,
    test: Samples | None,
    options: ProbeOptions,
    others: list[ProbePlan] | None = None,
    must_score: bool = True,
) -> ProbePlan:
    """The groups lie in the same folds as in the `others`, and what their encoders were trained on is not scored."""
    if test is not None:
        truth = task.targets(test, required=task.predicts, option="--test-labels")
        if not task.labelled(truth).any():
            raise SparringError("The test data has no labels. To find its anomalies, give it to `predict`.")
        plan, digests = plan_fit(task, model, samples, options)
        if len(unseen := _unseen(model, test, np.flatnonzero(task.labelled(truth)), digests)):
            return replace(plan, test=test, truth=truth, splits=[(plan.fitted, unseen)])
        logger.warning("Every test sample is also in the training data, so samples are held out of that instead.")

    table, seed, (targets, layout, fitted) = samples.table(), options.seed, _chosen(task, samples, options)
    if not task.predicts and task.learnable(targets).all():  # no anomaly to catch
        return plan_fit(task, model, samples, options)[0]
    labelled, learnable = task.labelled(targets), np.flatnonzero(task.learnable(targets))
    pool = layout.drawn(np.flatnonzero(labelled | task.learnable(targets)), _MOST_IN_FOLDS, seed)
    layout = layout.with_copies_joined(pool, digests_of(samples, pool))
    trained_on = np.setdiff1d(pool, not_fitted_on(model, samples, pool, by_encoder=True))
    for other in others or []:
        theirs = other.samples.table()["id"].iloc[other.trained_on]
        trained_on = np.union1d(trained_on, np.flatnonzero(table["id"].isin(theirs)))
    scorable = np.setdiff1d(pool.compress(labelled[pool]), trained_on)
    if len(trained_on) and not len(scorable) and task.predicts:
        raise SparringError(
            "This model was trained on all of these labels, so none can be held out. Give --test DATA that it has "
            "not seen, or use `evaluate` for its training score."
        )
    scorable, splits = layout.drawn(scorable, _MOST_SCORED_IN_FOLDS, seed), []
    folds = _folds(table, layout, pool, seed, others)
    if not folds.any() and not task.predicts:  # one recording, which no label can leak through
        folds = layout.folds_in_order(pool)
    for fit, scored in layout.splits(pool, folds):
        fit = layout.per_stratum(np.intersect1d(fit, learnable), options.labels_per_class, seed)
        if task.can_learn(targets[fit]) and len(scored := np.intersect1d(scored, scorable)):
            splits.append((fit, scored))
    if not splits and task.predicts:
        cause = (
            f"The labels lie in {layout.group_count(pool)} recording(s), group(s) or different file(s), too few to "
            "hold some out and still learn from the rest. For a score, label more of them, or give --test DATA."
        )
        if must_score:
            raise SparringError(f"{cause} --out saves a model without one.")
        logger.warning(cause)
    return ProbePlan(task, samples, targets, layout, fitted, trained_on, None, targets, splits, seed)


def _unseen(model: Model, test: Samples, labelled: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    copies = np.isin(digests_of(test, labelled), fitted)
    unseen = Layout.of(test.table()).apart(labelled[~copies], labelled[copies])
    unseen = not_fitted_on(model, test, unseen, by_encoder=True)
    if 0 < len(unseen) < len(labelled):
        logger.warning(
            "%d test sample(s) are also among those fitted on, and are not scored.", len(labelled) - len(unseen)
        )
    return unseen


def _folds(
    table: pd.DataFrame, layout: Layout, pool: np.ndarray, seed: int, others: list[ProbePlan] | None
) -> np.ndarray:
    folds = layout.folds_of_groups(pool, seed)
    if not others or others[0].samples.table()["id"].equals(table["id"]):
        return folds
    # Another model cuts other windows from the same recordings.
    names = others[0].samples.table()["group"]
    theirs = {name: fold for fold, (_, scored) in enumerate(others[0].splits) for name in names.iloc[scored].unique()}
    own = table["group"].unique()[layout.groups[pool]]
    return np.array([theirs.get(name, fold) for name, fold in zip(own, folds, strict=True)])
