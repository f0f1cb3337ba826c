"""Where in its file each sample lies, to tell windows that share a stretch of a recording."""

import numpy as np
import pandas as pd

_ROUNDING_SECONDS = 2e-6


class Timeline:
    def __init__(self, table: pd.DataFrame) -> None:
        """`table` is that of `Samples`. A sample without times overlaps only itself."""
        timed = table.reindex(columns=["start", "end"]).astype(float)
        known = (timed["end"] > timed["start"]).to_numpy()
        self.starts, self.ends = np.where(known, timed["start"], 0.0), np.where(known, timed["end"], 1.0)
        self.files = np.where(known, pd.factorize(table["file"])[0], len(table) + np.arange(len(table)))
        self._order = np.lexsort((self.starts, self.files))
        self._sorted_files, self._sorted_starts = self.files[self._order], self.starts[self._order]
        self._longest = (self.ends - self.starts).max()

    def between(self, row: int, start: float, end: float) -> np.ndarray:
        """The samples of this one's file that share some time with `start` to `end`, earliest first."""
        first, last = np.searchsorted(self._sorted_files, [self.files[row], self.files[row] + 1])
        low, high = first + np.searchsorted(self._sorted_starts[first:last], [start - self._longest, end])
        rows = self._order[low:high]
        shared = np.minimum(self.ends[rows], end) - np.maximum(self.starts[rows], start)
        return rows[shared > _ROUNDING_SECONDS]

    def overlapping(self, row: int) -> np.ndarray:
        """It is among them."""
        return np.union1d(self.between(row, self.starts[row], self.ends[row]), [row])

    def overlap(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each pair of rows, whether they do."""
        shared = np.minimum(self.ends[first], self.ends[second]) - np.maximum(self.starts[first], self.starts[second])
        return (self.files[first] == self.files[second]) & (shared > _ROUNDING_SECONDS)

    def touched_by(self, rows: np.ndarray) -> np.ndarray:
        """For each sample, whether it is or overlaps one of `rows`."""
        touched = np.zeros(len(self.files), bool)
        touched[rows] = True
        for row in rows[np.bincount(self.files)[self.files[rows]] > 1]:
            touched[self.overlapping(row)] = True
        return touched

    def apart(self, ranked: np.ndarray, count: int, barred: np.ndarray | None = None) -> np.ndarray:
        """The first `count` of the `ranked` rows that are not `barred` and overlap no earlier one."""
        barred, kept = np.zeros(len(self.files), bool) if barred is None else barred.copy(), list[int]()
        for row in ranked[~barred[ranked]]:
            if len(kept) == count:
                break
            if not barred[row]:
                kept.append(row)
                barred[self.overlapping(row)] = True
        return np.array(kept, np.int64)

    def runs(self, labels: np.ndarray) -> np.ndarray:
        """A number for each sample, which it shares with the windows beside it that have the same label."""
        changes = (np.diff(self._sorted_files) != 0) | (np.diff(labels[self._order]) != 0)
        runs = np.empty(len(labels), np.int64)
        runs[self._order] = np.cumsum([0, *changes])
        return runs
