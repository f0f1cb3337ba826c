"""A stream's rows as unbroken parts whose times rise. Long streams are worked through in chunks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sparring.data.cache import release_pages, scratch_file
from sparring.data.notes import Notes
from sparring.data.sensors.logs import GROUP
from sparring.data.sensors.streams import Stream
from sparring.data.sensors.timing import (
    LONGEST_STEP,
    MEASURED_ROWS,
    Pace,
    evenly,
    rising_rows,
    runs,
    setbacks,
    time_order,
)

NO_GROUP = -1
CHUNK_ROWS = 1 << 19
Rows = range | np.ndarray


@dataclass(frozen=True)
class Part:
    stream: Stream
    columns: list[int]
    rows: Rows
    stamps: np.ndarray | None
    """One for each of the rows. None if they are evenly spaced."""
    shift: float
    """From the stamps to the recording's clock."""
    period: float
    group: int
    setbacks: tuple[tuple[float, float], ...] = ()
    """The stamps keep rising where the log's clock was put back. These say where, and by how much."""

    def __len__(self) -> int:
        return len(self.rows)

    def times(self, among: slice | np.ndarray) -> np.ndarray:
        if self.stamps is not None:
            return self.stamps[among] + self.shift
        return (np.arange(*among.indices(len(self))) if isinstance(among, slice) else among) * self.period + self.shift

    def values(self, among: slice) -> np.ndarray:
        values = self.stream.values[_index(self.rows[among])]
        return values if self.columns == list(range(values.shape[1])) else values[:, self.columns]

    def between(self, start: float, end: float) -> slice:
        """The rows in this span, and one more on each side."""
        ends = np.array([start, end]) - self.shift
        first, last = np.ceil(ends / self.period) if self.stamps is None else np.searchsorted(self.stamps, ends)
        return slice(int(np.clip(first - 1, 0, len(self) - 1)), int(np.clip(last + 1, 1, len(self))))

    @property
    def span(self) -> tuple[float, float]:
        start, end = self.times(np.array([0, len(self) - 1])).tolist()
        return start, end

    def cut(self, among: slice) -> Part:
        if self.stamps is None:
            return replace(self, rows=self.rows[among], shift=self.shift + among.start * self.period)
        return replace(self, rows=self.rows[among], stamps=self.stamps[among])

    def chunks(self) -> Iterator[slice]:
        """Neighbours share a row, so that every step between rows lies in one."""
        for first in range(0, max(len(self) - 1, 1), CHUNK_ROWS):
            yield slice(first, first + CHUNK_ROWS + 1)
            self.release()

    def release(self) -> None:
        if len(self) > CHUNK_ROWS:
            release_pages(self.stream.values)
            release_pages(self.stream.seconds)


def _index(rows: Rows) -> slice | np.ndarray:
    return slice(rows.start, rows.stop) if isinstance(rows, range) else rows


def _as_array(rows: Rows) -> np.ndarray:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows


def parts_of(stream: Stream, columns: list[int], pace: Pace, shift: float, rate: float, notes: Notes) -> list[Part]:
    parts = []
    for group, rows in _by_group(stream):
        stamps = None if stream.seconds is None else stream.seconds[_index(rows)]
        if stamps is not None and (order := time_order(stamps[:MEASURED_ROWS])) != "forward":
            turned = np.argsort(stamps, kind="stable") if order == "shuffled" else slice(None, None, -1)
            rows, stamps = _as_array(rows)[turned], stamps[turned]
        start = shift + (rows.start * pace.period if stamps is None and isinstance(rows, range) else 0)
        whole = Part(stream, columns, rows, stamps, start, pace.period, group)
        if pace.pause or (breaks := _breaks(whole, notes)) is None:
            whole = _mended(whole, pace, rate, notes)
            breaks = _breaks(whole, notes, mended=True) if len(whole) else None
        if breaks:
            notes.note("Split at long gaps or jumps in time", f"{stream.file} ({len(breaks) + 1} parts)")
        parts += [] if breaks is None else [whole.cut(slice(*ends)) for ends in pairwise([0, *breaks, len(whole)])]
    return parts


