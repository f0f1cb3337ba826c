"""One sensor file to its time, channels, labels and groups."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from sparring.data.report import Report, some
from sparring.data.sensors.clock import Clock, is_time_of_day, read_clock
from sparring.data.sensors.header import find_header
from sparring.data.sensors.names import is_annotation
from sparring.data.sensors.numbers import as_numbers, is_text
from sparring.data.sensors.roles import Columns, coded, is_time_column, looks_like_labels, refuse_interleaved
from sparring.data.tables import find_column, name_key, read_columns
from sparring.data.values import as_float32
from sparring.errors import SparringError

NOT_CHANNELS = "Columns of text, labels or ids are not channels (--label-column reads one as the labels)"


@dataclass(frozen=True)
class Log:
    channels: dict[str, np.ndarray]
    label_like: list[str]
    """Channels that look like labels in this file, as a dead sensor does too."""
    clock: Clock | None
    marks: dict[str, tuple[np.ndarray, list[str | None]]]
    """For `label` and `group`: each row's code, and the text of each code."""
    columns: list[str]
    report: Report


def read_log(path: Path, marked: dict[str, str]) -> Log:
    """`marked` names the columns that hold the `label` and the `group`; a file may lack them."""
    report = Report()
    columns = _without_blank_rows(read_columns(path, find_header, ",;\t| "))
    names = list(columns)
    marks, taken = {}, set()
    for role, wanted in marked.items():
        if name_key(wanted) in map(name_key, names):
            taken.add(name := find_column(names, wanted))
            marks[role] = coded(columns[name])
    columns = {name: cells for name, cells in columns.items() if name not in taken}
    times = {name: cells for name, cells in columns.items() if is_time_column(name, cells)}
    if nameless := [name for name in times if name.isdigit()]:
        report.note("Without a header, these columns are taken as time because they rise", *nameless)
    channels, label_like = {}, []
    for name, cells in columns.items():
        if name in times:
            continue
        numbers = None if is_annotation(name) else as_numbers(cells, name, report)
        if numbers is None or looks_like_labels(name, numbers, columns):
            refuse_interleaved(name, cells, "group" in marks)
            if numbers is None:
                report.note(NOT_CHANNELS, name)
                continue
            label_like.append(name)
        channels[name] = as_float32(numbers)
    if not any(np.isfinite(values).any() for name, values in channels.items() if name not in label_like):
        raise SparringError(f"it has no column of measurements, so it is text or labels; it has {some(names, 8)}")
    return Log(channels, label_like, _finest_clock(times, report), marks, names, report)


def _without_blank_rows(columns: Columns) -> Columns:
    if columns and all(cells.null_count for cells in columns.values()):
        filled = np.logical_or.reduce([cells.is_valid().to_numpy() for cells in columns.values()])
        return {name: cells.filter(filled) for name, cells in columns.items()}
    return columns


def _finest_clock(times: Columns, report: Report) -> Clock | None:
    """Of several time columns, the one with the most distinct values; an absolute one aligns files best."""
    times = {name: cells for name, cells in times.items() if cells.null_count < len(cells)}
    of_day = [name for name, cells in times.items() if is_time_of_day(cells)]
    dates = [name for name, cells in times.items() if name_key(name) == "date" and is_text(cells)]
    if of_day and dates and dates[0] not in of_day:
        times[of_day[0]] = pc.binary_join_element_wise(times.pop(dates[0]), times[of_day[0]], " ")
    clocks, failures = [], []
    for name, cells in times.items():
        try:
            clocks.append(read_clock(cells, name, report))
        except SparringError as error:
            failures.append(error)
    if failures and not clocks:
        raise failures[0]

    def quality(clock: Clock) -> tuple[float, float]:
        steps = np.diff(clock.seconds)
        return round(float(np.mean(steps > 0)), 1) if len(steps) else 0.0, clock.origin

    best = max(clocks, key=quality, default=None)
    if best and not np.nanmax(np.abs(best.seconds), initial=0) > 0:
        report.note("Time columns that never change are ignored", *times)
        return None
    return best
