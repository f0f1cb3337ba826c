"""Telling time, labels and ids from measurements, where a name alone does not decide."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.labels import as_text
from sparring.data.report import Report, some
from sparring.data.sensors.clock import looks_dated
from sparring.data.sensors.names import (
    is_annotation,
    is_only_time,
    is_owner,
    is_time,
    may_be_annotation,
    may_be_time,
    sensor_in,
)
from sparring.data.sensors.numbers import as_numbers
from sparring.data.tables import name_key
from sparring.errors import SparringError

Columns = dict[str, pa.ChunkedArray]
RISING_SHARE = 0.99
SMALLEST_STAMP = 1e8
SAMPLED_ROWS = 100_000


def coded(cells: pa.ChunkedArray) -> tuple[np.ndarray, list[str | None]]:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    distinct = cells.unique()
    return pc.index_in(cells, distinct).to_numpy(), [as_text(value) for value in distinct.to_pylist()]


def is_time_column(name: str, cells: pa.ChunkedArray) -> bool:
    if looks_dated(cells) or is_only_time(name):
        return True
    first = as_numbers(cells[:100], name, Report())
    stamps = first is not None and bool((first >= SMALLEST_STAMP).any())
    if not (is_time(name) or stamps or (may_be_time(name) and (name == "1" or not name.isdigit()))):
        return False
    numbers = as_numbers(cells[:SAMPLED_ROWS], name, Report())
    steps = np.diff(numbers[np.isfinite(numbers)]) if numbers is not None else np.empty(0)
    if not len(steps):
        return is_time(name)
    if is_time(name):  # unlike a measured `reaction time`, a clock runs one way
        return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.75)
    return bool(np.mean(steps >= 0) >= RISING_SHARE and np.mean(steps > 0) >= 0.5)


def looks_like_labels(name: str, numbers: np.ndarray, columns: Columns) -> bool:
    """Whole numbers under a name that may mean a class, or that seldom change in a table without names."""
    nameless = name.isdigit() and "1" in columns
    lone_y = name_key(name) == "y" and "x" not in map(name_key, columns)
    if not (nameless or lone_y or may_be_annotation(name)):
        return False
    known = numbers[np.isfinite(numbers)]
    if len(known) < 2 or (known != known.round()).any():
        return False
    return may_be_annotation(name) or bool(np.mean(np.diff(known) != 0) < 0.02)


def refuse_interleaved(name: str, cells: pa.ChunkedArray, grouped: bool) -> None:
    """A table with a row for each sensor or device in turn would read as one wildly jumping signal."""
    if pa.types.is_nested(cells.type):
        return
    codes, texts = coded(cells[:SAMPLED_ROWS])
    if not 1 < len(texts) <= min(len(codes) / 2, 100):
        return
    sensors = {sensor_in(text)[0] for text in texts if text} - {""}
    if len(sensors) > 1 and (is_owner(name) or not is_annotation(name)):
        raise SparringError(
            f"column {name} shows that its rows come from different sensors ({some(sorted(sensors))}); "
            "give each sensor its own columns or its own file"
        )
    if is_owner(name) and not grouped and np.mean(np.diff(codes) != 0) > 0.25:
        raise SparringError(f"its rows alternate between values of {name}; separate them with --group-column")
