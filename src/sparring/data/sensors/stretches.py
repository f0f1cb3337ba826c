"""A recording's streams, merged into stretches of evenly spaced steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparring.data.notes import Notes
from sparring.data.sensors.parts import NO_GROUP, Part, parts_of
from sparring.data.sensors.recordings import Source, is_slow
from sparring.data.sensors.resampling import Grid, refuse_if_too_slow, step_count
from sparring.data.sensors.streams import Stream
from sparring.data.sensors.timing import MEASURED_ROWS, Pace
from sparring.data.values import MUCH_LOST
from sparring.errors import SparringError

_CHUNK_VALUES = 1 << 18


@dataclass(frozen=True)
class Stretch:
    parts: list[Part]
    """One of each stream. Their times count from the stretch's first step."""
    sources: list[Source | None]
    """For each channel. One without a source stays empty."""
    start: float
    length: int
    rate: float

    @property
    def group(self) -> int:
        return max(part.group for part in self.parts)

    @property
    def setbacks(self) -> list[tuple[float, float]]:
        """When, from its first step, the log's clock was put back, and by how much."""
        return [(stamp + self.parts[0].shift, jump) for stamp, jump in self.parts[0].setbacks]

    def paces(self) -> np.ndarray:
        """For each channel, the seconds between its values, or 0 if every row of the fastest stream has one."""
        paces = np.zeros(len(self.sources))
        for part in self.parts:
            times, missing = part.times(slice(MEASURED_ROWS)), np.isnan(part.values(slice(MEASURED_ROWS)))
            for own in (
                np.flatnonzero(missing.any(axis=0) & (len(times) - missing.sum(axis=0) > 2)) if missing.any() else ()
            ):
                measured = times[~missing[:, own]]
                pace = np.median(np.diff(measured))
                paces[self._channels(part)[own]] = pace if pace > 1.5 * part.period else 0
        return paces

    def _channels(self, part: Part) -> list[int]:
        return [channel for channel, source in enumerate(self.sources) if source and source[0] is part.stream]

    def steps(self, paces: np.ndarray, whole: bool, notes: Notes) -> Iterator[np.ndarray]:
        """Chunks of (steps, channels), with NaN where a channel has a long gap.

        Models from before `InputSpec.whole` take rows as steps only if all of them lie on steps.
        """
        grids = [
            Grid(self.rate, part.period, tuple(paces[self._channels(part)]), whole or self._is_even(part))
            for part in self.parts
        ]
        size = max(_CHUNK_VALUES // (max(grid.factor for grid in grids) * max(len(self.sources), 4)), 1024)
        for first in range(0, self.length, size):
            wanted = range(first, min(first + size, self.length))
            made = [self._on_grid(part, grid, wanted, notes) for part, grid in zip(self.parts, grids, strict=True)]
            if made[0].shape[1] == len(self.sources):
                yield made[0]
                continue
            steps = np.full((len(wanted), len(self.sources)), np.nan, np.float32)
            for part, own in zip(self.parts, made, strict=True):
                steps[:, self._channels(part)] = own
            yield steps

    def _is_even(self, part: Part) -> bool:
        offsets = (part.times(rows) * self.rate - np.arange(*rows.indices(len(part))) for rows in part.chunks())
        return all(np.abs(each).max() < 0.01 for each in offsets)

    def _on_grid(self, part: Part, grid: Grid, wanted: range, notes: Notes) -> np.ndarray:
        rows = part.between((wanted.start - grid.margin) / self.rate, (wanted.stop + grid.margin) / self.rate)
        values = part.values(rows)
        steps = grid.steps(grid.positions(part.times(rows)), values, wanted, self.length - 1)
        part.release()
        names = [f"{source[1]} in {part.stream.file}" for source in self.sources if source and source[0] is part.stream]
        if (missing := np.isnan(values)).any():
            for own in np.flatnonzero(missing.any(axis=0)):
                long = np.isnan(steps[:, own]).any()
                notes.note(
                    "Long gaps in a channel take its mean" if long else "Filled missing values by interpolation",
                    names[own],
                )
        elif grid.factor > 1 and len(wanted) > grid.reach:
            for own in np.flatnonzero(
                steps.var(axis=0, dtype=float) < (1 - MUCH_LOST) * values.var(axis=0, dtype=float)
            ):
                notes.note(f"Resampling to {self.rate:g} Hz discards much of the signal", names[own])
        return steps


def clock_times(start: float, seconds: np.ndarray, setbacks: list[tuple[float, float]]) -> np.ndarray:
    """What the log's clock showed, these seconds into a stretch."""
    return (start + seconds - sum(jump * (seconds >= when - 1e-6) for when, jump in setbacks)).round(6)


def stretches(sources: list[Source | None], rate: float, untimed_rate: float, notes: Notes) -> list[Stretch]:
    """The spans that all of a recording's sensors cover. A far slower one, such as a thermometer, sets no bounds."""
    streams = list(dict.fromkeys(source[0] for source in sources if source))
    _check_clocks(streams, rate, untimed_rate)
    streams = sorted(streams, key=lambda stream: is_slow(stream, streams))
    origin, main, slow = streams[0].origin, list[list[Part]](), list[list[Part]]()
    for stream in streams:
        pace = stream.pace or Pace(1 / untimed_rate)
        if abs(pace.period * rate - 1) > 0.05:
            notes.note(f"Resampled to {rate:g} Hz", f"{stream.file} ({1 / pace.period:.4g} Hz)")
        columns = [stream.channels[source[1]] for source in sources if source and source[0] is stream]
        parts = parts_of(stream, columns, pace, stream.origin - origin, rate, notes)
        (slow if is_slow(stream, streams) else main).append(parts)
    if not (spans := _shared_spans(main)):
        raise SparringError(
            "the clocks of its sensors do not overlap, so they cannot be merged"
            if len(main) > 1
            else "no row has both a time and a value"
        )
    if len(streams) > 1:
        notes.note("Merged files into one recording", " + ".join(stream.file for stream in streams))
    found = []
    for start, end, parts in spans:
        beside = [max(own, key=lambda part: min(part.span[1], end) - max(part.span[0], start)) for own in slow if own]
        parts = [replace(part, shift=part.shift - start) for part in parts + beside]
        found.append(Stretch(parts, sources, origin + start, step_count(end - start, rate), rate))
    return found


def _check_clocks(streams: list[Stream], rate: float, untimed_rate: float) -> None:
    periods = [stream.period for stream in streams if stream.period]
    if len(periods) < len(streams) and (periods or len({len(stream) for stream in streams}) > 1):
        raise SparringError("its sensors cannot be merged: they differ in length, and not all have a time column")
    refuse_if_too_slow(min(periods, default=1 / untimed_rate), rate)


def _shared_spans(per_stream: list[list[Part]]) -> list[tuple[float, float, list[Part]]]:
    spans = [(*part.span, [part]) for part in per_stream[0]]
    for others in per_stream[1:]:
        firsts, lasts, groups = np.array([(*part.span, part.group) for part in others]).reshape(-1, 3).T
        spans = [
            (max(start, firsts[other]), min(end, lasts[other]), [*parts, others[other]])
            for start, end, parts in spans
            for other in np.flatnonzero((firsts <= end) & (lasts >= start))
            if groups[other] == parts[0].group or NO_GROUP in (groups[other], parts[0].group)
        ]
    return spans
