"""Plots of a model's answers."""

from typing import Any

import numpy as np

from sparring.reporting.page import Plot
from sparring.reporting.plots import drawn
from sparring.tasks.task import Check


def against_diagonal(check: Check) -> Plot:
    def draw(axes: Any) -> None:
        axes.plot(check.across, check.up, ".", markersize=9 if len(check.up) < 50 else 3)
        ends = min(check.across.min(), check.up.min()), max(check.across.max(), check.up.max())
        axes.plot(ends, ends, color="grey", linestyle=":")
        axes.set(xlabel=check.axes[0], ylabel=check.axes[1])

    return drawn(check.title, draw)


def novelty(scores: np.ndarray, threshold: float) -> Plot:
    def draw(axes: Any) -> None:
        axes.plot(np.log2(scores), ".", markersize=3)
        axes.axhline(np.log2(threshold), color="grey", linestyle=":")
        axes.set(xlabel="samples, in order", ylabel="log2 of novelty")

    return drawn("Above the line is unknown", draw)