def _by_group(stream: Stream) -> list[tuple[int, Rows]]:
    if GROUP not in stream.marks:
        return [(NO_GROUP, range(len(stream)))]
    starts, values = stream.marks[GROUP]
    # A sheet often names the group only in its first row.
    known = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    groups = np.nan_to_num(values[known], nan=NO_GROUP).astype(int)
    changes = np.flatnonzero(np.diff(groups, prepend=NO_GROUP - 1))
    groups, edges = groups[changes], np.append(starts[changes], len(stream))
    if len(groups) <= max(len(stream) / 64, len(np.unique(groups))):
        return [(int(group), range(*ends)) for group, ends in zip(groups, pairwise(edges.tolist()), strict=True)]
    each = np.repeat(groups, np.diff(edges))  # they take turns
    rows = np.argsort(each, kind="stable")
    return [(int(each[rows[run.start]]), rows[run]) for run in runs(np.diff(each[rows]) != 0)]


def _measured(values: np.ndarray) -> np.ndarray | bool:
    return not np.isnan(values[:, 0]).any() or ~np.isnan(values).all(axis=1)


def _breaks(part: Part, notes: Notes, mended: bool = False) -> list[int] | None:
    """The rows that follow a long gap or a restart. None if the rows need mending first."""
    longest, breaks, gaps = LONGEST_STEP * part.period, [], 0
    for chunk in part.chunks():
        if not (mended or np.all(_measured(part.values(chunk)))):
            return None
        if part.stamps is None:
            continue
        steps = np.diff(part.stamps[chunk])
        odd = np.flatnonzero(~((steps > 0) & (steps <= 1.75 * part.period)))
        if not (mended or (steps[odd] > 0).all()) or np.isnan(part.stamps[chunk.start]):
            return None
        ends = (steps[odd] > longest) | (steps[odd] <= 0)
        breaks += (odd[ends] + chunk.start + 1).tolist()
        gaps += int((~ends).sum())
    if gaps:
        notes.note("Filled short gaps by interpolation", f"{part.stream.file} ({gaps})")
    return breaks


def _mended(part: Part, pace: Pace, rate: float, notes: Notes) -> Part:
    """Without the rows that have no time or no values, and with an even clock in the place of bursts."""
    file, count, put_back, jumps = part.stream.file, 0, 0.0, []
    all_rows, all_times = _spool(len(part), np.int64), _spool(len(part), np.float64)
    for first in range(0, len(part), CHUNK_ROWS):
        chunk = slice(first, first + CHUNK_ROWS)
        times, values = part.times(chunk) + put_back, part.values(chunk)
        kept = np.flatnonzero(np.isfinite(times) & _measured(values))
        if not len(kept):
            continue
        times = times[kept]
        local = part.stream.origin - part.shift - put_back if part.stream.zone == "" else None
        for row in setbacks(times, max(pace), local).tolist():
            earlier = np.abs(times[:row] - times[row]).argmin()
            if not np.array_equal(values[kept[earlier]], values[kept[row]], equal_nan=True):  # not a copy of old rows
                jump = times[row - 1] + max(pace) - times[row]
                times[row:], put_back = times[row:] + jump, put_back + jump
                jumps.append((float(times[row]), float(jump)))
                notes.note("The clock is put back, as in autumn; the rows are kept in their order", file)
        if pace.pause:
            times = evenly(times, pace, rate)
            notes.note("Rows are stamped in bursts, and are taken as evenly sampled", file)
        if count and 0 <= (overlap := all_times[count - 1] + pace.period - times[0]) <= max(pace) * 2 and pace.pause:
            times += overlap  # each chunk has a fit of its own
        order = rising_rows(times, pace.period)
        if len(order) < len(times):
            notes.note(
                "Left out rows that repeat an earlier time, or have a wild one", f"{file} ({len(times) - len(order)})"
            )
        part.release()
        place = slice(count, count := count + len(order))
        all_rows[place], all_times[place] = _as_array(part.rows[chunk])[kept[order]], times[order]
    return replace(part, rows=all_rows[:count], stamps=all_times[:count], shift=0.0, setbacks=tuple(jumps))


def _spool(length: int, dtype: type) -> np.ndarray:
    if length <= CHUNK_ROWS:
        return np.empty(length, dtype)
    with scratch_file() as file:
        return np.memmap(file, dtype, "w+", shape=length)
