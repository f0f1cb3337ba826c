"""The classifier behind the page: its guesses, an honest estimate of its accuracy, and the model that is saved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from sparring.analysis.embedding_cache import blocks, rows_of
from sparring.data import Samples
from sparring.data.targets import as_categories
from sparring.labelling.choosing import Chooser
from sparring.labelling.spreading import SpreadClasses
from sparring.model import Model
from sparring.supervised.digests import digests_of
from sparring.supervised.fitting import fitted
from sparring.tasks.labels import UNLABELLED, class_indices, classes_of

FEWEST_CHECKS = 5
_FOLDS, _MOST_CHECKS = 5, 1000
_SAME_SAMPLE = 0.9999

Guess = Callable[[np.ndarray], np.ndarray]
"""From embeddings to classes."""


@dataclass(frozen=True)
class Accuracy:
    """In percent, with a 95% interval."""

    value: float
    low: float
    high: float
    checks: int
    new_groups: bool | None
    """Whether each check's whole recording or group was held out. None if samples come in no groups."""


class Learner:
    """In each method `classes` has every sample's class index, or `UNLABELLED`."""

    def __init__(self, model: Model, samples: Samples, embeddings: np.ndarray, chooser: Chooser) -> None:
        self._model, self._samples, self._embeddings, self._chooser = model, samples, embeddings, chooser

    def guesses(self, classes: np.ndarray) -> np.ndarray:
        """For every sample; `UNLABELLED` until two classes have labels."""
        known = np.flatnonzero(classes != UNLABELLED)
        if len(np.unique(classes[known])) < 2:
            return np.full(len(classes), UNLABELLED)
        guess = self._fitted(known, classes, classes == UNLABELLED)
        return np.concatenate([guess(block) for _, block in blocks(self._embeddings)])

    def accuracy(self, classes: np.ndarray, checks: np.ndarray, examples: np.ndarray) -> Accuracy | None:
        """Suggested samples are no fair draw, so only the randomly drawn `checks` are scored.

        Each is scored by a classifier that saw neither it, nor a copy of it, nor a window that overlaps it, nor
        what was labelled together with it (`examples` has a number in common for those), nor its recording.
        """
        known, checks, chooser = np.flatnonzero(classes != UNLABELLED), checks[:_MOST_CHECKS], self._chooser
        if len(checks) < FEWEST_CHECKS or len(np.unique(classes[known])) < 2:
            return None
        grouped = chooser.groups.max() + 1 < len(classes)
        new_groups = len(np.unique(chooser.groups[known])) >= _FOLDS
        units = chooser.groups if new_groups else np.arange(len(classes))
        folds, right = np.unique(units[checks], return_inverse=True)[1] % _FOLDS, 0
        for fold in np.unique(folds):
            held, directions = checks[folds == fold], chooser.space.directions
            related = np.isin(units[known], units[held]) | np.isin(examples[known], examples[held])
            related |= chooser.timeline.touched_by(held)[known]
            related |= (directions[known] @ directions[held].T).max(1) > _SAME_SAMPLE
            guess = self._fitted(known[~related], classes, (classes == UNLABELLED) & ~np.isin(units, units[held]))
            right += int((guess(rows_of(self._embeddings, held)) == classes[held]).sum())
        interval = binomtest(right, len(checks)).proportion_ci(method="wilson")
        value, low, high = (round(100 * float(share), 1) for share in (right / len(checks), *interval))
        return Accuracy(value, low, high, len(checks), new_groups if grouped else None)

    def classifier(self, classes: np.ndarray, names: list[str]) -> Model:
        """As `probe` would save it from the labels file, but for any labels that are spread."""
        known = np.flatnonzero(classes != UNLABELLED)
        named = np.array(names, object).take(classes[known])
        labels = as_categories(pd.Series(named))
        task = self._task(classes_of(labels), classes == UNLABELLED)
        features, groups = rows_of(self._embeddings, known), self._chooser.groups[known]
        model = fitted(self._model, task, features, class_indices(labels, task.names), groups)
        model.spec = replace(model.spec, reading=self._samples.spec.reading, levels=self._samples.spec.levels)
        model.seen.add(digests_of(self._samples, known))
        return model

    def _task(self, names: list[Any], unlabelled: np.ndarray) -> SpreadClasses:
        return SpreadClasses(names, self._embeddings, self._chooser.space, np.flatnonzero(unlabelled))

    def _fitted(self, known: np.ndarray, classes: np.ndarray, unlabelled: np.ndarray) -> Guess:
        names, targets = np.unique(classes[known], return_inverse=True)
        if len(names) < 2:
            return lambda features: np.full(len(features), names[0] if len(names) else UNLABELLED)
        task, parts = self._task(names.tolist(), unlabelled), list(self._model.encoder.parts.values())
        weight, bias = (each.numpy() for each in task.fit(rows_of(self._embeddings, known), targets, parts))
        return lambda features: names[(features @ weight.T + bias).argmax(1)]
