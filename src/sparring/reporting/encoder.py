"""What the reports of `pretrain` and `train` share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sparring.analysis.latency import operations
from sparring.analysis.neighbours import flat_map, neighbours
from sparring.analysis.spectrum import Spectrum, spectrum
from sparring.data import Samples
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.reporting import plots, sections
from sparring.reporting.galleries import Gallery, duplicates
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest
from sparring.resolver import outputs_by_part

# For a run's closing report and for `report`: operations for one pass over the samples, and the most samples.
_QUICK, _THOROUGH = (2e10, 500), (1e12, 10_000)
_FEWEST_SAMPLES, _MOST_MAPPED = 24, 1000


@dataclass(frozen=True)
class Findings:
    samples: Samples
    total: int
    """Of which `samples` are a draw."""
    affordable: int
    """How many samples the report has time for."""
    embeddings: np.ndarray
    spectra: dict[str, Spectrum]
    info: dict[str, Any]

    @property
    def reasons(self) -> list[str]:
        backbone = self.spectra["backbone"]
        used = f"{backbone.live:,} of {len(backbone.values):,} directions"
        return [
            f"The embeddings use {used}, with an effective rank of {backbone.effective_rank:.0f}.",
            *sections.unfinished(self.info),
        ]

    @property
    def failure(self) -> Verdict | None:
        if not self.info.get("steps"):
            reasons = ["It is the control that training has to beat.", *self.reasons]
            return Verdict("unsure", "This encoder is untrained.", reasons)
        if self.info["problem"] or self.spectra["backbone"].collapsed:
            cause = self.info["problem"] or "The embeddings differ along one direction at most."
            return Verdict("bad", "This run collapsed. Do not use its encoder.", [cause, *self.reasons])
        return None


def findings(request: ReportRequest) -> Findings:
    model, everything = request.model, request.samples
    assert everything is not None
    device, total = choose_device(request.options.device), len(everything.table())
    budget, most = _QUICK if request.quick else _THOROUGH
    with evaluating(model, device):
        cost = operations(model, torch.from_numpy(everything.batch(slice(2))).to(device)) * len(everything) / total
    count = request.options.samples or int(np.clip(budget / cost, _FEWEST_SAMPLES, most))
    samples = everything.at_most(count, windows=4)
    if len(samples.table()) < 2:
        raise SparringError("A report needs at least two samples.")
    outputs = outputs_by_part(model, samples, device)
    spectra = {part: spectrum(rows) for part, rows in outputs.items()}
    return Findings(samples, total, count, np.asarray(outputs["backbone"]), spectra, model.info)


def encoder_page(request: ReportRequest, found: Findings, verdict: Verdict, probe: Section) -> Page:
    model, with_samples, quick = request.model, request.with_samples, request.quick
    count, near = len(found.embeddings), neighbours(found.embeddings)
    mapped = np.unique(np.linspace(0, count - 1, _MOST_MAPPED).astype(int))
    points, method = flat_map(found.embeddings[mapped], quick)
    drawn = f"{count:,} of {found.total:,} samples" if count < found.total else f"all {count:,} samples"
    more = " `sparring report` takes longer, and looks at more." * quick
    labels = found.samples.table()["label"].iloc[mapped]
    if not with_samples:  # class folders are often named after people
        labels = labels.rank(method="dense").astype("Int64")
    gallery = Gallery(found.samples) if with_samples else None
    with evaluating(model, torch.device("cpu")):
        views = [gallery.views(model)] if gallery and len(model.views) else []
    parts = [
        *views,
        *sections.training(request.log, model.info),
        sections.spectra({"": found.spectra}),
        Section(
            "Map",
            f"Samples that the encoder finds alike lie together. This page rests on {drawn}.{more}",
            [plots.scatter(f"Embeddings, by {method}", points, labels)],
        ),
        *(gallery.surroundings(near) if gallery else [duplicates(near, [])]),
        probe,
    ]
    return Page(request.title, verdict, parts)
