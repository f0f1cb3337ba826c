"""`report`: one page that says whether a run worked."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from sparring.analysis.spectrum import spectrum
from sparring.api.models import load, outputs_by_part
from sparring.api.reading import Data, Location, as_path, read
from sparring.api.sources import read_again
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Model
from sparring.networks.teacher import operations
from sparring.options import Reporting
from sparring.reporting.encoder import Findings, encoder_page
from sparring.reporting.page import Page
from sparring.reporting.student import student_page
from sparring.reporting.text import text_page
from sparring.storage.run_folder import RunFolder
from sparring.training.devices import choose_device
from sparring.training.inference import evaluating

# For a run's closing report and for `report`: operations for one pass over the samples, and the most samples.
_QUICK, _THOROUGH = (2e10, 500), (1e12, 10_000)
_FEWEST_SAMPLES, _MOST_PROBED = 24, 2000


def report(
    run: Location, data: Data | None = None, *, encoder: nn.Module | None = None, **options: Any
) -> dict[str, Any]:
    """Write `report.html` in the folder `run`, and return its path and verdict.

    It uses the run's own data unless given `data`. `options` are the fields of `sparring.options.Reporting`.
    """
    chosen, folder = Reporting(**options), RunFolder(as_path(run))
    config, model, samples = folder.read_config(), load(run, encoder), None
    if config["job"] in ("pretrain", "train"):
        samples = (
            read_again(config["data"], data, model.spec, chosen) if data is None else read(data, chosen, model.spec)
        )
    elif data is not None or chosen.samples:
        raise SparringError("--data and --samples apply only to a run of `pretrain` or `train`.")
    chosen = replace(chosen, no_samples=chosen.no_samples or config["no_samples"])
    verdict = write_report(folder, config["job"], model, samples, chosen).verdict
    return {"out": folder.report, "verdict": verdict.headline, "level": verdict.level, "reasons": verdict.reasons}


def write_report(
    folder: RunFolder, job: str, model: Any, samples: Samples | None, options: Reporting, quick: bool = False
) -> Page:
    log, shown = folder.read_log(), not options.no_samples
    title = f"Sparring report: {Path(folder.path).absolute().name}" if shown else "Sparring report"
    if job.startswith("distill"):
        page = student_page(title, model, log, folder.load_checkpoint()["method"], shown)
    elif samples is None:
        page = text_page(title, job, model.info, log, shown)
    else:
        found = _findings(model, samples, log, options, quick)
        with evaluating(model, torch.device("cpu")):
            page = encoder_page(title, model, found, shown, quick)
    page.write(folder.report)
    return page


def _findings(
    model: Model, everything: Samples, log: list[dict[str, float]], options: Reporting, quick: bool
) -> Findings:
    device, total = choose_device(options.device), len(everything.table())
    budget, most = _QUICK if quick else _THOROUGH
    with evaluating(model, device):
        cost = operations(model, torch.from_numpy(everything.batch(slice(2))).to(device)) * len(everything) / total
        count = options.samples or int(np.clip(budget / cost, _FEWEST_SAMPLES, most))
        samples = everything.at_most(count, windows=4)
        if len(samples.table()) < 2:
            raise SparringError("A report needs at least two samples.")
    outputs = outputs_by_part(model, samples, device)
    spectra = {part: spectrum(rows) for part, rows in outputs.items()}
    probed = _probed(model, everything, min(count, _MOST_PROBED), options)
    return Findings(samples, total, np.asarray(outputs["backbone"]), spectra, log, probed)


def _probed(model: Model, everything: Samples, count: int, options: Reporting) -> dict[str, Any] | str:
    labelled = np.flatnonzero(everything.table()["label"].notna())
    if model.classes:
        return "This model was trained on these labels, so a probe on them would flatter it."
    if not len(labelled):
        return "The data has no labels. With a few, `sparring probe` scores the encoder beside two controls."
    from sparring.api.probing import probe  # scikit-learn takes a second to import, which a run need not wait for

    try:
        return probe(model, everything.at_most(count, labelled, windows=4), device=options.device)
    except SparringError as error:
        return f"No probe could be fitted. {error}"
