"""A data set's windows, a batch at a time."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sparring.data.spec import InputSpec
from sparring.errors import SparringError

if TYPE_CHECKING:
    from sparring.data import Samples

# onnxruntime is no faster on larger batches, and keeps the memory that they took.
_VALUES_IN_A_BATCH, _TEXTS_IN_A_BATCH = 2**13, 64


def batches_of(samples: Samples, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of `rows` and their windows, in small batches. Texts go by length, so that little is padding."""
    size = max(_VALUES_IN_A_BATCH // math.prod(samples.spec.shape), 1)
    if samples.lengths is not None:
        rows, size = rows[np.argsort(samples.lengths(rows), kind="stable")], _TEXTS_IN_A_BATCH
    for start in range(0, len(rows), size):
        yield rows[start : start + size], samples.batch(rows[start : start + size])


def check_shape(found: tuple[int, ...], spec: InputSpec) -> None:
    if found != spec.shape:
        raise SparringError(f"An exported model takes samples of shape {spec.shape} only, not {found}.")
