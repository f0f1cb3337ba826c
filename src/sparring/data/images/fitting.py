"""Choosing an image spec, and bringing a picture to it."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from sparring.data.images.decoding import Picture
from sparring.data.spec import InputSpec, unmeasured
from sparring.data.values import as_float32, extremes
from sparring.errors import SparringError

LONGEST_SIDE = 64
PAPER_SIDE = 32
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Look(NamedTuple):
    """What the choice of a spec needs to know of a picture."""

    height: int
    width: int
    bands: int
    bits: int
    peak: float | None
    """The largest magnitude, for types that have no white of their own."""


def own_white(dtype: np.dtype) -> float | None:
    """Signed 16-bit values count like unsigned ones, since files use either for the same readings."""
    if dtype.kind == "b":
        return 1.0
    return {1: 255.0, 2: 65535.0}.get(dtype.itemsize) if dtype.kind in "ui" else None


def bits_of(dtype: np.dtype) -> int:
    return 16 if own_white(dtype) == 65535 else 8


def likely_white(peak: float, bits: int) -> float:
    """White for floats and wide integers: they hold fractions or counts, with room for overshoot."""
    return 1.0 if peak <= 8 else 255.0 if peak <= 512 and bits == 8 else 65535.0


def white_of(pixels: np.ndarray, spec: InputSpec) -> float:
    return own_white(pixels.dtype) or spec.full_scale or likely_white(peak_of(pixels), spec.bits)


def peak_of(pixels: np.ndarray) -> float:
    low, high, _ = extremes(pixels)
    return max(-low, high, 0.0)


def look_at(picture: Picture) -> Look:
    pixels = picture.pixels
    white = own_white(pixels.dtype)
    is_band = picture.maybe_band and not (pixels[..., -1] == white).all()
    bands = pixels.shape[2] - (picture.alpha and not is_band)
    return Look(*picture.size, bands, bits_of(pixels.dtype), None if white else peak_of(pixels))


def choose_spec(looks: list[Look], size: int | None, paper: bool) -> InputSpec:
    counts = Counter(look.bands for look in looks)
    if counts[3]:
        counts[3] += counts.pop(1, 0)
    if size or paper:
        height = width = size or PAPER_SIDE
    else:
        longer = min(float(np.median([max(look.height, look.width) for look in looks])), LONGEST_SIDE)
        aspect = float(np.exp(np.median([np.log(look.height / look.width) for look in looks])))
        height, width = (max(round(longer * min(ratio, 1)), 1) for ratio in (aspect, 1 / aspect))
    peaks = [look.peak for look in looks if look.peak is not None]
    bits = max(look.bits for look in looks)
    full_scale = likely_white(max(peaks), bits) if peaks else None
    shape = (counts.most_common(1)[0][0], height, width)
    return unmeasured("image", shape, paper=paper, full_scale=full_scale, bits=bits)


def choose_range(low: float, high: float) -> tuple[float, float]:
    """The full scale if the data lies in it and uses most of it, and else the data's own range."""
    if low >= 0 and high <= 1 and high - low >= 0.5:
        return 0.0, 1.0
    return (low, high) if high > low else (0.0, 1.0)


def check_bands(bands: int, wanted: int) -> None:
    if bands != wanted and {bands, wanted} != {1, 3}:
        raise SparringError(f"it has {bands} channel(s) where {wanted} are needed")


def fit(picture: Picture, spec: InputSpec) -> np.ndarray:
    """The picture in the spec's shape: uint8 if it was, and else float32 fractions of full scale."""
    channels, height, width = spec.shape
    pixels = picture.pixels
    eight_bit = pixels.dtype == np.uint8
    if not eight_bit:
        white = white_of(pixels, spec)
        pixels = as_float32(pixels)
        pixels /= white
    if picture.alpha and not (picture.maybe_band and pixels.shape[2] == channels):
        pixels = _over_white(pixels)
    check_bands(pixels.shape[2], channels)
    if pixels.shape[:2] != (height, width):
        pixels = _resized(pixels, height, width, crop=spec.paper)
    if pixels.shape[2] > channels:
        grey = (pixels @ LUMA)[..., None]
        pixels = grey.round().astype(np.uint8) if eight_bit else grey
    return np.broadcast_to(pixels.transpose(2, 0, 1), spec.shape).copy()


def _over_white(pixels: np.ndarray) -> np.ndarray:
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    if pixels.dtype == np.uint8:
        return (255 - ((255 - colour) * alpha.astype(np.uint16) + 127) // 255).astype(np.uint8)
    return colour * alpha + (1 - alpha)


def _resized(pixels: np.ndarray, height: int, width: int, crop: bool) -> np.ndarray:
    rows, columns = pixels.shape[:2]
    zoom = min(rows / height, columns / width)
    top, left = (max(rows - zoom * height, 0) / 2, max(columns - zoom * width, 0) / 2) if crop else (0, 0)

    def resize(band: np.ndarray) -> np.ndarray:
        box = (left, top, columns - left, rows - top)
        return np.asarray(Image.fromarray(band).resize((width, height), Image.Resampling.BILINEAR, box))

    def resize_known(band: np.ndarray) -> np.ndarray:
        """A missing pixel must not spread over its neighbours."""
        if band.dtype == np.uint8 or not (missing := np.isnan(band)).any():
            return resize(band)
        with np.errstate(invalid="ignore"):
            return resize(np.where(missing, 0, band)) / resize((~missing).astype(np.float32))

    return np.stack([resize_known(pixels[..., band]) for band in range(pixels.shape[2])], axis=2)
