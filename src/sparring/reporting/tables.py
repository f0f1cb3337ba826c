"""Figures as rows under a header, for both a terminal and a page. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from typing import Any

Figures = Mapping[str, Any]
Table = list[Sequence[Any]]


def scores(by_row: Mapping[str, Mapping[str, float]]) -> Table:
    names = list(next(iter(by_row.values())))
    return [("", *names), *((row, *(f"{own[name]:.3g}" for name in names)) for row, own in by_row.items())]


def spectra(models: Mapping[str, Mapping[str, Figures]]) -> Table:
    """For each model by name, the figures of its parts."""
    rows = [
        (f"{name} {part}".strip(), f"{each['live']} of {each['width']}", f"{each['effective_rank']:.1f}")
        for name, parts in models.items()
        for part, each in parts.items()
    ]
    return [("", "live directions", "effective rank"), *rows]
