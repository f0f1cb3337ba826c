"""Where windows lie in stretches of steps, and which label each gets."""

import numpy as np

from sparring.data.sensors.front_end import PAPER_STEPS
from sparring.data.sensors.streams import UNMARKED

WINDOW_SECONDS = 2.56
UNTIMED_STEPS = 128
FEWEST_STEPS = 4
LABEL_SHARE = 0.9
CHUNK_STEPS = 1 << 22


def default_window(rate: float | None, paper: bool, longest_stretches: np.ndarray) -> int:
    steps = PAPER_STEPS if paper else min(max(round(WINDOW_SECONDS * rate), 32), 512) if rate else UNTIMED_STEPS
    return max(min(steps, int(np.quantile(longest_stretches, 0.5, method="higher"))), FEWEST_STEPS)


def place_windows(lengths: np.ndarray, padded: np.ndarray, window: int, hop: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's stretch and its offset there. A `padded` stretch gets one although it is too short."""
    counts = np.maximum((lengths - window) // hop + 1, padded.astype(np.int64))
    stretch = np.repeat(np.arange(len(lengths)), counts)
    return stretch, (np.arange(len(stretch)) - (np.cumsum(counts) - counts)[stretch]) * hop


def step_positions(firsts: np.ndarray, lasts: np.ndarray, window: int) -> np.ndarray:
    """(windows, steps). A window that outlasts its stretch repeats the last step."""
    return np.minimum(firsts[:, None] + np.arange(window), lasts[:, None])


def window_labels(labels: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, window: int) -> np.ndarray:
    """The label that nearly all of a window's steps carry, or UNMARKED."""
    result = np.empty(len(firsts), np.int32)
    count = max(CHUNK_STEPS // window, 1)
    for start in range(0, len(firsts), count):
        chunk = slice(start, start + count)
        steps = labels[step_positions(firsts[chunk], lasts[chunk], window)]
        majority = np.partition(steps, window // 2, axis=1)[:, window // 2]  # a majority is also the median
        result[chunk] = np.where((steps == majority[:, None]).mean(axis=1) >= LABEL_SHARE, majority, UNMARKED)
    return result
