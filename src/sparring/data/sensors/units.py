"""Refusing sensor data in other units than a model's, and the `--scale` that converts it."""

import re
from collections import defaultdict

import numpy as np

from sparring.data.column_names import column_called, words
from sparring.data.notes import some
from sparring.data.spec import InputSpec
from sparring.errors import SparringError

_QUANTILES = (0.01, 0.5, 0.99, 1.0)
_FAR = 3
_FACTORS = {
    9.81: "g and m/s²",
    57.3: "radians and degrees",
    100: "a prefix such as centi or hecto",
    1000: "a prefix such as milli or kilo",
    4096: "raw counts",
    8192: "raw counts",
    16384: "raw counts",
    10**6: "a prefix such as micro",
}


def channel_names(spec: InputSpec) -> list[str]:
    return list(spec.channels) or [str(channel + 1) for channel in range(spec.shape[0])]


def factors(scale: tuple[str, ...], spec: InputSpec) -> np.ndarray:
    """For each channel, from entries such as `9.81` and `acc_x=9.81`."""
    names, result = channel_names(spec), np.ones(spec.shape[0], np.float32)
    for entry in scale:
        name, _, number = entry.rpartition("=")
        channel = column_called(names, name) if name else None
        if (
            (name and not channel)
            or not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", number)
            or not float(number)
        ):
            raise SparringError(
                f"--scale {entry} is not a factor or CHANNEL=FACTOR; the channels are {some(names, 12)}."
            )
        result[names.index(channel) if channel else slice(None)] = float(number)
    return result


def _sensors(spec: InputSpec) -> list[list[int]]:
    """The axes of one sensor are judged together, since gravity moves between them."""
    found = defaultdict(list)
    for channel, name in enumerate(channel_names(spec)):
        found[tuple("x" if word in ("y", "z") else word for word in words(name))].append(channel)
    return list(found.values())


def _sizes(windows: np.ndarray, channels: list[int]) -> np.ndarray:
    """The root mean square of each window without missing values."""
    sizes = np.sqrt(np.square(windows[:, channels], dtype=np.float64).mean(axis=2).sum(axis=1))
    return sizes[np.isfinite(sizes)]


def levels_of(windows: np.ndarray, spec: InputSpec) -> tuple[tuple[float, ...], ...]:
    levels: list[tuple[float, ...]] = [()] * spec.shape[0]
    for channels in _sensors(spec):
        if len(sizes := _sizes(windows, channels)):
            levels[channels[0]] = tuple(float(f"{size:.4g}") for size in np.quantile(sizes, _QUANTILES))
    return tuple(levels)


def refuse_other_units(windows: np.ndarray, spec: InputSpec) -> None:
    """A dead or quiet sensor passes, since that is for the model's `novelty` to show."""
    names, found = channel_names(spec), dict[str, float]()
    for channels in _sensors(spec) if spec.levels else ():
        if (levels := spec.levels[channels[0]]) and levels[1] and (ratio := _ratio(windows, channels, levels)):
            found |= dict.fromkeys((names[channel] for channel in channels), ratio)
    if not found:
        return
    ratio = next(iter(found.values()))
    times = f"{ratio:.4g} times larger" if ratio > 1 else f"{1 / ratio:.4g} times smaller"
    cause = _FACTORS.get(round(max(ratio, 1 / ratio), 2))
    uniform = len(found) == len(names) and len(set(found.values())) == 1
    each = [f"{name}={1 / own:.4g}" for name, own in found.items()]
    flag = f"{1 / ratio:.4g}" if uniform else " ".join(e if re.fullmatch(r"[\w.=+-]+", e) else f'"{e}"' for e in each)
    raise SparringError(
        f"The values of {some(found, 6)} are about {times} than in the model's training data"
        + (f", which suggests other units ({cause}). " if cause else ". ")
        + f"Give --scale {flag} to convert them, or --scale 1 to use them as they are."
    )


def _ratio(windows: np.ndarray, channels: list[int], levels: tuple[float, ...]) -> float | None:
    """How many times larger the data is, if it is far out."""
    own = windows[:, channels]
    alive = own[(own.max(axis=2) > own.min(axis=2)).any(axis=1)]
    sizes = _sizes(alive, list(range(len(channels))))
    if 2 * len(sizes) < len(windows) or not len(sizes):
        return None
    low, middle, high = np.quantile(sizes, _QUANTILES[:3]) / np.maximum(levels[:3], 1e-30)
    if (
        (known := _usual(high, 0.25))
        and len(sizes) >= 8
        and _usual(low, 0.25) == known
        and levels[2] > _FAR * levels[0]
    ):
        return known  # quiet and lively windows are both off by the same usual factor
    if np.quantile(sizes, 0.75) > _FAR * levels[3]:
        return _usual(middle, 0.25) or _usual(high, 0.25) or float(f"{middle:.2g}")
    offsets = np.sqrt(np.square(alive.mean(axis=2, dtype=np.float64)).sum(axis=1))
    steady = levels[2] < _FAR * levels[0] and np.nanmedian(offsets) > np.median(sizes) / 2  # as gravity is
    return _usual(middle, 0.15) if steady and sizes.max() * _FAR < levels[0] else None


def _usual(ratio: float, tolerance: float) -> float | None:
    usual = [factor**power for factor in _FACTORS for power in (1, -1)]
    return next((factor for factor in usual if abs(ratio / factor - 1) < tolerance), None)
