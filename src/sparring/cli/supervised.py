"""The commands that fit and use labels."""

import time
from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.reporting.tables import Table
from sparring.supervised import tables
from sparring.supervised.options import EvaluateOptions, ProbeOptions, SupervisedOptions


@app.command(sort_key=3)
def train(data: Path, /, *, out: Path, options: Annotated[SupervisedOptions, FLAGS] = SupervisedOptions()) -> Outcome:
    """Train a network on the classes, tags or numbers of DATA, into the run folder OUT. --init fine-tunes a model."""
    started = time.monotonic()
    return {"out": out, **sparring.train(data, out, started=started, **vars(options)).info}, wording.run


@app.command(sort_key=6)
def probe(
    model: str,
    data: str,
    /,
    *more: str,
    test: Path | None = None,
    out: Path | None = None,
    options: Annotated[ProbeOptions, FLAGS] = ProbeOptions(),
) -> Outcome:
    """Fit a linear head to the labels of DATA, or learn what is normal, and score it beside its controls.

    Args:
        more: Several models may come before DATA. They are ranked on one split, and the best is kept.
        test: Data to score on. Without it, whole recordings or groups of DATA are held out.
        out: A folder to save the fitted model in.
    """
    words = [model, data, *more]
    return {**sparring.probe(words[:-1], Path(words[-1]), test, out, **vars(options)), "out": out}, probe_text


@app.command(sort_key=8)
def evaluate(model: str, data: Path, /, *, options: Annotated[EvaluateOptions, FLAGS] = EvaluateOptions()) -> Outcome:
    """Score a model on the labelled samples of DATA that it was not fitted on."""
    return sparring.evaluate(model, data, **vars(options)), _evaluate_text


def _paragraphs(sentences: list[str], *shown: Table) -> str:
    return "\n\n".join(["\n".join(sentences), *(wording.table(table) for table in shown if table)])


def probe_text(figures: Figures) -> str:
    best = [f"The best model is {figures['ranking'][0]['model']}."] if "ranking" in figures else []
    sentences = [*best, tables.probe_caption(figures), *tables.details(figures)]
    text = _paragraphs(sentences, tables.ranking(figures), tables.probe(figures), tables.groups(figures))
    return text + (f"\n\nSaved in {figures['out']}." if figures["out"] else "")


def _evaluate_text(figures: Figures) -> str:
    sentences = [tables.headline(figures, f"on {figures['samples']:,} samples"), *tables.details(figures)]
    if figures["training_score"]:
        sentences.append("This is a training score: the model was fitted on these samples. New ones will do worse.")
    if figures["left_out"]:
        sentences.append(f"{figures['left_out']:,} samples that the model was fitted on are left out.")
    if "event_f1" in figures:
        events = f"{figures['events']:,} events found for {figures['labelled_events']:,} labelled"
        events += f" (a draw, which leaves out {figures['events_not_drawn']:,})" * bool(figures["events_not_drawn"])
        sentences.append(f"Event F1 {figures['event_f1']:.2f}, and {figures['second_f1']:.2f} by second: {events}.")
    shown = tables.task_of(figures).tables(figures)
    return _paragraphs(sentences, *shown, tables.groups(figures))
