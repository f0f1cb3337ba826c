"""Taking a part of the data, the same every time."""

from collections.abc import Sequence

import numpy as np


def seeded_rows(count: int, most: int) -> np.ndarray:
    """At most `most` ascending positions, the same every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def spread_rows(count: int, most: int) -> np.ndarray:
    """At most `most` positions, evenly spaced from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).astype(int))


def some_of[Item](items: Sequence[Item], most: int) -> list[Item]:
    return [items[row] for row in seeded_rows(len(items), most)]
