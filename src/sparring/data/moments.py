"""The mean and deviation by which a model standardises each channel."""

import math
from dataclasses import replace

import numpy as np

from sparring.data.draws import seeded_rows
from sparring.data.request import Decoded
from sparring.data.spec import InputSpec

MEASURED_VALUES = 8_000_000


def sampled_rows(count: int, values_in_each: int) -> np.ndarray:
    return seeded_rows(count, max(MEASURED_VALUES // values_in_each, 8))


def measured(decoded: Decoded) -> InputSpec:
    """The spec with each channel's mean and standard deviation, from a seeded sample."""
    spec = decoded.spec
    count = len(decoded.table if decoded.windows is None else decoded.windows)
    rows = sampled_rows(count, math.prod(spec.shape))
    means, stds = [], []
    for channel in np.moveaxis(decoded.fetch(rows), 1, 0):
        known = channel if decoded.complete else channel[np.isfinite(channel)]
        mean, std = _mean_and_std(known, wild=spec.kind == "series") if known.size else (0, 0)
        means.append(float(mean))
        # Dividing by rounding error would turn a constant channel into loud noise.
        stds.append(float(std) if std > max(1e-7 * abs(mean), 1e-30) else 1.0)
    return replace(spec, mean=tuple(means), std=tuple(stds))


def _mean_and_std(values: np.ndarray, wild: bool) -> tuple[float, float]:
    """In `wild` data, a few values such as -9999 for "no reading" must not flatten all the others."""
    std = float(values.std(dtype=np.float64))
    some = values.reshape(-1)[:: values.size // 20_000 + 1]  # quantiles are slow, so a few values go first
    if wild and 4 * some.clip(*np.quantile(some, (0.02, 0.98))).std(dtype=np.float64) < std:
        tame = values.clip(*np.quantile(values, (0.01, 0.99)))
        if 0 < 10 * tame.std(dtype=np.float64) < std:
            return _mean_and_std(tame, wild=False)
    return float(values.mean(dtype=np.float64)), std
