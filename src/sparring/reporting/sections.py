"""Sections that several kinds of page have."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from sparring.analysis.spectrum import Spectrum
from sparring.progress import spoken_duration
from sparring.reporting import plots, tables
from sparring.reporting.page import Section

_CLOCK = ("step", "fraction", "seconds")
_TITLES = {
    "loss": "Loss",
    "budget": "Budget of the views",
    "noise": "Strength of the noise",
    "confusion": "Confusion rate (chance is 0.5)",
    "agreement": "Agreement with the teacher, percent",
}


def training(log: list[dict[str, float]], info: dict[str, Any]) -> list[Section]:
    if not log:
        return []
    table = pd.DataFrame(log)
    names = [name for name in table.columns if name not in (*_CLOCK, "rank")]
    text = f"{info['steps']:,} steps in {spoken_duration(info['seconds'])}."
    curves = [plots.curve(_TITLES.get(name, name.capitalize()), table, name) for name in names]
    return [Section("Training", text, curves)]


def spectra(models: Mapping[str, Mapping[str, Spectrum]]) -> Section:
    """For each model by name, the spectra of its parts."""
    figures = {name: {part: each.to_json() for part, each in parts.items()} for name, parts in models.items()}
    everything = [each for parts in models.values() for each in parts.values()]
    text = (
        "The singular values of the covariance. A direction is live if its variance is over a ten-thousandth of the "
        "largest; a cliff means that the rest have collapsed. The backbone gives your embeddings. The head only "
        "serves the loss, and often uses few directions."
    )
    if any(each.samples <= len(each.values) for each in everything):
        text += f" {everything[0].samples:,} samples can show at most {everything[0].samples - 1:,} directions."
    drawn = [
        plots.spectra(part.capitalize(), named)
        for part in ("backbone", "head")
        if (named := {name or part: parts[part] for name, parts in models.items() if part in parts})
    ]
    return Section("Spectrum", text, drawn, tables.spectra(figures))


def unfinished(info: dict[str, Any]) -> list[str]:
    return [] if info["finished"] else ["The run stopped early. `sparring resume` goes on with it."]
