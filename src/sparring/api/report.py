"""`report`: one page that says whether a run worked."""

from dataclasses import asdict, replace
from typing import Any

from torch import nn

from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import Data, Location, as_path, read
from sparring.reporting.options import ReportOptions
from sparring.reporting.page import Page
from sparring.reporting.request import ReportRequest
from sparring.resolver import load
from sparring.storage.run_folder import RunFolder
from sparring.supervised.report import saved_page
from sparring.training.jobs import JOBS, write_report
from sparring.training.run_data import read_again


def report(
    run: Location, data: Data | None = None, *, encoder: nn.Module | None = None, **options: Any
) -> dict[str, Any]:
    """Write `report.html` in the folder `run`, and return its path and verdict.

    It uses the run's own data unless given `data`. `run` may also be a model that `probe` saved.
    `options` are the fields of `ReportOptions`.
    """
    chosen, folder = ReportOptions(**options), RunFolder(as_path(run))
    model: Any = load(run, encoder)
    answers, samples = isinstance(model, Model) and model.task.has_answers, None
    if answers and data is not None:
        samples = read(data, chosen, model.spec, task=model.task.kind)
    if answers and not folder.exists():
        page = saved_page(ReportRequest(folder, model, samples, chosen))
        page.write(folder.report)
        return _figures(folder, page)
    config = folder.read_config()
    if samples is None and JOBS[config["job"]].reports_on_data:
        again = data is None and read_again(config["data"], None, model.spec, chosen, model.task)
        samples = again or read(data, chosen, model.spec)
    elif samples is None and (data is not None or chosen.samples):
        raise SparringError("This run's report looks at no data, so --data and --samples do not apply.")
    chosen = replace(chosen, no_samples=chosen.no_samples or config["no_samples"])
    return _figures(folder, write_report(config["job"], ReportRequest(folder, model, samples, chosen)))


def _figures(folder: RunFolder, page: Page) -> dict[str, Any]:
    verdict = page.verdict
    return {
        "out": folder.report,
        "verdict": verdict.headline,
        "level": verdict.level,
        "reasons": verdict.reasons,
        "score": verdict.score and asdict(verdict.score),
        "next": [step.command for step in page.steps],
    }
