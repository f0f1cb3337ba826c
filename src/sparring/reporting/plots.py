"""Plots as SVG. Their text stays text, so that the browser draws any script."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sparring.analysis.spectrum import LIVE_SHARE, Spectrum
from sparring.modalities.drawing import data_address
from sparring.reporting.page import Plot

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sparring",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "legend.fontsize": 8,
}
_MOST_POINTS, _MOST_CLASSES, _LONGEST_NAME = 400, 10, 24


def short(name: object) -> str:
    text = re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(name))  # XML has no way to hold these
    return text if len(text) <= _LONGEST_NAME else "…" + text[1 - _LONGEST_NAME :]


def drawn(title: str, draw: Callable[[Any], object], height: float = 3.0) -> Plot:
    import matplotlib
    from matplotlib.figure import Figure

    content = io.BytesIO()
    # The warning is about glyphs that matplotlib's own font lacks.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((4.6, height), layout="tight")
        axes = figure.add_subplot()
        axes.set_title(title)
        draw(axes)
        figure.savefig(content, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Plot(data_address(content.getvalue(), "image/svg+xml"), title)


def curve(title: str, log: pd.DataFrame, column: str) -> Plot:
    """A column of the metrics log, averaged down to a few hundred points."""
    thinned = log.groupby(np.arange(len(log)) * _MOST_POINTS // len(log)).mean()

    def draw(axes: Any) -> None:
        axes.plot(thinned["step"], thinned[column], marker="." * (len(thinned) < 5))
        axes.set_xlabel("step")

    return drawn(title, draw)


def spectra(title: str, named: Mapping[str, Spectrum]) -> Plot:
    def draw(axes: Any) -> None:
        lines = []
        for each in named.values():
            shares = each.values[: each.samples - 1] / (each.values[0] or 1)
            lines += axes.plot(np.arange(len(shares)) + 1, np.log10(np.maximum(shares, 1e-12)))
        lines.append(axes.axhline(np.log10(LIVE_SHARE), color="grey", linestyle=":"))
        axes.set(xlabel="direction", ylabel="log10 of variance over the largest")
        axes.legend(lines, [*map(short, named), "live above this"])

    return drawn(title, draw)


def scatter(title: str, points: np.ndarray, labels: pd.Series) -> Plot:
    common = labels.value_counts().index[:_MOST_CLASSES].sort_values()

    def draw(axes: Any) -> None:
        axes.scatter(*points[~labels.isin(common).to_numpy()].T, s=7, color="grey", linewidths=0)
        marks = [axes.scatter(*points[labels.isin([name]).to_numpy()].T, s=7, linewidths=0) for name in common]
        if marks:
            axes.legend(marks, list(map(short, common)), loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2)
        axes.set_axis_off()

    return drawn(title, draw, 3.6)


def bars(title: str, names: Sequence[Any], percents: np.ndarray) -> Plot:
    def draw(axes: Any) -> None:
        if len(names) <= 3 * _MOST_CLASSES:
            axes.barh(range(len(names)), percents, tick_label=list(map(short, names)))
            axes.set_xlabel("percent")
            axes.invert_yaxis()
        else:
            axes.plot(np.sort(percents)[::-1])
            axes.set(xlabel="class, commonest first", ylabel="percent")

    return drawn(title, draw)


def heat_map(matrix: np.ndarray, names: tuple[str, str], layers: tuple[list[str], list[str]]) -> Plot:
    """The first layers are at the bottom left."""

    def draw(axes: Any) -> None:
        axes.pcolormesh(matrix, vmin=0, vmax=1, cmap="magma")
        down, across = ([short(name.removeprefix("encoder.")) for name in each] for each in layers)
        axes.set_yticks(np.arange(len(down)) + 0.5, down)
        axes.set_xticks(np.arange(len(across)) + 0.5, across, rotation=40, ha="right")
        axes.set(ylabel=short(names[0]), xlabel=short(names[1]))
        for (row, column), value in np.ndenumerate(matrix) if max(matrix.shape) <= _MOST_CLASSES else ():
            text, colour = "n/a" if np.isnan(value) else f"{value:.2f}", "white" if value < 0.65 else "black"
            axes.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", fontsize=9)

    return drawn(" against ".join(map(short, names)), draw, 4.4)
