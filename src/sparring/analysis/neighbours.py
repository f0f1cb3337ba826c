"""Which samples lie near each other, by cosine distance between centred embeddings."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional as F

NEIGHBOURS = 5
DUPLICATE_SHARE = 0.25
_ROWS_AT_A_TIME = 512
_ROUNDING = 3e-3


@dataclass(frozen=True)
class Neighbours:
    nearest: np.ndarray
    """For each sample, the rows of its nearest others, nearest first."""
    distances: np.ndarray

    def outliers(self) -> np.ndarray:
        """Every row, those furthest from their neighbours first."""
        return np.argsort(-self.distances.mean(1), kind="stable")

    def near_duplicates(self) -> list[tuple[int, int]]:
        """Pairs that are under a quarter as far apart as neighbours usually are, closest first."""
        gaps = self.distances[:, 0]
        # Against the furthest neighbour, since in data where everything has a copy the nearest says nothing.
        limit = max(DUPLICATE_SHARE * float(np.median(self.distances[:, -1])), _ROUNDING)
        rows = [row for row in np.argsort(gaps, kind="stable").tolist() if gaps[row] < limit]
        pairs = ((row, int(self.nearest[row, 0])) for row in rows)
        return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs))


def unit_rows(embeddings: np.ndarray) -> torch.Tensor:
    return F.normalize(torch.from_numpy(embeddings - embeddings.mean(0)).float())


def neighbours(embeddings: np.ndarray, count: int = NEIGHBOURS) -> Neighbours:
    units, found = unit_rows(embeddings), []
    for start in range(0, len(units), _ROWS_AT_A_TIME):
        cosines = units[start : start + _ROWS_AT_A_TIME] @ units.T
        cosines.diagonal(start).fill_(-2)
        found.append(cosines.topk(min(count, len(units) - 1)))
    cosines, rows = map(torch.cat, zip(*found, strict=True))
    return Neighbours(rows.numpy(), (2 - 2 * cosines).clamp(min=0).sqrt().numpy())


def flat_map(embeddings: np.ndarray, quick: bool) -> tuple[np.ndarray, str]:
    """Two coordinates for each row, and the name of the method."""
    units = unit_rows(embeddings)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        left, values, _ = torch.svd_lowrank(F.pad(units, (0, 1)), min(30, len(units), units.shape[1] + 1))
    components = (left * values).numpy()
    if quick or len(units) < 20 or not components[:, 1].any():
        return components[:, :2], "the two main components"
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, len(units) / 4), max_iter=500, random_state=0).fit_transform(components), "t-SNE"
