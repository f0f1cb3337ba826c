"""Making sense of uneven clocks: the rate, the order of rows, and gaps."""

from itertools import pairwise

import numpy as np

LONGEST_FILLED_GAP = 16
"""In steps of the file's own rate."""


def spread_repeats(seconds: np.ndarray) -> np.ndarray:
    """Where a clock ticks more slowly than rows arrive, the rows of each tick are spread over it."""
    ticks = np.flatnonzero(np.diff(seconds, prepend=np.nan) != 0)
    if len(ticks) < 2 or len(ticks) > 0.9 * len(seconds):
        return seconds
    counts = np.diff(ticks, append=len(seconds))
    lengths = np.diff(seconds[ticks], append=np.inf)
    usual = np.median(np.abs(lengths[:-1]))
    steps = np.where((lengths > 0) & (lengths < 2 * usual), lengths, usual) / counts
    # The first and last tick are only partly recorded, so they take the usual pace.
    starts = seconds[ticks].copy()
    if len(ticks) > 2:
        steps[[0, -1]] = np.minimum(steps[[0, -1]], np.median(steps[1:-1]))
        starts[0] = max(starts[0], starts[0] + min(lengths[0], usual) - steps[0] * counts[0])
    return np.repeat(starts, counts) + (np.arange(len(seconds)) - np.repeat(ticks, counts)) * np.repeat(steps, counts)


def in_time_order(seconds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a time, put in order if the file is reversed or shuffled, and their times."""
    rows = rows[np.isfinite(seconds[rows])]
    steps = np.diff(seconds[rows])
    back, forth = (steps < 0).sum(), (steps > 0).sum()
    if min(back, forth) > len(steps) / 4:  # shuffled, which no number of restarts explains
        rows = rows[np.argsort(seconds[rows], kind="stable")]
    elif back > forth:
        rows = rows[::-1]
    return rows, spread_repeats(seconds[rows])


def native_period(seconds: np.ndarray) -> float:
    """The usual time between rows. A mean, since rounded stamps make the median wrong; gaps are left out."""
    steps = np.diff(in_time_order(seconds, np.arange(min(len(seconds), 1_000_000)))[1])
    steps = steps[steps > 0]
    if not len(steps):
        return 1.0
    high, highest = np.quantile(steps, (0.9, 0.99), method="lower")
    period, with_pauses = steps[steps <= 1.75 * high].mean(), steps[steps <= highest].mean()
    bursty = with_pauses > 2 * period and len(steps) > 200  # rows stamped as they arrive, in packets
    return float(with_pauses if bursty else period)


def runs(breaks: np.ndarray) -> list[slice]:
    """The stretches of a sequence, given for each neighbouring pair whether it is cut there."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1])]


def unbroken(rows: np.ndarray, times: np.ndarray, period: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and strictly rising times of each stretch between long gaps and restarts of the clock."""
    longest = (LONGEST_FILLED_GAP + 1.5) * period
    stretches = []
    for run in runs(np.diff(times) < -longest) if len(rows) else []:
        some_rows, some_times = rows[run], times[run]
        if not (np.diff(some_times) > 0).all():
            some_times, first = np.unique(some_times, return_index=True)
            some_rows = some_rows[first]
        stretches += [(some_rows[part], some_times[part]) for part in runs(np.diff(some_times) > longest)]
    return stretches
