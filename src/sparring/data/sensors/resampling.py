"""A recording to stretches of evenly spaced steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparring.data.report import Report
from sparring.data.sensors.recordings import Recording, Source
from sparring.data.sensors.streams import UNMARKED, Stream
from sparring.data.sensors.timing import LONGEST_FILLED_GAP, in_time_order, runs, unbroken
from sparring.data.values import MUCH_LOST
from sparring.errors import SparringError

MOST_UPSAMPLING = 20
FILTER_MARGIN = 64


@dataclass(frozen=True)
class Part:
    """Unbroken rows of one stream, with times on the recording's clock."""

    stream: Stream
    rows: np.ndarray
    times: np.ndarray
    period: float
    group: int


@dataclass(frozen=True)
class Stretch:
    values: np.ndarray
    """(steps, channels), with NaN where a channel has a long gap."""
    labels: np.ndarray
    start: float
    group: int


def stretches(recording: Recording, sources: list[Source], rate: float, report: Report) -> Iterator[Stretch]:
    """The spans that all of the recording's sensors cover, at `rate`."""
    streams = list({stream.file: stream for stream, _ in sources}.values())
    _check_clocks(streams, rate)
    origin = streams[0].origin
    spans = _shared_spans([_parts(stream, sources, origin, rate, report) for stream in streams])
    if not spans:
        raise SparringError("the clocks of its sensors do not overlap, so they cannot be merged")
    if len(streams) > 1:
        report.note(
            "Merged files into one recording, over the time that all cover",
            " + ".join(s.file for s in streams),
        )
    for start, end, parts in spans:
        grid = start + np.arange(int((end - start) * rate + 0.01) + 1) / rate
        by_file = {part.stream.file: part for part in parts}
        values = np.empty((len(grid), len(sources)), np.float32)
        for channel, (stream, column) in enumerate(sources):
            values[:, channel] = _on_grid(by_file[stream.file], column, grid, rate, report)
        yield Stretch(values, _labels(parts, grid), origin + start, max(part.group for part in parts))


def _check_clocks(streams: list[Stream], rate: float) -> None:
    periods = [stream.period for stream in streams if stream.period]
    if len(periods) < len(streams) and (periods or len({len(stream) for stream in streams}) > 1):
        raise SparringError("its sensors cannot be merged: they differ in length, and not all have a time column")
    if periods and min(periods) * rate > MOST_UPSAMPLING:
        raise SparringError(
            f"its rate of {1 / min(periods):.4g} Hz is far below the {rate:g} Hz needed; "
            "if its time is not in seconds, name the unit, as in time_ms"
        )


def _parts(stream: Stream, sources: list[Source], origin: float, rate: float, report: Report) -> list[Part]:
    period = stream.period or 1 / rate
    seconds = np.arange(len(stream)) / rate if stream.seconds is None else stream.seconds
    if stream.period and abs(stream.period * rate - 1) > 0.05:
        report.note(f"Resampled to {rate:g} Hz", f"{stream.file} ({1 / period:.4g} Hz)")
    measured = np.zeros(len(stream), bool)
    for source, column in sources:
        if source is stream:
            measured |= ~np.isnan(stream.channels[column])
    rows = np.flatnonzero(measured) if measured.any() else np.arange(len(stream))
    by_group = [(UNMARKED, rows)]
    if "group" in stream.marks:
        rows = rows[np.argsort(stream.marks["group"][rows], kind="stable")]
        groups = stream.marks["group"][rows]
        by_group = [(int(groups[run.start]), rows[run]) for run in runs(np.diff(groups) != 0)]
    parts = []
    for group, members in by_group:
        found = unbroken(*in_time_order(seconds, members), period)
        parts += [Part(stream, rows, times + (stream.origin - origin), period, group) for rows, times in found]
        if len(found) > 1:
            report.note("Split at long gaps or jumps in time", f"{stream.file} ({len(found)} parts)")
    if gaps := sum(int((np.diff(part.times) > 1.75 * period).sum()) for part in parts):
        report.note("Filled short gaps by interpolation", f"{stream.file} ({gaps})")
    return parts


def _shared_spans(per_stream: list[list[Part]]) -> list[tuple[float, float, list[Part]]]:
    spans = [(float(part.times[0]), float(part.times[-1]), [part]) for part in per_stream[0]]
    for others in per_stream[1:]:
        firsts, lasts, groups = np.array([(p.times[0], p.times[-1], p.group) for p in others]).reshape(-1, 3).T
        spans = [
            (max(start, firsts[other]), min(end, lasts[other]), [*parts, others[other]])
            for start, end, parts in spans
            for other in np.flatnonzero((firsts <= end) & (lasts >= start))
            if groups[other] == parts[0].group or UNMARKED in (groups[other], parts[0].group)
        ]
    return spans


def _on_grid(part: Part, column: str, grid: np.ndarray, rate: float, report: Report) -> np.ndarray:
    times, values = part.times, part.stream.channels[column][part.rows]
    known = ~np.isnan(values)
    subject = f"{column} in {part.stream.file}"
    far = np.zeros(len(grid), bool)
    if not known.all():
        times, values = times[known], values[known]
        far = _far_from(times, grid, part.period)
        long_or_short = (
            "Long gaps in a channel take its mean" if far.any() else "Filled missing values by interpolation"
        )
        report.note(long_or_short, subject)
        if not len(times):
            return np.full(len(grid), np.nan)
    factor = round(1 / (part.period * rate) + 0.25)
    if factor > 1 and len(grid) > 1:
        fine = np.interp(grid[0] + np.arange(len(grid) * factor) / (rate * factor), times, values)
        result = _decimated(fine, factor)
        if len(grid) > FILTER_MARGIN and result.var() < (1 - MUCH_LOST) * fine.var():
            report.note(f"Resampling to {rate:g} Hz discards much of the signal", subject)
    elif len(times) == len(grid) and np.abs(times - grid).max() < 0.01 / rate:
        result = values  # already even: rounding in the stamps must not touch the values
    else:
        result = np.interp(grid, times, values)
    result[far] = np.nan
    return result


def _far_from(times: np.ndarray, grid: np.ndarray, period: float) -> np.ndarray:
    """Which steps lie in a long gap of a channel. A slow channel, such as a heart rate, has its own pace."""
    if len(times) > 2:
        period = max(period, float(np.median(np.diff(times))))
    edges = np.concatenate([[grid[0] - period], times.clip(grid[0] - period, grid[-1] + period), [grid[-1] + period]])
    long = np.diff(edges) > (LONGEST_FILLED_GAP + 1.5) * period
    before, after = (np.searchsorted(times, grid + shift * period) for shift in (-0.01, 0.01))
    return (long[before] & (before == after)) | (len(times) == 0)


def _decimated(fine: np.ndarray, factor: int) -> np.ndarray:
    """Every `factor`th value, after removing what would alias."""
    import soxr

    count = len(fine) // factor
    margin = min(FILTER_MARGIN, count)
    level = fine.mean()
    padded = np.pad(fine - level, margin * factor, mode="edge")
    return soxr.resample(padded, factor, 1)[margin : margin + count] + level


def _labels(parts: list[Part], grid: np.ndarray) -> np.ndarray:
    """The label of the nearest row."""
    for part in parts:
        if "label" in part.stream.marks:
            nearest = np.searchsorted((part.times[1:] + part.times[:-1]) / 2, grid)
            return part.stream.marks["label"][part.rows[nearest]]
    return np.full(len(grid), UNMARKED, np.int32)
