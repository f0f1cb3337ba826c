"""`report`: one page that says whether a run worked."""

from dataclasses import replace
from typing import Any

from torch import nn

from sparring.errors import SparringError
from sparring.reading import Data, Location, as_path, read
from sparring.reporting.options import ReportOptions
from sparring.reporting.request import ReportRequest
from sparring.resolver import load
from sparring.storage.run_folder import RunFolder
from sparring.training.jobs import JOBS, write_report
from sparring.training.sources import read_again


def report(
    run: Location, data: Data | None = None, *, encoder: nn.Module | None = None, **options: Any
) -> dict[str, Any]:
    """Write `report.html` in the folder `run`, and return its path and verdict.

    It uses the run's own data unless given `data`. `options` are the fields of `ReportOptions`.
    """
    chosen, folder = ReportOptions(**options), RunFolder(as_path(run))
    config, model, samples = folder.read_config(), load(run, encoder), None
    if JOBS[config["job"]].reports_on_data:
        samples = (
            read_again(config["data"], data, model.spec, chosen) if data is None else read(data, chosen, model.spec)
        )
    elif data is not None or chosen.samples:
        raise SparringError("--data and --samples apply only to a run of `pretrain` or `train`.")
    chosen = replace(chosen, no_samples=chosen.no_samples or config["no_samples"])
    verdict = write_report(config["job"], ReportRequest(folder, model, samples, chosen)).verdict
    return {"out": folder.report, "verdict": verdict.headline, "level": verdict.level, "reasons": verdict.reasons}
