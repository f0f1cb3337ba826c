"""The commands that help to get labels."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.errors import SparringError
from sparring.labelling.options import LabelOptions, SearchOptions, SuggestOptions
from sparring.options import OutputOptions

_ROWS_SHOWN = 5


@app.command(sort_key=5.1)
def label(
    model: str, data: Path, /, *, out: Path | None = None, options: Annotated[LabelOptions, FLAGS] = LabelOptions()
) -> Outcome:
    """Open a page on this machine to look at, listen to and label the samples of DATA.

    Args:
        out: A folder to save the classifier in. By default a new one beside the labels.
    """
    if options.labels is None:
        raise SparringError("Give the file to keep the labels in, as --labels labels.csv.")
    page = sparring.label(model, data, out=out, wait=False, **vars(options))
    return {"url": page.url, "labels": options.labels, "out": page.out}, _label_text, page.wait


@app.command(sort_key=5.2)
def suggest(
    model: str, data: Path, /, *, out: Path, options: Annotated[SuggestOptions, FLAGS] = SuggestOptions()
) -> Outcome:
    """Write the samples of DATA that are most worth labelling to OUT, a .csv file. Filled in, it serves as --labels."""
    ids = sparring.suggest(model, data, out, **vars(options))["id"].tolist()
    return {"out": out, "rows": len(ids), "ids": ids}, _suggest_text


@app.command(sort_key=5.3)
def search(
    model: str,
    data: Path,
    /,
    *,
    like: Annotated[list[str], Parameter(consume_multiple=True)],
    out: Path,
    options: Annotated[SearchOptions, FLAGS] = SearchOptions(),
) -> Outcome:
    """Write the samples of DATA that are most like an example to OUT: a .csv or .parquet file.

    Args:
        like: An id, a file in or outside DATA, or FILE@START-END in seconds. Several may be given.
    """
    found = sparring.search(model, data, like, out, **vars(options))
    return {"out": out, "rows": len(found), "best": _first(found, "id", "similarity")}, _search_text


@app.command(sort_key=5.4)
def audit(
    model: str, data: Path, /, *, out: Path, options: Annotated[OutputOptions, FLAGS] = OutputOptions()
) -> Outcome:
    """Write the likely label mistakes, duplicates and outliers of DATA to OUT: a .csv or .parquet file."""
    found = sparring.audit(model, data, out, **vars(options))
    lists = {
        finding: {"rows": len(rows), "worst": _first(rows, "id", "reason")}
        for finding, rows in found.groupby("finding", sort=False)
    }
    return {"out": out, "rows": len(found), "findings": lists}, _audit_text


def _first(table: Any, *columns: str) -> list[Figures]:
    return table[list(columns)].head(_ROWS_SHOWN).to_dict("records")


def _label_text(figures: Figures) -> str:
    return f"Label at {figures['url']}\nEach label goes to {figures['labels']} at once. Press Ctrl-C to finish."


def _suggest_text(figures: Figures) -> str:
    return f"Wrote {figures['rows']:,} suggestions to {figures['out']}. Fill in `label`, and give the file as --labels."


def _search_text(figures: Figures) -> str:
    best = [("Sample", "similarity"), *((row["id"], f"{row['similarity']:.2f}") for row in figures["best"])]
    return f"{wording.table(best)}\nWrote {figures['rows']:,} samples to {figures['out']}."


def _audit_text(figures: Figures) -> str:
    lines = []
    for finding, own in figures["findings"].items():
        lines += [
            f"{finding.capitalize()}s: {own['rows']:,}",
            *(f"  {row['id']}: {row['reason']}" for row in own["worst"]),
        ]
    return "\n".join([*lines, f"Wrote {figures['rows']:,} findings to {figures['out']}."])
