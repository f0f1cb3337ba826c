"""The report of a `pretrain` run."""

from dataclasses import replace

import numpy as np

from sparring.devices import CPU
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.pretraining.views_report import views_section
from sparring.reporting.encoder import encoder_page, findings
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest
from sparring.reporting.tables import Figures
from sparring.supervised import tables
from sparring.supervised.probe import probe_figures
from sparring.supervised.report import against_controls, probe_score, probe_section

_MOST_PROBED = 600
# Over this a view is too often mistaken for another sample's; chance is 0.5. Good runs on series reach 0.27.
_HIGH_CONFUSION = 0.3


def page(request: ReportRequest) -> Page:
    found = findings(request)
    probe = _probed(request, request.options.samples or min(found.affordable, _MOST_PROBED))
    verdict = found.failure or _verdict(request.log, probe, found.reasons)
    with evaluating(request.model, CPU):
        views = views_section(request.model, found.samples if request.with_samples else None)
    if isinstance(probe, str):
        scores = Section("Probe", probe)
    else:
        scores, verdict = probe_section(probe), replace(verdict, score=probe_score(probe))
    return encoder_page(request, found, verdict, scores, [views] if views else [])


def _probed(request: ReportRequest, count: int) -> Figures | str:
    """The probe's figures, or why there are none."""
    assert request.samples is not None
    samples = request.samples
    labelled = np.flatnonzero(samples.table()["label"].notna())
    if not len(labelled):
        return "The data has no labels. With a few, `sparring probe` scores the encoder beside two controls."
    try:
        drawn = samples if len(labelled) <= count else samples.at_most(count, labelled, windows=4)
        return probe_figures(request.model, drawn, request.options.device)
    except SparringError as error:
        return f"No probe could be fitted. {error}"


def _verdict(log: list[dict[str, float]], probe: Figures | str, reasons: list[str]) -> Verdict:
    if not isinstance(probe, str):
        verdict = against_controls(probe, reasons)
        return replace(verdict, reasons=[each for each in verdict.reasons if each != tables.probe_caption(probe)])
    if not log:
        advice = "Only labels can show what that gained: `sparring probe` scores it beside its start."
        return Verdict("unsure", "The public model has been adapted to your data.", [*reasons, advice])
    first, last = (100 * log[index]["confusion"] for index in (0, -1))
    reasons.insert(
        0,
        f"It mistakes a view for another sample's {last:.1f}% of the time, "
        f"against {first:.1f}% at the start and 50% by chance.",
    )
    if last > 100 * _HIGH_CONFUSION or last >= max(first, 1):
        return Verdict("unsure", "The encoder has learned little so far. Train it for longer.", reasons)
    advice = "Only labels can show whether that helps your task: see if the neighbours below look alike to you."
    return Verdict("good", "The encoder learned to tell samples apart, and has not collapsed.", [*reasons, advice])
