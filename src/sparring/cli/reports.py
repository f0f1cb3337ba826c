"""The commands that write pages."""

from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.reporting import tables
from sparring.reporting.options import CompareOptions, ReportOptions


@app.command(sort_key=9)
def report(
    run: Path, /, *, data: Path | None = None, options: Annotated[ReportOptions, FLAGS] = ReportOptions()
) -> Outcome:
    """Write RUN/report.html: one page that says whether the run worked.

    Args:
        data: Samples to report on, instead of the run's own.
    """
    return sparring.report(run, data, **vars(options)), _report_text


@app.command(sort_key=10)
def compare(
    first: Path, second: Path, data: Path, /, *, out: Path, options: Annotated[CompareOptions, FLAGS] = CompareOptions()
) -> Outcome:
    """Compare two models on DATA, by their spectra and layer-by-layer CKA, in the HTML page OUT."""
    return {"out": out, **sparring.compare(first, second, data, out, **vars(options))}, _compare_text


def _report_text(figures: Figures) -> str:
    return "\n".join([figures["verdict"], *figures["reasons"], f"Wrote {figures['out']}."])


def _compare_text(figures: Figures) -> str:
    cka = figures["cka"]
    rows = [
        (name, *("undefined" if value is None else f"{value:.2f}" for value in row))
        for name, row in zip(cka["layers"][0], cka["between"], strict=True)
    ]
    return "\n\n".join(
        [
            f"CKA ({cka['estimator']}) on {cka['samples']:,} samples:",
            wording.table([(" \\ ".join(figures["models"]), *cka["layers"][1]), *rows]),
            wording.table(tables.spectra(dict(zip(figures["models"], figures["spectra"], strict=True)))),
            f"Wrote {figures['out']}.",
        ]
    )
