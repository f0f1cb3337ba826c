"""Which samples are most worth labelling next.

Each pick most raises how well the data is covered by what is labelled (MaxHerding, Bae and others, 2024).
A sample counts for more the sparser its surroundings are and, once there are labels, the less sure a classifier
is of it. A rare kind adds little to any sum, so every fifth pick goes to the tight knot that is covered worst.
"""

import heapq

import numpy as np
import pandas as pd

from sparring.analysis.neighbours import most_alike
from sparring.analysis.space import Space, kernel, unit_rows
from sparring.analysis.timeline import Timeline
from sparring.labelling.ridge import class_scores, margins
from sparring.tasks.labels import UNLABELLED

_POOL, _PICKS_FROM_A_POOL = 4000, 500
_LEAST_DOUBT, _MOST_CLASSES = 0.02, 500
_CROWDING_POWER = 0.25
_PICKS_FOR_A_KNOT, _KNOT, _SMOOTHED_OVER = 5, 3, 4


class Chooser:
    def __init__(self, space: Space, table: pd.DataFrame) -> None:
        self.space, self.timeline, self.groups = space, Timeline(table), pd.factorize(table["group"])[0]

    def choose(self, count: int, taken: np.ndarray, classes: np.ndarray, seed: int = 0) -> np.ndarray:
        """Up to `count` rows, the best first, that overlap neither each other nor the rows that are `taken`.

        `classes` has each sample's class index, or `UNLABELLED`.
        """
        free = ~self.timeline.touched_by(taken)
        picks: list[int] = []
        while len(picks) < count and free.any():
            draw = np.random.default_rng([seed, len(taken), len(picks)])
            pool = draw.choice(np.flatnonzero(free), min(free.sum(), _POOL), replace=False)
            wanted = min(count - len(picks), _PICKS_FROM_A_POOL)
            picks += self._greedy(pool, wanted, np.append(taken, picks).astype(int), classes, free)
        return np.array(picks, np.int64)

    def _greedy(
        self, pool: np.ndarray, count: int, taken: np.ndarray, classes: np.ndarray, free: np.ndarray
    ) -> list[int]:
        """It strikes what it picks from `free`."""
        points = self.space.directions[pool]
        around = most_alike(points, points, min(_SMOOTHED_OVER, len(pool)))[1]
        points = unit_rows(points + points[around].mean(1))  # which keeps less of what is one sample's own
        alike = kernel(points, points)
        weights = self._doubt(pool, classes) / np.array([(square := row * row) @ square + 1e-6 for row in alike])
        covered = np.zeros(len(pool), np.float32)
        if len(taken):
            covered = np.exp(most_alike(points, self.space.directions[taken], 1)[0][:, 0] - 1)
        crowding = np.bincount(self.groups[taken], minlength=self.groups.max() + 1)

        knots = around[:, 1:_KNOT]
        tightness = np.take_along_axis(alike, knots, 1)

        def loss(place: int) -> float:
            gain = np.maximum(alike[place] - covered, 0) @ weights + 1e-9
            group = self.groups[pool[place]]
            return -float(gain / (1 + crowding[group]) ** _CROWDING_POWER)

        def best() -> int:
            """Gains only fall, so a candidate's is worked out again only when it comes to the top."""
            while True:
                if free[pool[place := heapq.heappop(waiting)[1]]]:
                    if not waiting or (now := loss(place)) <= waiting[0][0]:
                        return place
                    heapq.heappush(waiting, (now, place))

        waiting, picks = sorted((loss(place), place) for place in range(len(pool))), list[int]()
        while len(picks) < count and free[pool].any():
            if (len(taken) + len(picks) + 1) % _PICKS_FOR_A_KNOT:
                place = best()
            else:
                place = int(np.where(free[pool], (tightness - covered[knots]).sum(1), -np.inf).argmax())
            row = int(pool[place])
            picks.append(row)
            covered = np.maximum(covered, alike[place])
            crowding[self.groups[row]] += 1
            free[self.timeline.overlapping(row)] = False
        return picks

    def _doubt(self, pool: np.ndarray, classes: np.ndarray) -> np.ndarray:
        known, components = np.flatnonzero(classes != UNLABELLED), self.space.components
        distinct, indices = np.unique(classes[known], return_inverse=True)
        if not 1 < len(distinct) <= _MOST_CLASSES:  # more are quantities, not classes
            return np.ones(len(pool), np.float32)
        scores = class_scores(components[known], indices, components[pool], len(distinct))
        return (1 - margins(scores)).clip(_LEAST_DOUBT)
