"""One meaning of "missing" for every reader."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sparring.errors import SparringError

NO_LABEL = {"", "nan", "n/a", "#n/a", "<na>"}
WHOLE_DECIMAL = re.compile(r"(0|-?[1-9][0-9]*)[.,]0")
# Control characters, with the colour and title codes of terminals that they start.
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07]*\x07|[\x00-\x1f\x7f-\x9f\u200b\ufeff]")

# The share of a signal's power that resampling may discard without a note.
MUCH_LOST = 0.25

# Beyond this a value is infinite or a no-data marker, such as the -3.4e38 of GeoTIFF.
LARGEST = 1e30

CHUNK_BYTES = 1 << 24


class Unclear(SparringError):
    """Two readings are likely. The message names the flag for each."""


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


def as_text(value: Any) -> str | None:
    """One spelling for a class or a group, however a file stores it."""
    text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text if text.isprintable() else _CONTROL.sub(_as_space, text)).strip()
    if whole := WHOLE_DECIMAL.fullmatch(text):  # a column with empty cells is often saved as floats
        return whole[1]
    return None if value is None or text.casefold() in NO_LABEL else text


def _as_space(control: re.Match[str]) -> str:
    return " " if control[0].isspace() else ""


def joined(tags: Iterable[Any]) -> str | None:
    """Several tags as one label."""
    return ";".join(dict.fromkeys(filter(None, map(as_text, tags)))) or None


def chunks(x: Any) -> Iterator[np.ndarray]:
    """Whole rows of an array, in memory or on disk, a few megabytes at a time."""
    step = max(CHUNK_BYTES // max(math.prod(x.shape[1:]) * x.dtype.itemsize, 1), 1)
    for start in range(0, len(x), step):
        yield np.ascontiguousarray(x[start : start + step])
