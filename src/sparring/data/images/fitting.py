"""Choosing an image spec, and bringing a picture to it."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from sparring.data.images.decoding import Picture, Source, decode
from sparring.data.spec import InputSpec, unmeasured
from sparring.data.values import as_float32, extremes
from sparring.errors import SparringError

LONGEST_SIDE = 64
PAPER_SIDE = 32
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
BACKGROUNDS = (1.0, 0.0, 0.5)
FAINT = 0.1
_DISPLAYED_SIDE = 1024


class Look(NamedTuple):
    """What the choice of a spec needs to know of a picture."""

    height: int
    width: int
    bands: int
    bits: int
    peak: float | None
    """The largest magnitude, for types that have no white of their own."""
    hidden: tuple[float, ...] = (0.0,) * len(BACKGROUNDS)
    """The share of a partly transparent picture that would not show on each of the `BACKGROUNDS`."""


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


def peak_of(pixels: np.ndarray) -> float:
    low, high, _ = extremes(pixels)
    return max(-low, high, 0.0)


def look_at(picture: Picture) -> Look:
    pixels = picture.pixels
    white = own_white(pixels.dtype)
    is_band = picture.maybe_band and not (pixels[..., -1] == white).all()
    bands = pixels.shape[2] - (picture.alpha and not is_band)
    look = Look(*picture.size, bands, bits_of(pixels.dtype), None if white else peak_of(_known(picture)))
    if not picture.alpha or is_band:
        return look
    return look._replace(hidden=tuple(_hidden_share(pixels, white or 1, grey) for grey in BACKGROUNDS))


def _known(picture: Picture) -> np.ndarray:
    """A float32 copy of the pixels, with NaN for what is missing."""
    pixels = as_float32(picture.pixels)
    if picture.nodata is not None:
        with np.errstate(over="ignore"):
            pixels[picture.pixels == picture.nodata] = np.nan
    return pixels


def _hidden_share(pixels: np.ndarray, white: float, grey: float) -> float:
    step = max(min(pixels.shape[:2]) // 128, 1)
    pixels = pixels[::step, ::step] / np.float32(white)
    alpha = pixels[..., -1]
    if alpha.min() == 1 or not alpha.any():
        return 0.0
    return float(alpha[(np.abs(pixels[..., :-1] - grey) < FAINT).all(axis=2)].sum() / alpha.sum())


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
    # White unless it hides much, and then whichever hides least.
    hidden = np.mean([look.hidden for look in looks], axis=0)
    background = BACKGROUNDS[int(hidden.argmin()) if hidden[0] > 0.05 else 0]
    return unmeasured("image", shape, paper=paper, full_scale=full_scale, bits=bits, background=background)


def choose_range(low: float, high: float) -> tuple[float, float]:
    """The full scale if the data lies in it and uses most of it, and else the data's own range."""
    if low >= 0 and high <= 1 and high - low >= 0.5:
        return 0.0, 1.0
    return (low, high) if high > low else (0.0, 1.0)


def check_bands(bands: int, wanted: int) -> None:
    if bands != wanted and {bands, wanted} != {1, 3}:
        raise SparringError(f"it has {bands} channel(s) where {wanted} are needed")


def image_input(source: Source, spec: InputSpec) -> np.ndarray:
    """A file's name or bytes, a Pillow image or a (height, width, bands) array as the network's float32 input."""
    if isinstance(source, np.ndarray):
        source = np.atleast_3d(source)
    pixels = fit(decode(source, side_needed(spec)), spec)
    values = in_range(pixels, 255 if pixels.dtype == np.uint8 else 1, spec)
    return np.where(np.isnan(values), np.array(spec.mean, np.float32).reshape(-1, 1, 1), values)


