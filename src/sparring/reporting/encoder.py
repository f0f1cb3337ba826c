"""What the reports of `pretrain` and `train` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from sparring.analysis.embedding_cache import embeddings_of, rows_of
from sparring.analysis.faults import faults_of
from sparring.analysis.latency import operations
from sparring.analysis.neighbours import flat_map
from sparring.analysis.space import Space
from sparring.analysis.spectrum import SPECTRUM_SAMPLES, Spectrum, spectra_of
from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.devices import CPU, choose_device
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.reporting import plots, sections
from sparring.reporting.advice import next_steps
from sparring.reporting.galleries import Gallery, audit_sections
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest

# For a run's closing report and for `report`: operations for one pass over the samples, and the most samples.
_QUICK, _THOROUGH = (2e10, 500), (1e12, 10_000)
_FEWEST_SAMPLES, _MOST_MAPPED = 24, 600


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
        shown = min(len(backbone.values), backbone.samples - 1)
        limit = f" that {backbone.samples:,} samples can show" * (shown < len(backbone.values))
        used = f"{backbone.live:,} of the {shown:,} directions{limit}"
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
    if not (cost := model.info.get("operations")):
        with evaluating(model, device):
            cost = operations(model, torch.from_numpy(everything.batch(slice(2))).to(device))
    count = request.options.samples or int(np.clip(budget * total / (cost * len(everything)), _FEWEST_SAMPLES, most))
    if total < 2:
        raise SparringError("A report needs at least two samples.")
    items = seeded_rows(total, count)
    embeddings = embeddings_of(model, everything, device, items)
    few = seeded_rows(len(items), request.options.samples or SPECTRUM_SAMPLES)
    spectra = spectra_of(model, everything, device, items[few], rows_of(embeddings, few))
    return Findings(everything.at_most(count, items), total, count, embeddings, spectra, model.info)


def encoder_page(
    request: ReportRequest, found: Findings, verdict: Verdict, probe: Section, on_views: Sequence[Section] = ()
) -> Page:
    """What a user acts on comes first, and how the training went last."""
    model, space = request.model, Space.of(found.embeddings)
    faults = faults_of(found.samples, space, request.quick)
    gallery = Gallery(found.samples) if request.with_samples and not found.samples.texts else None
    with evaluating(model, CPU):
        views = [gallery.views(model)] if gallery and len(model.views) else []
    parts = [
        probe,
        _map(request, found, space),
        *([gallery.neighbours(faults.near)] if gallery else []),
        *audit_sections(faults, gallery),
        *on_views,
        *views,
        *sections.training(request.log, model.info),
        sections.spectra({"": found.spectra}),
    ]
    return Page(request.title, verdict, parts, next_steps(request, found.failure is None, verdict, faults))


def _map(request: ReportRequest, found: Findings, space: Space) -> Section:
    count, mapped = len(space), seeded_rows(len(space), _MOST_MAPPED)
    points, method = flat_map(space.components[mapped], request.quick)
    drawn = f"{count:,} of {found.total:,} samples" if count < found.total else f"all {count:,} samples"
    more = " `sparring report` takes longer, and looks at more." * request.quick
    labels = found.samples.table()["label"].iloc[mapped]
    if found.samples.task == "number":
        labels = pd.qcut(labels, 5, duplicates="drop").astype(object)
    if not request.with_samples:  # class folders are often named after people
        labels = labels.rank(method="dense").astype("Int64")
    text = f"Samples that the encoder finds alike lie together. This page rests on {drawn}.{more}"
    return Section("Map", text, [plots.scatter(f"Embeddings, by {method}", points, labels)])
