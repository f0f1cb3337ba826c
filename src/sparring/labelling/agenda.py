"""The order in which the page shows samples: suggestions, with a random check at every fourth turn."""

import numpy as np

from sparring.labelling.choosing import Chooser
from sparring.tasks.labels import UNLABELLED

_PLANNED, _SHOWN, _SETTLED = 24, 7, 3
_LABELS_BEFORE_CHECKS, _TURNS_FOR_A_CHECK = 8, 4


class Agenda:
    def __init__(self, chooser: Chooser, listed: list[int]) -> None:
        """The `listed` rows, such as those that `suggest` wrote, come first."""
        self._chooser, self._listed, self._planned = chooser, listed, list[int]()
        self._random_order = np.random.default_rng(0).permutation(len(chooser.space))
        self._labelled, self.skipped, self.touched = np.zeros((3, len(chooser.space)), bool)
        """`touched` samples are labelled, or overlap one that is."""
        self.turns = 0

    def follow(self, labelled: np.ndarray) -> None:
        if (self._labelled & ~labelled).any():
            self._labelled, self.touched = np.zeros((2, len(labelled)), bool)
        self.touched |= self._chooser.timeline.touched_by(np.flatnonzero(labelled & ~self._labelled))
        self._labelled = labelled

    def plan(self, classes: np.ndarray) -> None:
        """It may run beside the other methods. The first few stay as they are, since the page has shown them."""
        barred = self.touched | self.skipped
        kept = [row for row in self._planned if not barred[row]][:_SETTLED]
        # What was skipped counts as covered, or its like would come up next.
        taken = np.append(np.flatnonzero((classes != UNLABELLED) | self.skipped), kept).astype(int)
        self._planned = kept + self._chooser.choose(_PLANNED, taken, classes).tolist()

    def checks(self) -> np.ndarray:
        """Any start of one random order is a fair draw. These are its labelled rows, up to the first still to do."""
        free = ~(self.touched | self.skipped)[self._random_order]
        done = self._random_order[: free.argmax() if free.any() else None]
        return done[self._labelled[done]]

    def upcoming(self) -> list[tuple[int, bool]]:
        """Rows, and whether each is a random check. Random rows also stand in when the plan has run out."""
        barred, shown = self.touched | self.skipped, list[tuple[int, bool]]()
        for ahead in range(_SHOWN):
            begun = self._labelled.sum() + ahead >= _LABELS_BEFORE_CHECKS
            due = begun and (self.turns + ahead + 1) % _TURNS_FOR_A_CHECK == 0
            suggested = [] if due else [row for row in (*self._listed, *self._planned) if not barred[row]]
            if not (rows := suggested or self._random_order[~barred[self._random_order]][:1].tolist()):
                break
            shown.append((rows[0], not suggested))
            barred[self._chooser.timeline.overlapping(rows[0])] = True
        return shown