def for_display(source: Source, spec: InputSpec) -> Image.Image:
    """The whole picture, shrunk if it is large, in 8-bit colour or grey. Of more bands, the first three show."""
    picture = decode(source, _DISPLAYED_SIDE // 2)
    zoom = min(_DISPLAYED_SIDE / max(picture.size), 1)
    bands = 3 if spec.shape[0] == 1 and picture.pixels.shape[2] > 2 else spec.shape[0]
    shape = (bands, *(max(round(length * zoom), 1) for length in picture.size))
    pixels = fit(picture, replace(spec, shape=shape, paper=False, crop=None))
    if pixels.dtype != np.uint8:
        pixels = (255 * np.nan_to_num(in_range(pixels, 1, spec)).clip(0, 1)).round().astype(np.uint8)
    return Image.fromarray(pixels[:3].transpose(1, 2, 0) if bands > 2 else pixels[0])


def side_needed(spec: InputSpec) -> int:
    return round(max(spec.shape[1:]) / (spec.crop or 1))


def in_range(pixels: np.ndarray, white: float, spec: InputSpec) -> np.ndarray:
    low, high = spec.pixel_range
    values = np.divide(pixels, np.float32(white), dtype=np.float32)
    if (low, high) != (0, 1):
        values -= low
        values /= high - low
    return values


def fit(picture: Picture, spec: InputSpec) -> np.ndarray:
    """The picture in the spec's shape: uint8 if it was, and else float32 fractions of full scale."""
    channels = spec.shape[0]
    pixels = picture.pixels
    eight_bit = pixels.dtype == np.uint8
    if not eight_bit:
        known = _known(picture)
        known /= own_white(pixels.dtype) or spec.full_scale or likely_white(peak_of(known), spec.bits)
        pixels = known
    if picture.alpha and not (picture.maybe_band and pixels.shape[2] == channels):
        pixels = _opaque(pixels, spec.background)
    check_bands(pixels.shape[2], channels)
    if pixels.shape[:2] != spec.shape[1:] or spec.crop:
        pixels = _resized(pixels, spec)
    if pixels.shape[2] > channels:
        grey = (pixels @ LUMA)[..., None]
        pixels = grey.round().astype(np.uint8) if eight_bit else grey
    fitted = np.empty(spec.shape, pixels.dtype)
    fitted[:] = pixels.transpose(2, 0, 1)
    return fitted


def _opaque(pixels: np.ndarray, grey: float) -> np.ndarray:
    """Laid over this grey, or over its opposite where nothing would be left to see."""
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    eight_bit = pixels.dtype == np.uint8
    if _hidden_share(pixels, 255 if eight_bit else 1, grey) > 0.98:
        grey = float(grey <= 0.5)
    if eight_bit:
        alpha = alpha.astype(np.uint16)
        return ((colour * alpha + round(255 * grey) * (255 - alpha) + 127) // 255).astype(np.uint8)
    return colour * alpha + grey * (1 - alpha)


def _resized(pixels: np.ndarray, spec: InputSpec) -> np.ndarray:
    (height, width), (rows, columns) = spec.shape[1:], pixels.shape[:2]
    zoom = min(rows / height, columns / width)
    top = left = bottom = right = 0.0
    if spec.crop:
        # As resizing the shorter side to whole pixels, and then cutting out the centre, would place it.
        short = int(min(height, width) / spec.crop + 1e-6) / min(height, width)
        tall, wide = max(int(rows * short / zoom + 1e-6), height), max(int(columns * short / zoom + 1e-6), width)
        above, before = round((tall - height) / 2), round((wide - width) / 2)
        top, bottom = above * rows / tall, (tall - height - above) * rows / tall
        left, right = before * columns / wide, (wide - width - before) * columns / wide
    elif spec.paper:
        top = bottom = max(rows - zoom * height, 0) / 2
        left = right = max(columns - zoom * width, 0) / 2

    def resize(bands: np.ndarray) -> np.ndarray:
        box = (left, top, columns - right, rows - bottom)
        return np.asarray(Image.fromarray(bands).resize((width, height), Image.Resampling[spec.resample.upper()], box))

    def resize_known(band: np.ndarray) -> np.ndarray:
        """A missing pixel must not spread over its neighbours."""
        if band.dtype == np.uint8 or not (missing := np.isnan(band)).any():
            return resize(band)
        weights = resize((~missing).astype(np.float32))
        return resize(np.where(missing, 0, band)) / np.where(weights > 0, weights, np.nan)

    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return resize(pixels)
    return np.stack([resize_known(pixels[..., band]) for band in range(pixels.shape[2])], axis=2)
