"""Cutting a live recording into the windows that its file would give, in constant memory."""

import math
from typing import NamedTuple

import numpy as np

from sparring.data.sensors import units
from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.resampling import Grid, refuse_if_too_slow, step_count
from sparring.data.sensors.timing import LONGEST_STEP, pace_of, runs
from sparring.data.sensors.windowing import cut_windows, hop_of, is_padded, place_windows
from sparring.data.spec import InputSpec
from sparring.data.values import Unclear, as_float32
from sparring.errors import SparringError

_FEWEST_FOR_A_PACE, _MOST_FOR_A_PACE = 32, 2048


class Windows(NamedTuple):
    values: np.ndarray
    """(n, channels, time) of float32. Missing values are NaN only for the paper preset, whose mean comes later."""
    start: np.ndarray
    end: np.ndarray


class Cutter:
    """`push` rows as they come, and `close` at the end. How the rows are chunked changes nothing.

    `rate` is that of rows without times, if not the model's. With `scale`, or without `guarded`, values far
    outside the model's range are not refused.
    """

    def __init__(
        self, spec: InputSpec, rate: float | None = None, scale: tuple[str, ...] | None = None, guarded: bool = True
    ) -> None:
        self._spec, self._stated, self._unchecked = spec, rate, guarded and not scale
        self._rate = spec.rate or rate or 1.0
        self._factors = units.factors(scale or spec.reading.scale or (), spec)
        self._blank = [name in (spec.reading.ignore_columns or ()) for name in units.channel_names(spec)]
        self._grid: Grid | None = None
        self._first_stamp: float | None = None
        """Set once stamps have proved to come in bursts, and rows are counted instead."""
        self._rows = self._longest = 0
        self._early = np.empty(0), np.empty((0, spec.shape[0]), np.float32)
        self._stretch: _Stretch | None = None
        self._held: list[np.ndarray] = []
        self._needed = 0
        self._none = Windows(np.empty((0, spec.shape[0], window_of(spec)), np.float32), np.empty(0), np.empty(0))

    def push(self, values: np.ndarray, seconds: np.ndarray | None = None) -> Windows:
        """`values` is (rows, channels), in the order of the model's channels."""
        values, channels = np.array(values), self._spec.shape[0]
        if values.ndim != 2 or values.shape[1] != channels or (seconds is not None and len(seconds) != len(values)):
            raise SparringError(
                f"A chunk is (rows, {channels} channels), with one time a row if any; not {values.shape}."
            )
        self._held.append(values)
        self._needed -= len(values)
        if seconds is None and self._needed > 0:
            return self._none
        values = self._taken()
        if self._grid is None and seconds is None:
            self._start(1 / (self._stated or self._rate))
        elif self._grid is None:
            self._early = (
                np.append(self._early[0], np.asarray(seconds, float)),
                np.concatenate([self._early[1], values]),
            )
            if not self._find_pace(closing=False):
                return self._joined([])
            seconds, values = self._early
        found = self._add(values, seconds)
        # Rows without times cannot end a stretch, so they can wait until they may complete a window.
        self._needed = self._stretch.rows_needed() if seconds is None and self._stretch else 0
        return self._joined(found)

    def _taken(self) -> np.ndarray:
        values, self._held = as_float32(np.concatenate(self._held)), []
        if any(self._blank):
            values[:, self._blank] = np.nan
        return values

    def close(self) -> Windows:
        if self._held:
            return self._joined(self._add(self._taken(), None) + self._end_stretch())
        found = (
            self._add(self._early[1], self._early[0]) if self._grid is None and self._find_pace(closing=True) else []
        )
        return self._joined(found + self._end_stretch())

    def _start(self, period: float) -> None:
        refuse_if_too_slow(period, self._rate)
        self._grid = Grid(self._rate, period, self._spec.paces or (0.0,) * self._spec.shape[0])

    def _find_pace(self, closing: bool) -> bool:
        """From a fixed number of first rows: a few if they are even, and else as many as it takes."""
        seconds, count = self._early[0], _FEWEST_FOR_A_PACE
        if len(seconds) > 1 and not (self._spec.rate or self._stated):
            raise Unclear("The model's training data had no rate. Give the rate at which it was recorded, with --rate.")
        while len(seconds) >= count or (closing and len(seconds) > 1):
            pace, steps = pace_of(seconds[:count]), np.diff(seconds[:count])
            even = np.mean(np.abs(steps / pace.period - 1) < 0.5) > 0.8
            if (
                even
                or count >= _MOST_FOR_A_PACE
                or count > len(seconds)
                or (pace.pause and count * pace.period > 8 * pace.pause)
            ):
                expected = 1 / (self._stated or self._rate)
                self._start(expected if abs(pace.period / expected - 1) < 0.05 else pace.period)
                self._first_stamp = float(seconds[0]) if pace.pause else None
                return True
            count *= 2
        return False

    def _add(self, values: np.ndarray, seconds: np.ndarray | None) -> list[Windows]:
        assert self._grid
        if seconds is None and self._stretch and self._stretch.takes_as_steps(values, self._rows * self._grid.period):
            self._rows += len(values)
            return self._stretch.add_steps(values, (self._rows - 1) * self._grid.period)
        if seconds is None or self._first_stamp is not None:
            seconds = (self._first_stamp or 0) + np.arange(self._rows, self._rows + len(values)) * self._grid.period
        self._rows += len(values)
        usable = np.isfinite(seconds) & ~np.isnan(values).all(axis=1)
        seconds, values, found = np.asarray(seconds, float)[usable], values[usable], []
        if not len(seconds):
            return []
        jumps = np.abs(np.diff(seconds, prepend=self._stretch.latest if self._stretch else np.inf))
        breaks = jumps > LONGEST_STEP * self._grid.period
        for run in runs(breaks[1:]):
            if self._stretch is None or breaks[run.start]:
                found += self._end_stretch()
                self._stretch = _Stretch(self._spec, self._grid, float(seconds[run.start]), self._blank)
            found += self._stretch.add(seconds[run], values[run])
        return found

    def _end_stretch(self) -> list[Windows]:
        stretch, self._stretch = self._stretch, None
        if stretch is None:
            return []
        self._longest = max(self._longest, stretch.length)
        return [stretch.finish(stretch.length == self._longest)]

    def _joined(self, found: list[Windows]) -> Windows:
        if not (found := [windows for windows in found if len(windows.start)]):
            return self._none
        values, start, end = found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        values = np.multiply(values, self._factors[:, None], order="C")
        if self._unchecked and len(values):
            units.refuse_other_units(values[:1], self._spec)
            self._unchecked = False
        if not self._spec.paper and np.isnan(values.sum()):
            np.copyto(values, np.array(self._spec.mean, np.float32)[:, None], where=np.isnan(values))
        return Windows(values, start.round(6), end.round(6))


