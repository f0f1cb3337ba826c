"""The report of a `pretrain` run."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.pretraining.views_report import views_section
from sparring.reporting.encoder import encoder_page, findings
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest
from sparring.supervised import tables

_MOST_PROBED = 2000
# Over this a view is too often mistaken for another sample's; chance is 0.5.
_HIGH_CONFUSION = 0.2


def page(request: ReportRequest) -> Page:
    found = findings(request)
    probe = _probed(request, min(found.affordable, _MOST_PROBED))
    verdict = found.failure or _verdict(request.log, probe, found.reasons)
    scores = (
        Section("Probe", probe)
        if isinstance(probe, str)
        else Section("Probe", f"{tables.probe_caption(probe)}.", table=tables.probe(probe))
    )
    written = encoder_page(request, found, verdict, scores)
    with evaluating(request.model, torch.device("cpu")):
        views = views_section(request.model, found.samples if request.with_samples else None)
    return replace(written, sections=[views, *written.sections]) if views else written


def _probed(request: ReportRequest, count: int) -> dict[str, Any] | str:
    """The probe's figures, or why there are none."""
    assert request.samples is not None
    labelled = np.flatnonzero(request.samples.table()["label"].notna())
    if not len(labelled):
        return "The data has no labels. With a few, `sparring probe` scores the encoder beside two controls."
    from sparring.supervised.probe import probe  # scikit-learn takes a second to import, which a run need not wait for

    try:
        return probe(request.model, request.samples.at_most(count, labelled, windows=4), device=request.options.device)
    except SparringError as error:
        return f"No probe could be fitted. {error}"


def _verdict(log: list[dict[str, float]], probe: dict[str, Any] | str, reasons: list[str]) -> Verdict:
    first, last = (100 * log[index]["confusion"] for index in (0, -1))
    reasons.insert(
        0,
        f"It mistakes a view for another sample's {last:.1f}% of the time, "
        f"against {first:.1f}% at the start and 50% by chance.",
    )
    if not isinstance(probe, str):
        return _against_controls(probe, reasons)
    if last > 100 * _HIGH_CONFUSION or last >= max(first, 1):
        return Verdict("unsure", "The encoder has learned little so far. Train it for longer.", reasons)
    advice = "Only labels can show whether that helps your task: see if the neighbours below look alike to you."
    return Verdict("good", "The encoder learned to tell samples apart, and has not collapsed.", [*reasons, advice])


def _against_controls(probe: dict[str, Any], reasons: list[str]) -> Verdict:
    own, control = probe["accuracy"], max(each["accuracy"] for each in probe["controls"].values())
    margin = 2 * np.sqrt((own * (100 - own) + control * (100 - control)) / probe["samples_scored"])
    reasons = [f"With your labels it scores {own:.1f}%, and the better of its two controls {control:.1f}%.", *reasons]
    if own - control > margin:
        return Verdict("good", "Pretraining worked: the encoder beats its controls.", reasons)
    if control - own > margin:
        return Verdict("bad", "The encoder does worse on your labels than a control.", reasons)
    noise = f"A gap under {margin:.1f} points may be luck with this many samples."
    return Verdict(
        "unsure", "The encoder has not collapsed, but is not clearly ahead of its controls.", [*reasons, noise]
    )
