"""Timed rows to evenly spaced steps. A step depends only on the rows near it, so files and live streams agree."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sparring.data.sensors.timing import LONGEST_STEP
from sparring.errors import SparringError

MOST_UPSAMPLING = 20
_FILTER_REACH = 64
_ROUNDING = 0.01


def step_count(seconds: float, rate: float) -> int:
    return int(seconds * rate + _ROUNDING) + 1


def refuse_if_too_slow(period: float, rate: float) -> None:
    if period * rate > MOST_UPSAMPLING:
        raise SparringError(
            f"its rate of {1 / period:.4g} Hz is far below the {rate:g} Hz needed; "
            "if its time is not in seconds, give --time-unit"
        )


@dataclass(frozen=True)
class Grid:
    """Positions count steps at `rate`, from the start of a stretch."""

    rate: float
    period: float
    """Of the rows, in seconds."""
    paces: tuple[float, ...]
    """For each channel, the seconds between its values. A heart rate may come only on every 50th row."""
    rounds: bool = True
    """Whether a row that nearly lies on a step is that step."""

    @cached_property
    def factor(self) -> int:
        """Faster rows are first laid on a grid this much finer, and then filtered."""
        return max(round(1 / (self.period * self.rate) + 0.25), 1)

    @cached_property
    def reach(self) -> int:
        return _FILTER_REACH * (self.factor > 1)

    @cached_property
    def longest_gaps(self) -> np.ndarray:
        """For each channel, the most steps between two values that are joined by a line."""
        return LONGEST_STEP * self.rate * np.maximum(self.paces, self.period)

    @cached_property
    def margin(self) -> float:
        """How many steps away a row can still matter."""
        return float(self.longest_gaps.max()) + 2 * self.reach + 1

    def positions(self, seconds: np.ndarray) -> np.ndarray:
        """Rounding in the stamps must not touch the values."""
        positions = seconds * self.rate
        if self.factor == 1 and self.rounds:
            nearest = np.rint(positions)
            np.copyto(positions, nearest, where=np.abs(positions - nearest) < _ROUNDING)
        return positions

    def steps(self, positions: np.ndarray, values: np.ndarray, wanted: range, last: float) -> np.ndarray:
        """(steps, channels), with NaN in a channel's long gaps.

        The rows reach `margin` beyond the wanted steps, or to the ends of the stretch, whose last step is `last`.
        """
        missing = np.isnan(values)
        complete = not missing.any()
        first = int(np.searchsorted(positions, wanted.start))
        grid = np.arange(wanted.start, wanted.stop, dtype=float)
        if complete and self.factor == 1 and np.array_equal(positions[first : first + len(wanted)], grid):
            return values[first : first + len(wanted)]
        fine = (
            np.arange((wanted.start - self.reach) * self.factor, (wanted.stop + self.reach) * self.factor) / self.factor
        )
        result = np.full((len(wanted), values.shape[1]), np.nan, np.float32)
        for channel, longest in enumerate(self.longest_gaps):
            known = slice(None) if complete else ~missing[:, channel]
            at, own = positions[known], values[known, channel]
            if not len(at):
                continue
            edges = np.concatenate(
                [[min(at[0], -longest / LONGEST_STEP)], at, [max(at[-1], last + longest / LONGEST_STEP)]]
            )
            long = np.diff(edges) > longest
            line = np.interp(fine, *_with_walls(at, own, long[1:-1]))
            result[:, channel] = line if self.factor == 1 else _decimated(line, self.factor)
            if long.any():
                before, after = (
                    np.searchsorted(at, grid + side * _ROUNDING * longest / LONGEST_STEP) for side in (-1, 1)
                )
                result[long[before] & (before == after), channel] = np.nan
        return result


def _with_walls(at: np.ndarray, values: np.ndarray, long: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side of a long gap holds its value up to the middle, so that the far side cannot reach a step."""
    left = np.flatnonzero(long)
    if not len(left):
        return at, values
    places, middles = np.repeat(left + 1, 2), np.repeat((at[left] + at[left + 1]) / 2, 2)
    return np.insert(at, places, middles), np.insert(values, places, values[np.stack([left, left + 1], 1).ravel()])


def _decimated(fine: np.ndarray, factor: int) -> np.ndarray:
    """Every `factor`th value, after removing what would alias. The filter uses up its reach on each side."""
    phases, taps = np.ascontiguousarray(fine.reshape(-1, factor).T), _low_pass(factor)
    return np.sum([np.correlate(phase, own) for phase, own in zip(phases, taps, strict=True)], axis=0)


@cache
def _low_pass(factor: int) -> np.ndarray:
    """(factor, taps) of soxr's filter. Its own streams would hold a window back for many seconds."""
    import soxr

    impulse = np.zeros(8 * _FILTER_REACH + 1)
    impulse[4 * _FILTER_REACH] = 1
    taps = soxr.resample(impulse, 1, factor)[3 * _FILTER_REACH * factor : (5 * _FILTER_REACH + 1) * factor]
    return np.ascontiguousarray((taps / taps.sum()).reshape(-1, factor).T)
