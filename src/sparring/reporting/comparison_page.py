"""The page that `compare` writes."""

import numpy as np

from sparring.analysis.cka import Similarity
from sparring.analysis.spectrum import Spectrum
from sparring.reporting import plots, sections
from sparring.reporting.page import Page, Section, Verdict

_ALIKE = 0.8


def comparison_page(names: list[str], similarity: Similarity, spectra: list[dict[str, Spectrum]]) -> Page:
    layers = similarity.layers
    maps = [plots.heat_map(similarity.within[side], (names[side],) * 2, (layers[side],) * 2) for side in (0, 1)]
    maps.append(plots.heat_map(similarity.between, (names[0], names[1]), layers))
    text = (
        f"CKA ({similarity.estimator}) on {similarity.samples:,} samples. It is 1 where two layers arrange the "
        "samples alike, up to rotation and scale, and near 0 where they are unrelated."
    )
    if undefined := [*similarity.undefined[0], *similarity.undefined[1]]:
        text += f" It is undefined for layers that give every sample the same output: {', '.join(undefined)}."
    parts = [Section("Layer by layer", text, maps), sections.spectra(dict(zip(names, spectra, strict=True)))]
    return Page(f"Sparring: {names[0]} and {names[1]}", _verdict(similarity.between), parts)


def _verdict(between: np.ndarray) -> Verdict:
    early, late = between[0, 0], between[-1, -1]
    if np.isnan(early + late):
        return Verdict("bad", "A first or last layer gives every sample the same output.")
    headline = {
        (True, True): "The models agree from their first layers to their last.",
        (True, False): "The models agree early and part late.",
        (False, True): "The models start differently and end alike.",
        (False, False): "The models differ in their first layers and in their last.",
    }[bool(early >= _ALIKE), bool(late >= _ALIKE)]
    reason = f"CKA is {early:.2f} between the first layers and {late:.2f} between the last; {_ALIKE} counts as alike."
    return Verdict("good" if late >= _ALIKE else "unsure", headline, [reason])
