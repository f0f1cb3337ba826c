"""Which columns are a recording's clock, and the seconds that it shows."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from sparring.data import dates
from sparring.data.column_names import column_called, find_column, listed, usual_column, words
from sparring.data.notes import Notes
from sparring.data.numbers import Numbers, is_text
from sparring.data.sensors.names import TIME_UNITS, TIME_WORDS, hints_at_time, is_only_time, time_unit
from sparring.data.tables import Columns
from sparring.data.values import Unclear
from sparring.errors import SparringError
from sparring.settings import DateOrder, Reading, TimeUnit

NO_COLUMN = "none"
EPOCH_SECONDS = (0.9e9, 4.2e9)  # the years 1998 to 2103
_MAY_BE_DATED = re.compile(r"(?![-+]?\d*\.?\d*$|\D*$).{4,80}|\d{14}(\.\d+)?")
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_UNITS: dict[TimeUnit, float] = {name: TIME_UNITS[name] for name in get_args(TimeUnit)}
_SMALL_UNITS: tuple[TimeUnit, ...] = ("s", "ms", "us", "ns")


@dataclass
class Clock:
    """Seconds count from `origin`, since a float of seconds since 1970 is too coarse for fast sensors."""

    columns: list[str]
    numbers: Numbers
    written: bool = False
    """Whether the columns hold dates or times of day rather than a count."""
    order: DateOrder = "day-first"
    unit: TimeUnit = "us"
    origin: float = 0.0
    zone: str | None = None
    """If `origin` counts from 1970: "UTC", or "" for a clock that names no zone."""
    first: float = 0.0
    written_dates: set[str] = field(default_factory=set)
    """The dates seen so far that could be written either way."""
    _latest: float = 0.0

    def ticks(self, block: Columns) -> dates.Stamps:
        """In the clock's own unit."""
        if not self.written:
            return dates.Stamps(self.numbers.of(self.columns[0], block[self.columns[0]]))
        if len(self.columns) > 2:
            parts = {
                unit: self.numbers.of(name, block[name]) for unit, name in zip(_CALENDAR, self.columns, strict=False)
            }
            times = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
            return dates.read_stamps(pa.chunked_array([pa.array(times)]), self.order)
        first, *others = (dates.read_stamps(block[name], self.order) for name in self.columns)
        self.written_dates.update(first.dates)
        return first._replace(micros=sum((other.micros for other in others), first.micros))

    def seconds(self, block: Columns) -> np.ndarray:
        """Blocks come in order. NaN is no time."""
        stamps = self.ticks(block)
        seconds = (stamps.micros - self.first) * _UNITS[self.unit]
        known = np.isfinite(seconds)
        if self.written and (odd := block[self.columns[-1]].filter(~known).drop_null()).length() > len(known) / 100 + 2:
            raise SparringError(f"column {self.columns[-1]} holds values that are not times, such as {odd[0]}")
        if stamps.cycle and known.any():  # past midnight
            steps = np.diff(seconds[known], prepend=self._latest)
            seconds[known] -= stamps.cycle * np.cumsum(
                np.where(steps < -0.9 * stamps.cycle, np.round(steps / stamps.cycle), 0)
            )
            self._latest = seconds[known][-1]
        return seconds.round(3) if self.unit == "days" else seconds


@dataclass(frozen=True)
class Hints:
    """What is known beside the values."""

    reading: Reading
    remembered: Reading
    units: dict[str, str]
    rates: tuple[float, ...]
    """Rates that the data is likely to have: the one stated, and the model's."""
    order: DateOrder | None
    """For dates that do not show theirs."""
    others: tuple[str, ...]
    """Columns that are known to be no clock."""


class _Running(NamedTuple):
    clock: Clock
    ticks: np.ndarray

    def restarts(self) -> int:
        steps = np.diff(self.ticks)
        return int(min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))


def find_clock(sample: Columns, numbers: Numbers, hints: Hints, notes: Notes) -> tuple[Clock | None, set[str]]:
    """The finest clock, and all columns that tell the time."""
    others = {column_called(sample, name) for name in hints.others}
    clocks = _candidates({name: cells for name, cells in sample.items() if name not in others}, numbers, hints)
    taken = {name for clock in clocks for name in clock.columns}
    if chosen := _chosen(sample, hints):
        written = len(chosen) > 1 or chosen[0] not in numbers.names or any(_parts_in(chosen[0], sample[chosen[0]]))
        clocks, taken = [Clock(chosen, numbers, written)], taken | set(chosen)
    if (hints.reading.time_column or hints.remembered.time_column) == NO_COLUMN:
        return None, taken
    if not (running := [each for clock in clocks if (each := _started(clock, sample, hints))]):
        if chosen and hints.reading.time_column:
            raise SparringError(f"--time-column {chosen[0]}: its values are not times, or never change")
        if unread := [name for name in sample if is_only_time(name) and name not in {*others, *taken, *numbers.names}]:
            raise Unclear(
                f"column {unread[0]} holds {sample[unread[0]].drop_null()[:1].to_pylist()}, which cannot be read as "
                "time. Save it as 2024-01-31 12:00:00, or give --time-column none and --rate"
            )
        if taken:
            notes.note("Time columns that never change are ignored", *sorted(taken))
        return None, taken
    # A column of milliseconds beside the time of day is finer, but starts again each second.
    steadiest = min(each.restarts() for each in running)
    best, ticks = max(
        (each for each in running if each.restarts() <= steadiest + 2 or each.restarts() < len(each.ticks) / 5000),
        key=lambda each: (round(float(np.mean(np.diff(each.ticks) != 0)), 1), _is_dated(each.clock)),
    )
    if not best.written and not _set_unit(best, ticks, hints, notes):
        return None, taken
    if not (chosen or best.written or hints_at_time(best.columns[0]) or best.zone):
        notes.note("Taken as time, since it runs like a clock (--time-column overrules that)", best.columns[0])
    dated = next((each for each in running if _is_dated(each.clock)), None)
    if best.zone is None and dated and (dated.clock.written or _set_unit(*dated, hints, notes)):
        date = dated.clock
        best = replace(best, origin=date.origin, zone=date.zone, written_dates=date.written_dates, order=date.order)
    return best, taken


