"""Blank samples, and copies of other samples. Embeddings propose the pairs, and the samples themselves decide."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.analysis.neighbours import Neighbours, neighbours
from sparring.analysis.timeline import Timeline
from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.inference import batch_size_for
from sparring.modalities import modality_of

_QUICK_PAIRS, _FEWEST_PAIRS, _PAIRS_FOR_REFERENCE = 300, 2500, 100
# A copy's mismatch is under this share of that of samples which are merely alike, and between these bounds.
_SHARE_OF_ALIKE, _LEAST_MISMATCH, _MOST_MISMATCH = 0.3, 2e-4, 0.2
_SAME_TEXT_DISTANCE, _ALTERED = 3e-3, 0.9999


class CopyFinder:
    """One pass over the samples, for how much each varies and for a sketch of it."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self._modality = samples, modality_of(samples.spec)
        self._firsts = np.flatnonzero(np.diff(samples.items, prepend=-1))
        self._channel_spreads = torch.tensor(samples.spec.std).view(-1, *[1] * (len(samples.spec.shape) - 1))
        spreads, sketches, step = [], [], 4 * batch_size_for(samples)
        for start in range(0, 0 if samples.texts else len(samples), step):
            x = self._scaled(slice(start, start + step))
            x = x - x.flatten(2).mean(2).view(*x.shape[:2], *[1] * (x.ndim - 2))
            spreads.append(torch.linalg.vector_norm(x.flatten(1), dim=1) / x[0].numel() ** 0.5)
            sketches.append(self._modality.sketch(x))
        self.blank = np.zeros(len(self._firsts), bool)
        """Whether an item is flat, or far flatter than nearly all others."""
        if spreads:
            spread = np.maximum.reduceat(torch.cat(spreads).numpy(), self._firsts)
            self.blank = spread <= max(
                0.15 * np.quantile(spread, 0.05, method="higher"), 1e-4 * np.median(spread), 1e-6
            )
            self._sketches = F.normalize(torch.cat(sketches)[torch.from_numpy(self._firsts)]).numpy()

    def copies(self, near: Neighbours, timeline: Timeline, quick: bool) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of items with the earlier first, and how well each matches, best first."""
        if self._samples.texts:
            pairs, matches = _pairs(near), np.ones(near.nearest.size)
            same = near.distances.ravel() < _SAME_TEXT_DISTANCE
            return (pairs := np.unique(pairs[same], axis=0)), matches[: len(pairs)]
        sources = near, neighbours(self._sketches)
        pairs = np.concatenate([_pairs(source) for source in sources])
        places = np.concatenate([_suspicion(source).argsort(kind="stable").argsort() for source in sources])
        pairs = self._distinct(pairs[places.argsort(kind="stable")], timeline)
        pairs = pairs[
            : (_QUICK_PAIRS if quick else max(_FEWEST_PAIRS, len(self.blank) // 4))
            + int((near.distances[:, 0] < 0.01).sum())
        ]
        rows = seeded_rows(len(self.blank), _PAIRS_FOR_REFERENCE)
        alike = self._matches(self._distinct(np.sort(np.c_[rows, near.nearest[rows, -1]], 1), timeline))
        usual = np.quantile(1 - alike, 0.25) if len(alike) else 0
        matches = self._matches(pairs)
        found = np.flatnonzero(1 - matches < np.clip(_SHARE_OF_ALIKE * usual, _LEAST_MISMATCH, _MOST_MISMATCH))
        found = found[np.argsort(-matches[found].round(4), kind="stable")]
        return pairs[found], matches[found]

    def _scaled(self, rows: np.ndarray | slice) -> Tensor:
        return torch.from_numpy(self._samples.batch(rows)) / self._channel_spreads

    def _distinct(self, pairs: np.ndarray, timeline: Timeline) -> np.ndarray:
        """Each pair once. Blank samples and overlapping windows are no copies."""
        pairs = pairs[np.sort(np.unique(pairs @ [len(self.blank), 1], return_index=True)[1])]
        return pairs[~self.blank[pairs].any(1) & ~timeline.overlap(*pairs.T)]

    def _matches(self, pairs: np.ndarray) -> np.ndarray:
        matches, step = np.ones(len(pairs), np.float32), batch_size_for(self._samples)
        for start in range(0, len(pairs), step):
            part = slice(start, start + step)
            first, second = (self._modality.comparable(self._scaled(self._firsts[items])) for items in pairs[part].T)
            if (differ := (first != second).flatten(1).any(1)).any():
                found = self._modality.match(first[differ], second[differ])
                matches[part][differ.numpy()] = found.clamp(max=_ALTERED).numpy()
        return matches


def _pairs(near: Neighbours) -> np.ndarray:
    return np.sort(np.c_[np.arange(len(near.nearest)).repeat(near.nearest.shape[1]), near.nearest.ravel()], 1)


def _suspicion(near: Neighbours) -> np.ndarray:
    """For each of `_pairs`, its distance beside those of both samples' other neighbours: small is suspect."""
    usual = near.distances[:, -1] + 1e-3
    return (near.distances / (usual[:, None] + usual[near.nearest])).ravel()
