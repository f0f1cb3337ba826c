"""Which samples lie near each other, by cosine distance between centred embeddings."""

from dataclasses import dataclass

import numpy as np
import torch

from sparring.analysis.space import unit_rows
from sparring.data.draws import seeded_rows

NEIGHBOURS = 5
_VALUES_AT_A_TIME = 2**21
_MOST_SEARCHED_WHOLE, _ROWS_IN_A_CELL, _CELLS_OF_A_ROW = 5000, 500, 6
_FEWEST_FOR_TSNE, _MAPPED_COMPONENTS = 20, 30


@dataclass(frozen=True)
class Neighbours:
    nearest: np.ndarray
    """For each sample, the rows of its nearest others, nearest first."""
    distances: np.ndarray


def most_alike(queries: np.ndarray, units: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, its largest cosines with `units`, and their rows. scikit-learn takes twice as long."""
    among, step = torch.from_numpy(units).T, max(_VALUES_AT_A_TIME // len(units), 1)
    found = [(part @ among).topk(count) for part in torch.from_numpy(queries).split(step)]
    cosines, rows = map(torch.cat, zip(*found, strict=True))
    return cosines.numpy(), rows.numpy()


def neighbours(embeddings: np.ndarray, count: int = NEIGHBOURS) -> Neighbours:
    """Exact for up to 5,000 rows. Beyond that a row is compared only with those in its part of the space."""
    units, count = unit_rows(embeddings - embeddings.mean(0)).astype(np.float32), min(count, len(embeddings) - 1)
    cosines, rows = np.empty((len(units), count + 1), np.float32), np.empty((len(units), count + 1), np.int64)
    for own, among in _cells(units, count + 1):
        cosines[own], places = most_alike(units[own], units[among], count + 1)
        rows[own] = among[places]
    # Among many equal rows, a row need not be first in its own list, nor in it at all.
    others = np.argsort(rows == np.arange(len(rows))[:, None], 1, kind="stable")[:, :count]
    distances = np.sqrt((2 - 2 * np.take_along_axis(cosines, others, 1)).clip(0))
    return Neighbours(np.take_along_axis(rows, others, 1), distances)


def _cells(units: np.ndarray, fewest: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows of each cell, and those of it and its borders."""
    if len(units) <= _MOST_SEARCHED_WHOLE:
        return [(np.arange(len(units)),) * 2]
    centres = seeded_rows(len(units), len(units) // _ROWS_IN_A_CELL)
    cells = most_alike(units, units[centres], _CELLS_OF_A_ROW)[1]
    return [
        (np.flatnonzero(cells[:, 0] == cell), np.union1d(np.nonzero(cells == cell)[0], np.arange(fewest)))
        for cell in np.unique(cells[:, 0])
    ]


def flat_map(components: np.ndarray, quick: bool) -> tuple[np.ndarray, str]:
    """Two coordinates for each row of a `Space`'s components, and the name of the method."""
    units = unit_rows(np.pad(components, ((0, 0), (0, 1))))[:, :_MAPPED_COMPONENTS]
    if quick or len(units) < _FEWEST_FOR_TSNE or units[:, 1].std() < 1e-6:
        return units[:, :2], "the two main components"
    from sklearn.manifold import TSNE

    layout = TSNE(perplexity=min(20, len(units) / 4), max_iter=400, angle=0.8, random_state=0)
    return layout.fit_transform(units), "t-SNE"


def neighbours_average(features: np.ndarray, wanted: np.ndarray, queries: np.ndarray, strata: int) -> np.ndarray:
    """The mean of `wanted` over the k nearest `features`, the nearer weighing more. k is 20, or less for few labels."""
    centre, count = features.mean(0), int(np.clip(len(wanted) // (3 * strata), 1, 20))
    cosines, nearest = most_alike(unit_rows(queries - centre), unit_rows(features - centre), count)
    weights = (2 - 2 * cosines).clip(1e-12) ** -0.5
    return np.einsum("qk,qkc->qc", weights / weights.sum(1, keepdims=True), wanted[nearest])