def _started(clock: Clock, sample: Columns, hints: Hints) -> _Running | None:
    """With its first tick and its order of dates set, if it moves at all."""
    stamps = clock.ticks(sample)
    if clock.written_dates:
        clock.order = hints.reading.date_order or dates.order_shown(clock.written_dates) or hints.order or "day-first"
        stamps = stamps if clock.order == "day-first" else clock.ticks(sample)
    ticks = stamps.micros[np.isfinite(stamps.micros)]
    if len(ticks) < 2 or ticks.min() == ticks.max():
        return None
    clock.first, clock.origin = ticks[0], ticks[0] / dates.MICRO
    if clock.written and not stamps.cycle and abs(ticks[0]) > dates.DAY * dates.MICRO:
        clock.zone = "UTC" if stamps.zoned else ""
    return _Running(clock, ticks)


def _chosen(sample: Columns, hints: Hints) -> list[str]:
    asked, remembered = hints.reading.time_column, hints.remembered.time_column
    if asked:
        return [] if asked == NO_COLUMN else [find_column(sample, name) for name in listed(sample, asked)]
    found = [column_called(sample, name) for name in listed(sample, remembered or ())]
    return [name for name in found if name and sample[name].null_count < len(sample[name])] if all(found) else []


def _is_dated(clock: Clock) -> bool:
    return clock.zone is not None if clock.written else _epoch_unit(clock.first) is not None


def _candidates(sample: Columns, numbers: Numbers, hints: Hints) -> list[Clock]:
    parts = {name: _parts_in(name, cells) for name, cells in sample.items()}
    days = [name for name in sample if parts[name] == (True, False)]
    clocks = [Clock([*days[: not parts[name][0]], name], numbers, True) for name in sample if any(parts[name])]
    calendar = [usual_column(numbers.names, [unit]) for unit in _CALENDAR]
    if all(calendar[:3]):
        clocks.append(Clock([name for name in calendar[: [*calendar, None].index(None)] if name], numbers, True))
    counts = [name for name in numbers.names if name in sample and not any(parts[name])]
    leading = not clocks and not any(map(hints_at_time, counts))
    for position, name in enumerate(counts):
        first = leading and (position == 0 or (position < 3 and name.isdigit()))
        if hints_at_time(name) or first or _is_large(sample[name]):
            values = numbers.of(name, sample[name])
            if _runs_like_a_clock(name, values[np.isfinite(values)], first, hints):
                clocks.append(Clock([name], numbers))
    return clocks


def _parts_in(name: str, cells: pa.ChunkedArray) -> tuple[bool, bool]:
    """Whether a column holds dates, and whether times of day."""
    if not is_text(cells):
        kind = cells.type
        return pa.types.is_date(kind) or pa.types.is_timestamp(kind), pa.types.is_temporal(
            kind
        ) and not pa.types.is_date(kind)
    known = cells.drop_null() if cells.null_count else cells
    some = [known[row].as_py().strip() for row in range(0, len(known), len(known) // 4 + 1)]
    if len(some) > 2 and hints_at_time(name) and all(dates.COMPACT_DATE.fullmatch(cell) for cell in some):
        return True, False
    found = [dates.parts_in(cell) for cell in some if _MAY_BE_DATED.fullmatch(cell)]
    mostly = 2 * sum(map(any, found)) > len(some)
    return mostly and any(date for date, _ in found), mostly and any(time for _, time in found)


def _is_large(cells: pa.ChunkedArray) -> bool:
    first = str(next(iter(cells[:64].drop_null()), "")).strip()
    return first[:9].isdigit() and len(first) >= 9


def _runs_like_a_clock(name: str, values: np.ndarray, comes_first: bool, hints: Hints) -> bool:
    steps = np.diff(values)
    moves = steps[steps != 0]
    if not len(moves):
        return is_only_time(name) or (hints_at_time(name) and len(values) > 0 and values[0] > 1e8)
    one_way = max(np.mean(moves > 0), np.mean(moves < 0))
    if is_only_time(name):
        if (
            one_way > 0.75
            or _epoch_unit(values[0])
            or _is_steady(np.diff(np.unique(values)))
            or hints.reading.group_column
        ):
            return True
        if not hints.reading.time_column:
            raise Unclear(
                f"column {name} does not run like a clock. Give --time-column {name} if it is one, "
                "or else --time-column none"
            )
        return False
    rising = np.mean(moves > 0) >= 0.98
    if hints_at_time(name):
        coarse = (TIME_WORDS.intersection(words(name)) or _epoch_unit(values[0])) and _is_steady(np.abs(moves))
        return bool(one_way >= 0.98 and (coarse or (len(moves) > len(steps) / 2 and (rising or _is_steady(-moves)))))
    if np.mean(moves == 1) > 0.9 and not _epoch_unit(values[0]):
        return False  # a row counter
    stamps = _epoch_unit(values[0]) and (values[0] > 1e11 or np.median(moves) <= 1)
    steady = len(moves) > 0.9 * len(steps) and _is_steady(moves) and (comes_first or values[0] >= 1e8)
    return bool(rising and (stamps or steady))


def _is_steady(steps: np.ndarray) -> bool:
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.3) > 0.8)


