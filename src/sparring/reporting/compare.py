"""`compare`: two models' spectra, and their layers by CKA."""

import math
import os
from typing import Any

import torch
from torch import nn

from sparring.analysis.similarity import of_modules, shuffled_parts
from sparring.analysis.spectrum import SPECTRUM_SAMPLES, spectra_of
from sparring.data.draws import seeded_rows
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.reading import Data, Location, as_path
from sparring.reporting.comparison_page import comparison_page
from sparring.reporting.options import CompareOptions
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file


def compare(
    first: ModelLike, second: ModelLike, data: Data, out: Location | None = None, **options: Any
) -> dict[str, Any]:
    """Compare two models on `data`, and draw the three CKA maps and both spectra in the HTML page `out`.

    `options` are the fields of `sparring.reporting.options.CompareOptions`.
    """
    chosen = CompareOptions(**options)
    if out is not None:
        check_file(as_path(out), (".html",), chosen.overwrite, first, second, data, *chosen.inputs())
    device, given = choose_device(chosen.device), (first, second)
    models, everything = zip(*(model_and_samples(model, data, chosen) for model in given), strict=True)
    one, other = (samples.at_most(chosen.samples) for samples in everything)
    if not one.table(per_window=True)["id"].equals(other.table(per_window=True)["id"]):
        raise SparringError("The two models cut this data into different windows, so their samples cannot be paired.")
    parts = shuffled_parts(len(one), max(math.prod(each.spec.shape) for each in (one, other)), chosen.batch_size)
    pairs = ((torch.from_numpy(one.batch(rows)), torch.from_numpy(other.batch(rows))) for rows in parts)
    # A plain module keeps its own layer names.
    a, b = (own if isinstance(own, nn.Module) else model for own, model in zip(given, models, strict=True))
    layers = chosen.layers or None, chosen.second_layers or chosen.layers or None
    similarity = of_modules((a, b), pairs, layers, chosen.kernel, chosen.estimator, device, len(parts))
    spectra = [
        spectra_of(model, samples, device, seeded_rows(len(samples.table()), min(chosen.samples, SPECTRUM_SAMPLES)))
        for model, samples in zip(models, everything, strict=True)
    ]
    names = [as_path(each).absolute().name if isinstance(each, str | os.PathLike) else "" for each in given]
    names = names if all(names) and names[0] != names[1] else ["first", "second"]
    if out is not None:
        comparison_page(names, similarity, spectra).write(as_path(out))
    figures = [{part: each.to_json() for part, each in own.items()} for own in spectra]
    return {"models": names, "cka": similarity.to_json(), "spectra": figures}