class _Stretch:
    """Rows without a long gap. It holds only those, and the steps, that windows still need."""

    def __init__(self, spec: InputSpec, grid: Grid, start: float, blank: list[bool]) -> None:
        self._spec, self._grid, self._start, self._used = spec, grid, start, ~np.array(blank)
        self.latest = self._newest = start
        self._positions, self._values = np.empty(0), np.empty((0, spec.shape[0]), np.float32)
        self._steps, self._made, self._next = self._values, 0, 0

    @property
    def length(self) -> int:
        return step_count(self._newest - self._start, self._grid.rate)

    def add(self, seconds: np.ndarray, values: np.ndarray) -> list[Windows]:
        before = np.maximum.accumulate(np.append(self._newest if len(self._positions) else -np.inf, seconds))
        later = seconds > before[:-1]
        self.latest, self._newest = float(seconds[-1]), float(before[-1])
        self._positions = np.append(self._positions, self._grid.positions(seconds[later] - self._start))
        self._values = np.concatenate([self._values, values[later]])
        if self.length < self._next + window_of(self._spec):
            return []
        self._make(self._settled())
        return self._whole_windows()

    def takes_as_steps(self, values: np.ndarray, first_time: float) -> bool:
        """Whether these rows are just the next steps, as those of most streams are."""
        follows = abs((first_time - self._start) * self._grid.rate - self._made) < 0.01 and self._made == self.length
        return follows and self._grid.period == 1 / self._grid.rate and len(values) > 0 and not np.isnan(values.sum())

    def add_steps(self, values: np.ndarray, last_time: float) -> list[Windows]:
        self._steps, self._made = np.concatenate([self._steps, values]), self._made + len(values)
        self._positions, self._values = np.array([self._made - 1.0]), values[-1:]
        self.latest = self._newest = last_time
        return self._whole_windows()

    def _whole_windows(self) -> list[Windows]:
        window, hop = window_of(self._spec), hop_of(self._spec)
        offsets = np.arange(self._next, self._made - window + 1, hop)
        self._next += len(offsets) * hop
        windows = self._windows(offsets)
        self._steps = self._steps[-window:]
        return [windows]

    def rows_needed(self) -> int:
        """At least, before the next window."""
        return math.ceil(
            (self._next + window_of(self._spec) - 1 - self._positions[-1] - 0.01)
            / (self._grid.rate * self._grid.period)
        )

    def finish(self, is_longest: bool) -> Windows:
        self._make(self.length)
        lengths = np.array([self.length])
        # The windows that were given out are left off the front, so that the work does not grow with the stream.
        done = max(self._next - hop_of(self._spec), 0)
        padded = is_padded(lengths, np.array([is_longest]), self._spec)
        return self._windows(done + place_windows(lengths - done, padded, self._spec)[1][bool(self._next) :])

    def _settled(self) -> int:
        """How many steps no later row can change."""
        newest, reach = self._positions[-1], self._grid.reach
        known = ~np.isnan(self._values)
        if known[-1].all():
            return math.floor(newest - reach - bool(reach)) + 1
        last = np.where(known.any(axis=0), self._positions[len(known) - 1 - known[::-1].argmax(axis=0)], -1)
        upto = np.where(newest - last > self._grid.longest_gaps, newest - 2 * reach - 2, last - reach - bool(reach))
        return int(np.floor(upto[self._used].min())) + 1

    def _make(self, count: int) -> None:
        if count > self._made:
            steps = self._grid.steps(self._positions, self._values, range(self._made, count), self.length - 1)
            self._steps, self._made = np.concatenate([self._steps, steps]), count
            first = max(int(np.searchsorted(self._positions, count - self._grid.margin)) - 1, 0)
            self._positions, self._values = self._positions[first:], self._values[first:]

    def _windows(self, offsets: np.ndarray) -> Windows:
        window, first = window_of(self._spec), self._made - len(self._steps)
        ends = np.minimum(offsets + window, self._made)
        values = cut_windows(self._steps, offsets - first, ends - 1 - first, window)
        return Windows(values, self._start + offsets / self._grid.rate, self._start + ends / self._grid.rate)
