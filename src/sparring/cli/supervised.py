"""The commands that fit and use labels."""

import time
from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import MOST_CLASSES_SHOWN, Figures
from sparring.options import DeviceOptions, EmbedOptions, TrainOptions
from sparring.supervised import tables
from sparring.supervised.options import ProbeOptions


@app.command(sort_key=3)
def train(data: Path, /, *, out: Path, options: Annotated[TrainOptions, FLAGS] = TrainOptions()) -> Outcome:
    """Train a classifier on the labels of DATA, into the run folder OUT. With --init, fine-tune a model."""
    started = time.monotonic()
    return {"out": out, **sparring.train(data, out, started=started, **vars(options)).info}, wording.run


@app.command(sort_key=6)
def probe(
    model: Path,
    data: Path,
    /,
    *,
    test: Path | None = None,
    out: Path | None = None,
    options: Annotated[ProbeOptions, FLAGS] = ProbeOptions(),
) -> Outcome:
    """Fit a classifier on the labels of DATA, and score it beside the untrained encoder and the raw input.

    Args:
        test: Data to score on. Without it, whole recordings or groups of DATA are held out.
        out: A folder to save the classifier in.
    """
    return {**sparring.probe(model, data, test, out, **vars(options)), "out": out}, probe_text


@app.command(sort_key=7)
def predict(
    model: Path, data: Path, /, *, out: Path, options: Annotated[EmbedOptions, FLAGS] = EmbedOptions()
) -> Outcome:
    """Write a class and a confidence for each sample of DATA to OUT: a .csv or .parquet file."""
    table = sparring.predict(model, data, out, **vars(options))
    counts = {str(name): int(count) for name, count in table["class"].value_counts().items()}
    return {"out": out, "rows": len(table), "counts": counts}, _predict_text


@app.command(sort_key=8)
def evaluate(model: Path, data: Path, /, *, options: Annotated[DeviceOptions, FLAGS] = DeviceOptions()) -> Outcome:
    """Score a classifier on the labels of DATA: accuracy, per-class figures and confusion."""
    return sparring.evaluate(model, data, **vars(options)), _evaluate_text


def probe_text(figures: Figures) -> str:
    lines = [f"{tables.probe_caption(figures)}:", wording.table(tables.probe(figures))]
    return "\n".join(lines + ([f"Saved in {figures['out']}."] if figures["out"] else []))


def _predict_text(figures: Figures) -> str:
    return f"Wrote {figures['rows']:,} predictions to {figures['out']}: {wording.counts(figures['counts'])}."


def _evaluate_text(figures: Figures) -> str:
    classes = figures["classes"]
    per_class = [(name, *each.values()) for name, each in figures["per_class"].items()]
    parts = [
        f"Accuracy {figures['accuracy']:.1f}% on {figures['samples']:,} samples.",
        wording.table([("Class", "samples", "recall", "precision"), *per_class]),
    ]
    if len(classes) <= MOST_CLASSES_SHOWN:
        rows = [(name, *row) for name, row in zip(classes, figures["confusion"], strict=True)]
        parts.append(wording.table([("True \\ predicted", *classes), *rows]))
    return "\n\n".join(parts)
