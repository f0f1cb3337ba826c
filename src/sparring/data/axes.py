"""What an array's axes are: n (samples), c (channels), t (time), h (height) and w (width)."""

import numpy as np

from sparring.data.draws import seeded_rows
from sparring.data.request import Request
from sparring.data.values import as_float32
from sparring.errors import SparringError

LAYOUTS = {"cnt": "series", "nt": "series", "chnw": "image", "hnw": "image"}
RECORDING_AXES = ("t", "tc", "ct")
SHORTEST_SERIES, SMALLEST_PICTURE = 8, 16


def axes_of(x: np.ndarray, request: Request) -> str:
    """Those of the flag, or of the model's own data where they fit, or else those that the values suggest."""
    if given := request.reading.axes:
        if not _kind_of(given):
            raise SparringError(
                f"--axes orders the letters of nct, nt, nchw or nhw, or of tc for a file of one recording; not {given}."
            )
        if len(given) != x.ndim:
            raise SparringError(f"--axes {given} names {len(given)} axes, but x has shape {x.shape}.")
        return given
    spec, stored = request.spec, request.remembered.axes or ""
    if spec and len(stored) == x.ndim and _kind_of(stored) and arranged(x, stored).shape[1] == spec.shape[0]:
        as_usual = x.shape[1:] == spec.shape != arranged(x, stored).shape[1:]
        if not as_usual:
            return stored
    if x.ndim == 4:
        return "nhwc" if channels_come_last(x.shape[1:], request) else "nchw"
    if x.ndim == 3:
        return _of_three(x, request)
    hint = " If each row is a series, give --axes nt, or use x[:, None]." if x.ndim == 2 else ""
    raise SparringError(
        f"x has shape {x.shape}, but must be (n, channels, time) or (n, channels, height, width).{hint}"
    )


def arranged(x: np.ndarray, axes: str) -> np.ndarray:
    """A view as (n, channels, time) or (n, channels, height, width)."""
    if "c" not in axes:
        x, axes = x[None], "c" + axes
    return x.transpose([axes.index(letter) for letter in "ncthw" if letter in axes])


def channels_come_last(shape: tuple[int, ...], request: Request) -> bool:
    model_channels = request.spec.shape[0] if request.spec else None
    if shape[0] == model_channels:
        return False
    # A square picture tells the bands by their number, however many they are.
    square = shape[0] == shape[1] != shape[2] and shape[0] > 4
    return square or (shape[-1] in (1, 3, 4, model_channels) and max(shape[-1], 4) < shape[0])


def _kind_of(axes: str) -> str | None:
    return LAYOUTS.get("".join(sorted(axes)))


def _of_three(x: np.ndarray, request: Request) -> str:
    first, second = x.shape[1:]
    kind = request.spec.kind if request.spec else request.reading.kind
    if kind == "image":
        if second == 3 < first:
            raise SparringError(f"x has shape {x.shape}, like one colour image. Use x[None], or --axes nhw.")
        return "nhw"
    if request.spec:
        return "nct"
    like_pixels = [x.dtype == np.uint8, first == second]
    if not kind and min(first, second) >= SMALLEST_PICTURE and any(like_pixels):
        if all(like_pixels):
            return "nhw"
        raise SparringError(
            f"x has shape {x.shape}. Give --axes nhw if it holds grey images, or --axes nct if it holds series."
        )
    if second < first and (second < SHORTEST_SERIES or first >= 4 * second or _smoother_across(x)):
        raise SparringError(
            f"x has shape {x.shape}. Give --axes ntc (or x.transpose(0, 2, 1)) if it has {first} time steps of "
            f"{second} channels, or --axes nct if it has {first} channels of {second} time steps."
        )
    return "nct"


def _smoother_across(x: np.ndarray) -> bool:
    """Whether neighbours along the first axis are clearly more alike than along the second, as steps in time are."""
    part = np.nan_to_num(as_float32(x[seeded_rows(len(x), 16)]))
    across, along = (np.abs(np.diff(part, axis=axis)).mean() for axis in (1, 2))
    return bool(across < 0.8 * along)
