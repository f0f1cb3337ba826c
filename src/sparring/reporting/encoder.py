"""The report of a `pretrain` or `train` run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.analysis.neighbours import flat_map, neighbours
from sparring.analysis.spectrum import Spectrum
from sparring.data import Samples
from sparring.model import Model
from sparring.reporting import plots, sections, tables
from sparring.reporting.galleries import Gallery, duplicates
from sparring.reporting.page import Page, Section, Verdict

_MOST_MAPPED = 1000
# Over this a view is too often mistaken for another sample's; chance is 0.5.
_HIGH_CONFUSION = 0.2


@dataclass(frozen=True)
class Findings:
    samples: Samples
    total: int
    """Of which `samples` are a draw."""
    embeddings: np.ndarray
    spectra: dict[str, Spectrum]
    log: list[dict[str, float]]
    probe: dict[str, Any] | str
    """Its figures, or why there are none."""


def encoder_page(title: str, model: Model, found: Findings, with_samples: bool, quick: bool) -> Page:
    count, near = len(found.embeddings), neighbours(found.embeddings)
    mapped = np.unique(np.linspace(0, count - 1, _MOST_MAPPED).astype(int))
    points, method = flat_map(found.embeddings[mapped], quick)
    drawn = f"{count:,} of {found.total:,} samples" if count < found.total else f"all {count:,} samples"
    more = " `sparring report` takes longer, and looks at more." * quick
    labels = found.samples.table()["label"].iloc[mapped]
    if not with_samples:  # class folders are often named after people
        labels = labels.rank(method="dense").astype("Int64")
    gallery = Gallery(found.samples) if with_samples else None
    parts = [
        *([gallery.views(model)] if gallery and len(model.views) else []),
        *([sections.training(found.log, model.info)] if found.log else []),
        sections.spectra({"": found.spectra}),
        Section(
            "Map",
            f"Samples that the encoder finds alike lie together. This page rests on {drawn}.{more}",
            [plots.scatter(f"Embeddings, by {method}", points, labels)],
        ),
        *(gallery.surroundings(near) if gallery else [duplicates(near, [])]),
        _probe_section(found.probe),
    ]
    return Page(title, _verdict(model, found), parts)


def _probe_section(probe: dict[str, Any] | str) -> Section:
    if isinstance(probe, str):
        return Section("Probe", probe)
    return Section("Probe", f"{tables.probe_caption(probe)}.", table=tables.probe(probe))


def _verdict(model: Model, found: Findings) -> Verdict:
    info, backbone = model.info, found.spectra["backbone"]
    reasons = [
        f"The embeddings use {backbone.live:,} of {len(backbone.values):,} directions, "
        f"with an effective rank of {backbone.effective_rank:.0f}.",
        *sections.unfinished(info),
    ]
    if not info.get("steps"):
        return Verdict(
            "unsure", "This encoder is untrained.", ["It is the control that training has to beat.", *reasons]
        )
    if info["problem"] or backbone.collapsed:
        cause = info["problem"] or "The embeddings differ along one direction at most."
        return Verdict("bad", "This run collapsed. Do not use its encoder.", [cause, *reasons])
    if model.classes:
        advice = "Only labelled data that it has not seen can show its accuracy: use `sparring evaluate`."
        return Verdict("unsure", "The classifier trained; its accuracy on new data is unknown.", [advice, *reasons])
    first, last = (100 * found.log[index]["confusion"] for index in (0, -1))
    reasons.insert(
        0,
        f"It mistakes a view for another sample's {last:.1f}% of the time, "
        f"against {first:.1f}% at the start and 50% by chance.",
    )
    if not isinstance(found.probe, str):
        return _against_controls(found.probe, reasons)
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
