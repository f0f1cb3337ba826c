"""A time column to seconds."""

import re
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.report import Report
from sparring.data.sensors.names import time_unit
from sparring.data.sensors.numbers import as_numbers, is_text
from sparring.errors import SparringError

EPOCH_SECONDS = (0.9e9, 4.2e9)  # the years 1998 to 2103
UNIT_NAMES = {1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds", 86400.0: "spreadsheet days"}
TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d(:\d\d)?([.,:]\d+)?")
DAY = 86400.0


class Clock(NamedTuple):
    """Kept in two parts, since a float of epoch seconds is too coarse for fast sensors."""

    origin: float
    seconds: np.ndarray
    """Since the origin; NaN where a row has no time."""


def read_clock(cells: pa.ChunkedArray, name: str, report: Report) -> Clock:
    if is_text(cells) and _first(cells).isdigit():
        with suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    if pa.types.is_integer(cells.type) and cells.null_count < len(cells):
        cells = cells.cast(pa.int64())
        first = cells.drop_null()[0].as_py()
        return _scaled(first, pc.subtract(cells, first).cast(pa.float64(), safe=False).to_numpy(), name, report)
    numbers = as_numbers(cells, name, report)
    if numbers is None:
        return _dated(cells, name)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    first = float(numbers[np.isfinite(numbers).argmax()])
    return _scaled(first, numbers - first, name, report)


def is_time_of_day(cells: pa.ChunkedArray) -> bool:
    return is_text(cells) and bool(TIME_OF_DAY.fullmatch(_first(cells)))


def looks_dated(cells: pa.ChunkedArray) -> bool:
    if not is_text(cells):
        return bool(pa.types.is_temporal(cells.type))
    return is_time_of_day(cells) or bool(re.match(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b", _first(cells)))


def _first(cells: pa.ChunkedArray) -> str:
    return next((str(cell).strip() for cell in cells if cell.is_valid), "")


def _scaled(first: float, offsets: np.ndarray, name: str, report: Report) -> Clock:
    epochs = [unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if EPOCH_SECONDS[0] < first * unit < EPOCH_SECONDS[1]]
    steps = np.diff(np.sort(offsets[:1_000_000]))
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
    unit = time_unit(name)
    # A counter of nanoseconds since boot passes through the epoch's range too, but with absurd steps.
    if unit is None and epochs and (step * epochs[0] <= 900 or round(step * epochs[0]) % 3600 == 0):
        unit = epochs[0]
    if unit is None:
        unit = _unit_by_step(first, step)
        if unit != 1:
            report.note(
                f"Time without a unit is taken as {UNIT_NAMES[unit]} (to set it, use a name like time_s)",
                name,
            )
    return Clock(first * unit, offsets * unit)


def _unit_by_step(first: float, step: float) -> float:
    if 30_000 < first < 60_000 and 0 < step < 1e-4:
        return DAY
    if step < 2 or (step % 60 == 0 and step <= 3600):
        return 1.0
    return 1e-3 if step <= 1000 else 1e-6 if step < 500_000 else 1e-9


def _dated(cells: pa.ChunkedArray, name: str) -> Clock:
    if pa.types.is_time(cells.type) or pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.string())
    if is_text(cells):
        # Some loggers write a comma or a third colon before the fraction.
        cells = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), r"(:\d\d:\d\d)[,:](\d)", r"\1.\2")
    column = cells.to_pandas()
    if is_time_of_day(cells):
        hours = "00:" if _first(cells).count(":") == 1 and "." in _first(cells) else ""
        padded = hours + column + (":00" if not hours and _first(cells).count(":") == 1 else "")
        times = pd.to_timedelta(padded, errors="coerce")
    else:
        times = _parse_dates(column) if is_text(cells) else column
    if not pd.api.types.is_timedelta64_dtype(times):
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
    failed = column[times.isna() & column.notna() & (column != "")]
    if times.isna().all() or len(failed) > max(len(column) // 100, 1):
        example = f", such as {failed.iloc[0]!r}" if len(failed) else ""
        raise SparringError(f"column {name} holds values that are not times{example}")
    first = times.dropna().iloc[0]
    seconds = ((times - first) / pd.Timedelta(seconds=1)).to_numpy(np.float64, copy=True)
    if is_time_of_day(cells):
        known = ~np.isnan(seconds)
        seconds[known] += DAY * np.cumsum(np.diff(seconds[known], prepend=0) < -0.9 * DAY)  # past midnight
    return Clock(first.total_seconds(), seconds)


def _parse_dates(column: pd.Series) -> pd.Series:
    if re.match(r"\d{4}-\d\d-\d\d", str(column.dropna().iloc[0])):
        return pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    with warnings.catch_warnings(action="ignore"):
        readings = [pd.to_datetime(column, dayfirst=first, utc=True, errors="coerce") for first in (False, True)]
    if re.match(r"\d{4}", str(column.dropna().iloc[0])):
        return readings[0]
    # Day and month swapped would turn each midnight into a jump of a month, so the tighter reading is right.
    return min(readings, key=lambda times: (times.isna().sum(), times.max() - times.min()))
