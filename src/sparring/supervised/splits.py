"""Holding samples out, so that groups stay whole, copies stay together and no two sides overlap in time."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

Split = tuple[np.ndarray, np.ndarray]
"""The items to fit on and the items to score, each ascending."""

FOLDS = 5
_FEWEST_OF_A_STRATUM = 20


@dataclass(frozen=True)
class Layout:
    """Of a data set. Each array has an entry for every item."""

    strata: np.ndarray
    groups: np.ndarray
    starts: np.ndarray | None = None
    """On one clock for all recordings, which follow one another on it."""
    ends: np.ndarray | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, strata: np.ndarray | None = None) -> Layout:
        groups = pd.factorize(table["group"])[0]
        strata = np.zeros(len(table), int) if strata is None else strata
        if "start" not in table or table["start"].isna().any():
            return cls(strata, groups)
        recordings = table.groupby(["file", "group"], sort=False, dropna=False)
        lengths = recordings["end"].max().to_numpy() - recordings["start"].min().to_numpy() + 1
        shift = (lengths.cumsum() - lengths)[recordings.ngroup()] - recordings["start"].transform("min").to_numpy()
        return cls(strata, groups, table["start"].to_numpy() + shift, table["end"].to_numpy() + shift)

    def with_copies_joined(self, items: np.ndarray, digests: np.ndarray) -> Layout:
        """Each copy moves to its original's group. Joining the groups would chain all that share a flat window."""
        _, originals, which = np.unique(digests, return_index=True, return_inverse=True)
        groups, own = self.groups.copy(), self.groups[items]
        firsts = originals[which]
        groups[items] = own.take(firsts)
        return Layout(self.strata, groups, self.starts, self.ends)

    def group_count(self, items: np.ndarray) -> int:
        return len(np.unique(self.groups[items]))

    def windows_worth(self, items: np.ndarray) -> float | None:
        """How many of these would cover the same time without overlap, if they have times."""
        if self.starts is None or self.ends is None:
            return None
        items = items[np.argsort(self.starts[items])]
        lengths = self.ends[items] - self.starts[items]
        return float((np.minimum(np.diff(self.starts[items], append=np.inf), lengths) / lengths).sum())

    def per_stratum(self, items: np.ndarray, most: int | None, seed: int) -> np.ndarray:
        """A seeded draw of at most `most` of each stratum."""
        return items if most is None else items[self._ranks(items, seed)[1] < most]

    def drawn(self, items: np.ndarray, most: int, seed: int) -> np.ndarray:
        """A seeded draw of about `most`, in which no stratum dies out. A smaller draw lies within a larger one."""
        if len(items) <= most:
            return items
        overall, within = self._ranks(items, seed)
        fewest = np.clip(most // (2 * len(np.unique(self.strata[items]))), 1, _FEWEST_OF_A_STRATUM)
        return items[(overall < most) | (within < fewest)]

    def _ranks(self, items: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        lots = pd.Series(np.random.default_rng(seed).permutation(len(self.strata))[items])
        return lots.rank().to_numpy() - 1, lots.groupby(self.strata[items]).rank().to_numpy() - 1

    def folds_of_groups(self, items: np.ndarray, seed: int) -> np.ndarray:
        """Each item's fold, of at most five that keep groups whole and share each stratum out."""
        strata, folds = self.strata[items], np.zeros(len(items), int)
        groups = np.unique(self.groups[items], return_inverse=True)[1]
        count = min(FOLDS, groups.max() + 1, np.bincount(strata).max())
        if count < 2:
            return folds
        # Renamed, since scikit-learn's own shuffle leaves groups of unequal size where they were.
        renamed = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
        if groups.max() + 1 == len(items):
            return np.lexsort([renamed, strata]).argsort() % count
        if groups.max() > 100 * FOLDS:  # so many even out by themselves, and balancing them is slow
            return renamed % count
        from sklearn.model_selection import StratifiedGroupKFold

        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for fold, (_, scored) in enumerate(splitter.split(items, strata, renamed)):
                folds[scored] = fold
        return folds

    def folds_in_order(self, items: np.ndarray) -> np.ndarray:
        """Each stratum in five runs. Neighbours in a recording, an array or a folder are often near copies."""
        place = pd.Series(items).groupby(self.strata[items])
        sizes = place.transform("size").to_numpy()
        return place.cumcount().to_numpy() * np.minimum(sizes, FOLDS) // sizes

    def splits(self, items: np.ndarray, folds: np.ndarray) -> list[Split]:
        """Those in which something is left to learn the scored strata from."""
        found = []
        for fold in np.unique(folds):
            scored = items[folds == fold]
            fit = self.apart(items[folds != fold], scored)
            if np.isin(self.strata[scored], self.strata[fit]).any():
                found.append((fit, scored))
        return found

    def calibration_splits(self, items: np.ndarray, seed: int) -> list[Split]:
        """Of whole groups where they allow it, else of runs. Only strata that were learned are scored."""
        splits: list[Split] = []
        grouped = self.group_count(items) < len(items)
        for folds in [*([self.folds_of_groups(items, seed)] if grouped else []), self.folds_in_order(items)]:
            splits = [
                (fit, scored[np.isin(self.strata[scored], self.strata[fit])])
                for fit, scored in self.splits(items, folds)
                if len(fit) > 1
            ]
            if sum(len(scored) for _, scored in splits) > len(items) / 2:
                break
        return splits

    def apart(self, items: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Those of `items` that share no moment with any of `others`."""
        if self.starts is None or self.ends is None:
            return items
        others = others[np.argsort(self.starts[others])]
        begun = np.searchsorted(self.starts[others], self.ends[items] - 1e-6)
        latest_end = np.concatenate([[-np.inf], np.maximum.accumulate(self.ends[others])])[begun]
        return items[latest_end <= self.starts[items] + 1e-6]
