"""Each command's figures as plain text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sparring.reporting import tables

Figures = dict[str, Any]

_MOST_CLASSES_IN_A_GRID = 20


def _table(rows: Iterable[Sequence[Any]]) -> str:
    cells = [["-" if v is None else f"{v:.1f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in cells)


def _counts(counts: dict[str, int]) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in list(counts.items())[:_MOST_CLASSES_IN_A_GRID])
    return shown + (f", ... {len(counts)} in all" if len(counts) > _MOST_CLASSES_IN_A_GRID else "")


def check(figures: Figures) -> str:
    facts = {
        "Kind": figures["kind"],
        "Files": figures["files"],
        "Samples": f"{figures['items']:,}, in {figures['groups']:,} groups",
        "Windows": figures["shape"] and f"{figures['windows']:,} of shape {' x '.join(map(str, figures['shape']))}",
        "Rate": figures["rate"] and f"{figures['rate']:g} Hz",
        "Channels": ", ".join(figures["channels"]),
        "Labels": _counts(figures["labels"]) or "none",
        "Unlabelled": figures["labels"] and figures["unlabelled"],
    }
    lines = [f"{name:<11}{value}" for name, value in facts.items() if value]
    return "\n".join(lines + [f"Skipped    {each['file']}: {each['reason']}" for each in figures["skipped"]])


def run(figures: Figures) -> str:
    done = f"{figures['steps']:,} steps ({figures['epochs']:g} epochs) in {figures['seconds']:.0f} s"
    lines = [f"Trained for {done}. The model is in {figures['out']}.", figures["problem"]]
    if (Path(figures["out"]) / "report.html").exists():
        lines.append(f"Open {Path(figures['out']) / 'report.html'} to see whether it worked.")
    if scores := figures.get("scores"):
        lines.append(_table(tables.scores(scores)))
    return "\n".join(filter(None, lines + (_beside_teacher(figures) if "teacher" in figures else [])))


def _beside_teacher(figures: Figures) -> list[str]:
    test = figures["test"] or {}
    return [
        _table(tables.beside_teacher(figures)),
        f"Agreement with the teacher on the test data: {test['agreement']:.1f}%." if "agreement" in test else "",
        "" if "accuracy" in test else "Accuracy on real data is unknown: --test with labelled data measures it.",
    ]


def embed(figures: Figures) -> str:
    return f"Wrote {figures['rows']:,} embeddings of {figures['width']} values to {figures['out']}."


def probe(figures: Figures) -> str:
    lines = [f"{tables.probe_caption(figures)}:", _table(tables.probe(figures))]
    return "\n".join(lines + ([f"Saved in {figures['out']}."] if figures["out"] else []))


def predict(figures: Figures) -> str:
    return f"Wrote {figures['rows']:,} predictions to {figures['out']}: {_counts(figures['counts'])}."


def evaluate(figures: Figures) -> str:
    classes = figures["classes"]
    per_class = [(name, *each.values()) for name, each in figures["per_class"].items()]
    parts = [
        f"Accuracy {figures['accuracy']:.1f}% on {figures['samples']:,} samples.",
        _table([("Class", "samples", "recall", "precision"), *per_class]),
    ]
    if len(classes) <= _MOST_CLASSES_IN_A_GRID:
        rows = [(name, *row) for name, row in zip(classes, figures["confusion"], strict=True)]
        parts.append(_table([("True \\ predicted", *classes), *rows]))
    return "\n\n".join(parts)


def report(figures: Figures) -> str:
    return "\n".join([figures["verdict"], *figures["reasons"], f"Wrote {figures['out']}."])


def compare(figures: Figures) -> str:
    cka = figures["cka"]
    rows = [
        (name, *("undefined" if value is None else f"{value:.2f}" for value in row))
        for name, row in zip(cka["layers"][0], cka["between"], strict=True)
    ]
    return "\n\n".join(
        [
            f"CKA ({cka['estimator']}) on {cka['samples']:,} samples:",
            _table([(" \\ ".join(figures["models"]), *cka["layers"][1]), *rows]),
            _table(tables.spectra(dict(zip(figures["models"], figures["spectra"], strict=True)))),
            f"Wrote {figures['out']}.",
        ]
    )


def export(figures: Figures) -> str:
    return (
        f"Wrote {figures['out']} ({figures['bytes'] / 1e6:.2f} MB): {figures['input']} of shape "
        f"({', '.join(map(str, figures['shape']))}) to {figures['output']}, "
        f"within {figures['difference']:.0e} of PyTorch."
    )


def texts(figures: Figures) -> str:
    return "\n".join(figures["texts"])


def cache(figures: Figures) -> str:
    freed = f" Freed {figures['bytes_freed'] / 1e6:,.1f} MB." if figures["bytes_freed"] else ""
    return f"Decoded data is kept in {figures['folder']}.{freed}"
