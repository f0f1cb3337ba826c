"""A classifier that takes milliseconds, for choosing samples and for spreading labels."""

import numpy as np

_PENALTY = 0.05


def class_scores(known: np.ndarray, classes: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """For each query, about 1 for its class of `count` and 0 for the others. Rows are a `Space`'s components."""
    targets, centre = np.eye(count, dtype=np.float32)[classes], known.mean(0)
    centred = known - centre
    gram = centred.T @ centred + _PENALTY * np.eye(len(centre), dtype=np.float32)
    weights = np.linalg.solve(gram, centred.T @ targets)
    return queries @ weights + (targets.mean(0) - centre @ weights)


def margins(scores: np.ndarray) -> np.ndarray:
    """How far each row's best class is ahead of its second."""
    top = np.partition(scores, -2, 1)
    return top[:, -1] - top[:, -2]
