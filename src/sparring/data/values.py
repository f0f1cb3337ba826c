"""One meaning of "missing" for every reader."""

import numpy as np

# The share of a signal's power that resampling may discard without a note.
MUCH_LOST = 0.25

# Beyond this a value is infinite or a no-data marker, such as the -3.4e38 of GeoTIFF.
LARGEST = 1e30


def as_float32(values: np.ndarray) -> np.ndarray:
    """A float32 copy with NaN for what is missing."""
    with np.errstate(over="ignore"):
        result = values.astype(np.float32)
    if values.dtype.kind == "f":
        result[np.abs(result) > LARGEST] = np.nan
    return result


def extremes(values: np.ndarray) -> tuple[float, float, bool]:
    """The lowest and highest known value, and whether all are known."""
    low, high = float(values.min()), float(values.max())
    if low >= -LARGEST and high <= LARGEST:
        return low, high, True
    known = as_float32(values)
    known = known[~np.isnan(known)]
    return float(known.min(initial=np.inf)), float(known.max(initial=-np.inf)), False
