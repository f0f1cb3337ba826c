"""Spreading labels to the unlabelled samples near them, where held-out labels show that it helps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from sparring.analysis.embedding_cache import rows_of
from sparring.analysis.neighbours import neighbours
from sparring.analysis.space import Space
from sparring.data.draws import seeded_rows
from sparring.labelling.ridge import class_scores, margins
from sparring.tasks.classes import Classes

_ROUNDS, _SHARE_TAKEN, _NEIGHBOURS, _WEIGHT_OF_NEIGHBOURS = 3, 0.6, 3, 0.7
_FOLDS, _MOST_LABELS, _POOL = 5, 500, 1000


class SpreadClasses(Classes):
    """Its head is also fitted to the surest guesses among the `unlabelled` rows of `embeddings`, if that helps."""

    def __init__(self, names: list[Any], embeddings: np.ndarray, space: Space, unlabelled: np.ndarray) -> None:
        super().__init__(names)
        self._embeddings, self._space = embeddings, space
        self._pool = unlabelled[seeded_rows(len(unlabelled), _POOL)]
        self._spreader = Spreader(space.components[self._pool])

    def fit(self, features: np.ndarray, targets: np.ndarray, parts: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        if len(targets) <= _MOST_LABELS and self._spreader.helps(known := self._space.components_of(features), targets):
            rows, guessed = self._spreader.guesses(known, targets)
            features = np.concatenate([features, rows_of(self._embeddings, self._pool[rows])])
            targets = np.append(targets, guessed)
        return super().fit(features, targets, parts)


class Spreader:
    def __init__(self, pool: np.ndarray) -> None:
        """`pool` holds a `Space`'s components of unlabelled samples."""
        self._pool = pool
        self._near = neighbours(pool, _NEIGHBOURS).nearest if len(pool) > _NEIGHBOURS else None

    def guesses(self, known: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the pool and their classes: in each round, more of those that a classifier is surest of."""
        rows = guessed = np.zeros(0, np.int64)
        for done in range(1, _ROUNDS + 1) if self._near is not None else ():
            scores = self._scores(known, classes, rows, guessed, self._pool)
            scores += _WEIGHT_OF_NEIGHBOURS * (scores[self._near].mean(1) - scores)
            scores[:, np.bincount(classes) == 0] = -np.inf
            best, surest = scores.argmax(1), np.argsort(-margins(scores), kind="stable")
            members = [surest[best[surest] == each] for each in np.unique(best)]
            rows = np.concatenate([own[: int(len(own) * _SHARE_TAKEN * done / _ROUNDS)] for own in members])
            guessed = best[rows]
        return rows, guessed

    def helps(self, known: np.ndarray, classes: np.ndarray) -> bool:
        """Whether, over five folds of the labels, it mends more held-out ones than it spoils, by a standard error."""
        folds, gains = np.argsort(classes, kind="stable").argsort() % _FOLDS, np.zeros(len(classes))
        for fold in range(_FOLDS):
            held, fit = folds == fold, (known[folds != fold], classes[folds != fold])
            if len(np.unique(fit[1])) > 1:
                rows, guessed = self.guesses(*fit)
                for sign, count in ((1, len(rows)), (-1, 0)):
                    said = self._scores(*fit, rows[:count], guessed[:count], known[held]).argmax(1)
                    gains[held] += sign * (said == classes[held])
        return bool(gains.sum() > np.linalg.norm(gains))

    def _scores(
        self, known: np.ndarray, classes: np.ndarray, rows: np.ndarray, guessed: np.ndarray, queries: np.ndarray
    ) -> np.ndarray:
        everything = np.concatenate([known, self._pool[rows]])
        return class_scores(everything, np.append(classes, guessed), queries, classes.max() + 1)
