"""The `predict` command."""

import csv
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.errors import SparringError
from sparring.runtime.options import PredictOptions


@app.command(sort_key=7)
def predict(
    model: Path,
    data: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: Path | None = None,
    options: Annotated[PredictOptions, FLAGS] = PredictOptions(),
) -> Outcome:
    """Give the answers of MODEL, a folder or an exported .onnx file, for each sample of DATA.

    With - for DATA, it reads a live table or raw sound from standard input, and prints each answer as it comes.

    Args:
        out: A .csv or .parquet file for the answers. Without it, they are printed.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool starts at 13 MB
    if str(data) == "-":
        return _following_input(model, out, options), _CsvLines()
    table = sparring.predict(model, data, out, **vars(options))
    if out is None:
        return {
            "rows": len(table),
            "answers": table.astype(object).where(table.notna(), None).to_dict("records"),
        }, _table
    counts = table["class"].value_counts().to_dict() if "class" in table else {}
    figures = {"out": out, "rows": len(table), "counts": {str(name): int(count) for name, count in counts.items()}}
    return figures | ({"events": len(table)} if options.events else {"unknown": int(table["unknown"].sum())}), _summary


def _following_input(model: Path, out: Path | None, options: PredictOptions) -> Iterator[Figures]:
    from sparring.api.predict import open_network
    from sparring.runtime.piping import answers_from

    if out is not None or options.format != "table":
        raise SparringError("Answers for standard input are printed as they come. Keep them with `> answers.csv`.")
    network = open_network(model, options.device)
    for answer in answers_from(sys.stdin.buffer, network, options):  # type: ignore[arg-type]
        yield {name: value if value == value else None for name, value in answer.items()}  # JSON has no NaN


class _CsvLines:
    """Words each answer as a line of CSV, the first below a header."""

    def __init__(self) -> None:
        self._begun = False

    def __call__(self, answer: Figures) -> str:
        from sparring.data.formulas import escape

        rows, self._begun = [list(answer)] * (not self._begun) + [list(answer.values())], True
        cells = ([escape(cell) if isinstance(cell, str) else _brief(cell) for cell in row] for row in rows)
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(cells)
        return text.getvalue().removesuffix("\n")


def _brief(cell: object) -> object:
    return round(cell, 6) if isinstance(cell, float) and not 0 < abs(cell) < 0.01 else cell


def _table(figures: Figures) -> str:
    return "\n".join(map(_CsvLines(), figures["answers"]))


def _summary(figures: Figures) -> str:
    wrote = f"Wrote {figures['rows']:,} {'events' if 'events' in figures else 'predictions'} to {figures['out']}"
    counts = f": {wording.counts({name or 'no tag': count for name, count in figures['counts'].items()})}"
    unknown = f" Unknown: {figures['unknown']:,}." if figures.get("unknown") else ""
    return f"{wrote}{counts if figures['counts'] else ''}.{unknown}"
