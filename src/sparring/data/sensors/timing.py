"""Making sense of uneven clocks: the rate, stamps that come in bursts, and rows out of order."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

LONGEST_STEP = 17.5
"""In periods. Up to 16 missing rows are filled in; a longer gap ends a stretch."""
MEASURED_ROWS = 200_000
_LONGEST_PACKET_SECONDS = 2.5
_PACKETS_COMPARED, _PACKETS_AVERAGED = 8, 64
_HOUR, _DAY = 3600, 86_400


class Pace(NamedTuple):
    period: float
    """The usual time between rows."""
    pause: float = 0.0
    """Where rows are stamped in bursts, by a coarse clock or as packets arrive: the time between bursts."""


def runs(breaks: np.ndarray) -> list[slice]:
    """The stretches of a sequence, given for each neighbouring pair whether it is cut there."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1])]


def time_order(seconds: np.ndarray) -> str:
    steps = np.diff(seconds[np.isfinite(seconds)])
    back, forth = (steps < 0).sum(), (steps > 0).sum()
    return "shuffled" if min(back, forth) > len(steps) / 4 else "reversed" if back > forth else "forward"


def pace_of(seconds: np.ndarray) -> Pace:
    order, seconds = time_order(seconds), seconds[np.isfinite(seconds)]
    seconds = np.sort(seconds) if order == "shuffled" else seconds[::-1] if order == "reversed" else seconds
    steps = np.diff(seconds)
    forward = steps[steps > 0]
    if not len(forward):
        return Pace(1.0)
    # A mean, since rounded stamps make the median wrong; gaps are left out.
    middle, high = np.quantile(forward, (0.5, 0.9), method="lower")
    regular = np.mean(np.abs(forward / middle - 1) < 1e-3) > 0.6
    usual = forward[forward <= 1.75 * (middle if regular else high)].mean()
    return _pace_of_bursts(seconds, steps, forward) or Pace(float(usual))


def _pace_of_bursts(seconds: np.ndarray, steps: np.ndarray, forward: np.ndarray) -> Pace | None:
    short = np.sort(forward[forward <= max(_LONGEST_PACKET_SECONDS, 1.5 * np.median(forward))])
    pause = float(short[np.searchsorted(short.cumsum(), short.sum() / 2)])  # the step in which most time passes
    firsts = np.flatnonzero(steps > pause / 2) + 1
    coarse = np.mean(steps == 0) > 0.1 and len(firsts) == len(forward)
    if len(firsts) < 2:
        return Pace(pause / max(firsts[0], len(seconds) - firsts[0]), pause) if coarse else None
    seconds = np.append(0, np.where(np.abs(steps) > _PACKETS_COMPARED * pause, pause, steps).cumsum())  # without gaps
    apart = min(max(len(firsts) // 3, 1), 64)
    periods = (seconds[firsts[apart:]] - seconds[firsts[:-apart]]) / (firsts[apart:] - firsts[:-apart])
    middle = np.quantile(periods, 0.5, method="lower")
    if middle <= 0 or not (coarse or (len(firsts) >= 5 and _come_in_bursts(seconds, steps, middle, pause))):
        return None
    return Pace(float(periods[np.abs(periods / middle - 1) < 0.02].mean()), pause)


def _come_in_bursts(seconds: np.ndarray, steps: np.ndarray, period: float, pause: float) -> bool:
    """Many steps are far too short; or they scatter widely, yet make up for each other, as chance would not."""
    if np.mean(steps < 0.4 * period) > 0.42 or np.mean(steps == 0) > 0.1:
        return True
    scatter = steps[np.abs(steps) < 3 * pause].std()
    if len(steps) < 200 or scatter < period / 2:
        return False
    spans = seconds[64:] - seconds[:-64]
    low, high = np.quantile(spans, (0.25, 0.75))
    return bool(high - low < 3 * scatter)


def evenly(seconds: np.ndarray, pace: Pace, rate: float) -> np.ndarray:
    """The times at which rows that are stamped in bursts were sampled. Lost packets leave gaps."""
    period = 1 / rate if abs(pace.period * rate - 1) < 0.005 else pace.period
    steps = np.diff(seconds)
    firsts = np.flatnonzero(steps > pace.pause / 2) + 1
    lags = seconds[firsts] - firsts * period
    # A late packet is followed by others that catch up. After a lost one, all that follow stay late.
    least = np.lib.stride_tricks.sliding_window_view(
        np.pad(lags, _PACKETS_COMPARED, constant_values=np.inf), _PACKETS_COMPARED
    ).min(1)
    lost = least[_PACKETS_COMPARED:-1] - least[: len(lags)] > 0.6 * pace.pause
    breaks = np.abs(steps) > max(_PACKETS_COMPARED * pace.pause, LONGEST_STEP * period)
    breaks |= steps < -2 * pace.pause
    breaks[firsts - 1] |= (lost | (np.arange(len(firsts)) == 0) & (steps[firsts - 1] > 3 * pace.pause)) & (
        steps[firsts - 1] > 1.5 * pace.pause
    )
    result = np.arange(len(seconds)) * period
    for run in runs(breaks):
        inside = slice(*np.searchsorted(firsts, (run.start + 1, run.stop)))
        rows, own = (
            (firsts[inside], lags[inside])
            if inside.stop > inside.start
            else ([run.start], [seconds[run.start] - result[run.start]])
        )
        parts = max(len(own) // _PACKETS_AVERAGED, 1)
        places, middles = ([np.median(part) for part in np.array_split(each, parts)] for each in (rows, own))
        drifts = np.ptp(middles) > max(pace.pause, 2 * period)
        result[run] += np.interp(np.arange(run.start, run.stop), places, middles) if drifts else np.median(middles)
    return result


def setbacks(seconds: np.ndarray, period: float, origin: float | None) -> np.ndarray:
    """The rows at which the clock was put back by an hour, or by a few steps, and runs through the same times again.

    `origin` is given for a clock that shows local dates.
    """
    steps = np.diff(seconds)
    hour = (np.abs(steps - period + _HOUR) < max(period / 2, 2)) & (origin is not None)
    if origin is not None and period > _HOUR / 2:  # one repeated stamp; clocks change early on a Sunday
        hour &= (seconds[1:] + origin - 3 * _DAY) % (7 * _DAY) <= 4 * _HOUR
    found = np.flatnonzero(hour).tolist()
    for row in np.flatnonzero((steps[:-1] < -period / 2) & (steps[:-1] >= -LONGEST_STEP * period) & ~hour[:-1])[:1000]:
        before = seconds[max(row - 2 * int(LONGEST_STEP), 0) : row + 1]
        if all(np.abs(before - again).min() < period / 4 for again in seconds[row + 1 : row + 3]):
            found.append(int(row))
    return np.array(sorted(found), int) + 1


def rising_rows(seconds: np.ndarray, period: float) -> np.ndarray:
    """The positions to keep, so that times rise between restarts of the clock. A lone wild stamp is left out."""
    longest, steps = LONGEST_STEP * period, np.diff(seconds)
    wild = (np.abs(steps[:-1]) > longest) & (np.abs(steps[:-1] + steps[1:]) <= longest)
    kept = np.delete(np.arange(len(seconds)), np.flatnonzero(wild) + 1)
    times = seconds[kept]
    return np.concatenate(
        [kept[run][np.unique(times[run], return_index=True)[1]] for run in runs(np.diff(times) < -longest)]
    )
