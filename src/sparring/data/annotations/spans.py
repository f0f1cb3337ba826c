"""Labels on stretches of time: which columns hold the times, and where they lie in a recording."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from sparring.data.column_names import find_column, latin_words
from sparring.data.dates import DAY, SPREADSHEET_1970, epoch_seconds
from sparring.data.notes import some
from sparring.data.numbers import numbers_of
from sparring.errors import SparringError
from sparring.settings import Reading

SMALLEST_EPOCH = 1e8
ROLE_WORDS = {
    "start": "start begin onset from tmin tstart starttime begintime",
    "end": "end stop finish to until tmax tend endtime stoptime",
    "offset": "offset",
    "duration": "duration length dur",
}
ROLE_OF = {word: role for role, words in ROLE_WORDS.items() for word in words.split()}
UNITS = {
    "ms": 1e-3,
    "msec": 1e-3,
    "millis": 1e-3,
    "milliseconds": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "min": 60,
    "minutes": 60,
}
STEP_WORDS = {"sample", "samples", "frame", "frames", "index", "idx", "row", "step"}
OTHER_WORDS = re.compile(r"t|ts|time(stamp)?|date(time)?|at|utc|s|sec(ond)?s?|label|event|segment|span|clip")
TIME = re.compile(r"-?(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?( ?s)?")


class SpanColumns(NamedTuple):
    start: str
    end: str | None = None
    duration: str | None = None


def span_role(name: str) -> str | None:
    """`Begin Time (s)` is a start, but `Begin File` is not."""
    words = [
        word for word in latin_words(name) if word not in {*UNITS, *STEP_WORDS} and not OTHER_WORDS.fullmatch(word)
    ]
    return ROLE_OF.get(words[0]) if len(words) == 1 else None


def is_time(cell: str) -> bool:
    return bool(TIME.fullmatch(cell))


def span_columns(columns: dict[str, list[str]], reading: Reading) -> SpanColumns | None:
    if asked := reading.span_columns:
        if asked.lower() == "none":
            return None
        start, *rest = (find_column(columns, name.strip()) for name in asked.split(",", 1))
        return (
            SpanColumns(start, None, rest[0])
            if rest and span_role(rest[0]) == "duration"
            else SpanColumns(start, *rest)
        )
    roles: dict[str | None, str] = {}
    for name, cells in columns.items():
        if any(cells):
            roles.setdefault(span_role(name), name)
    if "start" not in roles:
        return SpanColumns(roles["offset"], None, roles["duration"]) if {"offset", "duration"} <= roles.keys() else None
    end = roles.get("end", roles.get("offset"))
    if end or "duration" in roles:
        return SpanColumns(roles["start"], end, None if end else roles["duration"])
    # A start alone marks moments, unless it is the date of the recording.
    return SpanColumns(roles["start"]) if all(is_time(cell) for cell in columns[roles["start"]] if cell) else None


def read_times(columns: dict[str, list[str]], named: SpanColumns, reading: Reading) -> pd.DataFrame:
    """`start` and `end` in seconds, or in steps if `attrs["steps"]`. They are NaN in a row without times."""
    starts = _seconds(columns, named.start, reading)
    ends = _seconds(columns, named.end, reading) if named.end else starts
    if named.duration:
        ends = starts + _seconds(columns, named.duration, reading)
    for row in np.flatnonzero((ends < starts) | (np.isnan(starts) != np.isnan(ends)))[:1]:
        cells = " and ".join(f"{name} {columns[name][row] or '(empty)'}" for name in named if name)
        raise SparringError(f"a row with {cells} is no span; mend it, or name the columns with --span-columns")
    # Raven counts from the first of several files, and gives the place in each apart.
    if within := next((name for name in columns if latin_words(name)[:2] == ["file", "offset"]), None):
        offsets = _seconds(columns, within, reading)
        starts, ends = offsets, offsets + ends - starts
    times = pd.DataFrame({"start": starts, "end": ends})
    clock_cells = [cell.count(":") for cell in columns[named.start] if cell]
    times.attrs = {"steps": bool(STEP_WORDS & set(latin_words(named.start))), "colons": max(clock_cells, default=0)}
    return times


def _seconds(columns: dict[str, list[str]], name: str, reading: Reading) -> np.ndarray:
    cells = columns[name]
    unit = next((UNITS[word] for word in latin_words(name) if word in UNITS), 1)
    if all(is_time(cell) for cell in cells if cell) and any(":" in cell or "s" in cell for cell in cells):
        return unit * np.array([clock_seconds(cell) if cell else np.nan for cell in cells])
    for read in (numbers_of, epoch_seconds):
        if (seconds := read(cells, reading)) is not None:
            return seconds * (unit if read is numbers_of else 1)
    odd = some(cell for cell in cells if cell and not is_time(cell))
    raise SparringError(f"its column {name} holds {odd}, which are not seconds, h:mm:ss or dates")


def clock_seconds(cell: str) -> float:
    parts = cell.rstrip("s ").replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def cut_from_longer(spans: pd.DataFrame, extents: pd.DataFrame) -> bool:
    """Whether each row says where its whole clip lay in a longer source, and so labels all of it."""
    lengths = (extents["end"] - extents["start"]).reindex(spans["file"]).to_numpy()
    alike = np.abs(spans["end"] - spans["start"] - lengths) <= np.maximum(0.05 * lengths, 0.05)
    return not spans.duplicated(["file", "label"]).any() and alike.mean() >= 0.9


def placed(spans: pd.DataFrame, extents: pd.DataFrame, attrs: dict[str, int]) -> pd.DataFrame:
    """The spans on their recordings' clocks, with `inside` for those that touch theirs.

    `extents` has `start` and `end` by file. Times may be that clock's own, count from the start, be a finer count
    since 1970, a spreadsheet's days, or times of day: the reading wins that puts most inside.
    """
    first, last = (extents[side].reindex(spans["file"]).to_numpy() for side in ("start", "end"))
    times = spans[["start", "end"]].to_numpy().T
    if attrs["steps"]:
        if "rate" not in extents or extents["rate"].isna().any():
            raise SparringError("its spans count samples, and the rate is not known; give them in seconds")
        readings = [first + times / extents["rate"].reindex(spans["file"]).to_numpy()]
    else:
        readings = [times, first + times]
        if np.median(first) > SMALLEST_EPOCH:
            readings += [times / 10**power for power in (3, 6, 9) if np.median(times) / 10**power > SMALLEST_EPOCH]
            readings.append(((times - SPREADSHEET_1970) * DAY).round(3))
        if attrs["colons"] in (1, 2) and first.any():
            of_day = times * (60 if attrs["colons"] == 1 else 1) + first // DAY * DAY
            readings.insert(1, of_day + DAY * (of_day[1] < first))
    insides = [(starts <= last) & (ends >= first) for starts, ends in readings]
    best = int(np.argmax([inside.sum() for inside in insides]))
    return spans.assign(start=readings[best][0], end=readings[best][1], inside=insides[best])
