"""Images in one array."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.draws import seeded_rows
from sparring.data.images.fitting import (
    Look,
    bits_of,
    check_bands,
    choose_spec,
    for_display,
    in_range,
    likely_white,
    own_white,
)
from sparring.data.images.store import FAR_OUTSIDE, read_images, with_range
from sparring.data.request import Decoded, Request
from sparring.data.spec import InputSpec
from sparring.data.values import as_float32
from sparring.errors import SparringError


def read_stack(x: np.ndarray, facts: dict[str, Any], table: pd.DataFrame, request: Request) -> Decoded:
    request.expect("image")
    channels, height, width = x.shape[1:]
    peak = max(-facts["low"], facts["high"])
    look = Look(height, width, channels, bits_of(x.dtype), None if own_white(x.dtype) else peak)
    spec = request.spec or choose_spec([look], request.reading.size, request.paper)
    try:
        check_bands(channels, spec.shape[0])
    except SparringError as error:
        raise SparringError(f"x of shape {x.shape} does not suit the model: {error}.") from None
    white = own_white(x.dtype) or spec.full_scale or likely_white(peak, spec.bits)
    if request.spec and not own_white(x.dtype):
        _check_scale(x, white, spec)

    if x.shape[1:] != spec.shape or spec.crop:
        jobs = ((f"row {row}", image.transpose(1, 2, 0)) for row, image in enumerate(x))
        one_white = spec if own_white(x.dtype) else replace(spec, full_scale=white)
        decoded = read_images(request, one_white, jobs, table, lambda row: x[row].transpose(1, 2, 0))
        return replace(decoded, spec=replace(decoded.spec, full_scale=spec.full_scale))

    low, high = (0.0, 1.0) if x.dtype == np.uint8 else (facts["low"] / white, facts["high"] / white)
    spec = with_range(spec, low, high, request)

    def fetch(rows: np.ndarray) -> np.ndarray:
        return in_range(x[rows] if facts["complete"] else as_float32(x[rows]), white, spec)

    def original(row: int) -> Any:
        return for_display(x[row].transpose(1, 2, 0), replace(spec, full_scale=white))

    return Decoded(spec, fetch, table, facts["digest"], facts["complete"], original=original)


def _check_scale(x: np.ndarray, white: float, spec: InputSpec) -> None:
    """Floats do not state their scale, so 0..255 given to a model of 0..1 would pass unnoticed."""
    low, high = (end * white for end in spec.pixel_range)
    usual = float(np.nan_to_num(np.abs(as_float32(x[seeded_rows(len(x), 16)]))).mean())
    if usual > 2 * FAR_OUTSIDE * max(-low, high):
        raise SparringError(
            f"The model was trained on values from {low:.4g} to {high:.4g}, but those of x are about "
            f"{usual:.4g} in size. Scale x as the training data was."
        )