def _epoch_unit(value: float) -> TimeUnit | None:
    return next((unit for unit in _SMALL_UNITS if EPOCH_SECONDS[0] < value * _UNITS[unit] < EPOCH_SECONDS[1]), None)


def _set_unit(clock: Clock, ticks: np.ndarray, hints: Hints, notes: Notes) -> bool:
    """False if the column only counts rows, whose rate is known."""
    name, first = clock.columns[0], clock.first
    steps = np.diff(np.unique(ticks))
    step = float(np.median(steps))
    stated = time_unit(name) or time_unit(hints.units.get(name, ""))
    unit = hints.reading.time_unit or next((unit for unit, seconds in _UNITS.items() if seconds == stated), None)
    epoch = _epoch_unit(first)
    # A counter of nanoseconds since boot passes through the epoch's range too, but with absurd steps.
    if unit is None and epoch and (step * _UNITS[epoch] <= 900 or round(step * _UNITS[epoch]) % 1800 == 0):
        unit = epoch
    per_row = step * len(steps) / (len(ticks) - 1) if len(steps) < 0.6 * len(ticks) else step
    fitting = (u for rate in hints.rates for u in _SMALL_UNITS if abs(per_row * _UNITS[u] * rate - 1) < 0.1)
    unit = unit or next(fitting, None)
    was_untimed = hints.remembered.kind and not hints.remembered.time_column
    if unit is None and per_row == 1 and (hints.reading.rate or was_untimed):
        notes.note("Taken as a count of rows (--time-unit reads it as time)", name)
        return False
    if unit is None:
        likely = _likely_units(name, first, steps)
        if (before := hints.remembered.time_unit) and any(
            0.05 < per_row * _UNITS[before] * r < 20 for r in hints.rates
        ):
            unit = before
        if unit is None and len(likely) > 1:
            flags = ", or ".join(f"--time-unit {each} for {1 / (per_row * _UNITS[each]):.4g} Hz" for each in likely)
            raise Unclear(f"column {name} steps by {step:g}, but names no unit. Give {flags}; or --time-column none")
        unit = unit or likely[0]
        if unit != "s":
            notes.note(f"Time without a unit is taken as {unit} (--time-unit sets it)", name)
    clock.unit, clock.origin, clock.zone = unit, first * _UNITS[unit], "UTC" if unit == epoch else None
    if unit == "days" and first > dates.SPREADSHEET_1970:
        clock.origin, clock.zone = round((first - dates.SPREADSHEET_1970) * dates.DAY, 3), ""
    return True


def _likely_units(name: str, first: float, steps: np.ndarray) -> list[TimeUnit]:
    """Those in which a logger would write steps like these."""
    step = float(np.median(steps))
    if 30_000 < first < 60_000:  # the dates of a spreadsheet, unless seconds are as round
        seconds = float(np.mean(steps[steps < 1.5 * step])) * dates.DAY
        rounded = np.isclose(seconds, (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600), rtol=0.005).any()
        if seconds < 0.8 or (rounded and seconds < 100) or (step == 1 and "date" in name.lower()):
            return ["days"]
        if rounded:
            return ["days", "s"]
    exact = step == round(step) and np.mean(steps == step) > 0.8
    if step < 2 and not exact:
        return ["s"]
    if exact and step % 60 == 0 and dates.DAY % step == 0:
        return ["s"]
    slow = [
        unit for unit in _SMALL_UNITS[:2] if exact and step * _UNITS[unit] in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)
    ]
    fast = next(unit for unit in _SMALL_UNITS[1:] if step * _UNITS[unit] < (1 if exact else 2) or unit == "ns")
    return ["ms"] if exact and step % 60_000 == 0 and step <= 3_600_000 else [*slow[:1], fast]
