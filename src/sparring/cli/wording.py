"""Figures as plain text, where several commands word them alike."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sparring.distillation.tables import beside_teacher, score_name
from sparring.reporting import tables

Figures = dict[str, Any]

MOST_CLASSES_SHOWN = 20


def printable(text: str) -> str:
    """Names and labels are the user's text, and a terminal would obey any escape codes in them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda code: ascii(code[0])[1:-1], text)


def table(rows: Iterable[Sequence[Any]]) -> str:
    cells = [["-" if v is None else f"{v:.1f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest, strict=True)]) for row in cells)


def counts(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:MOST_CLASSES_SHOWN])
    return shown + (f", ... {len(counts)} in all" if len(counts) > MOST_CLASSES_SHOWN else "")


def run(figures: Figures) -> str:
    done = f"{figures['steps']:,} steps ({figures['epochs']:g} epochs) in {figures['seconds']:.0f} s"
    lines = [f"Trained for {done}. The model is in {figures['out']}.", figures["problem"]]
    if (Path(figures["out"]) / "report.html").exists():
        lines.append(f"Open {Path(figures['out']) / 'report.html'} to see whether it worked.")
    if scores := figures.get("scores"):
        lines.append(table(tables.scores(scores)))
    return "\n".join(filter(None, lines + (_beside_teacher(figures) if "teacher" in figures else [])))


def _beside_teacher(figures: Figures) -> list[str]:
    test = figures["test"] or {}
    return [
        table(beside_teacher(figures)),
        f"Agreement with the teacher on the test data: {test['agreement']:.1f}%." if "agreement" in test else "",
        "" if score_name(test) else "Accuracy on real data is unknown: --test with labelled data measures it.",
    ]
