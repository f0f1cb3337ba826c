"""Figures as rows under a header, for both a terminal and a page. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from typing import Any

Figures = Mapping[str, Any]
Table = list[Sequence[Any]]


def probe_caption(probe: Figures) -> str:
    scored = f"{probe['scored_on']} ({probe['samples_scored']:,})"
    return f"Accuracy in percent from {probe['labels_used']:,} labels, on {scored}"


def probe(figures: Figures) -> Table:
    controls = figures["controls"]
    rows = {"This model": figures, "Untrained encoder": controls["untrained"], "Raw input": controls["raw_input"]}
    return [
        ("", "linear", "kNN"),
        *((name, f"{each['accuracy']:.1f}", f"{each['knn_accuracy']:.1f}") for name, each in rows.items()),
    ]


def beside_teacher(info: Figures) -> Table:
    rows: Table = [("", "parameters", "MB", "ms a sample", "test accuracy")]
    for role, name in (("student", "accuracy"), ("teacher", "teacher_accuracy")):
        size, score = info[role]["parameters"], (info["test"] or {}).get(name)
        costs = f"{size:,}", f"{4e-6 * size:.2f}", f"{info[role]['milliseconds']:.2f}"
        rows.append((role.title(), *costs, "-" if score is None else f"{score:.1f}"))
    return rows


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
