"""Where windows lie in stretches of steps."""

import numpy as np

from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.spectrograms import PAPER_STEPS
from sparring.data.spec import InputSpec

WINDOW_SECONDS = 2.56
UNTIMED_STEPS = 128
USUAL_STEPS = (32, 512)
FEWEST_STEPS = 4


def default_window(rate: float | None, paper: bool, lengths: np.ndarray, are_lives: bool) -> int:
    """`lengths` has each recording's longest stretch. The lives of machines are short, and change all along."""
    if paper or rate:
        steps = PAPER_STEPS if paper else int(np.clip(round(WINDOW_SECONDS * (rate or 0)), *USUAL_STEPS))
    else:
        steps = int(np.clip(lengths.min() // 4, USUAL_STEPS[0], UNTIMED_STEPS)) if are_lives else UNTIMED_STEPS
    usual = int(np.quantile(lengths, 0.5, method="higher"))
    # A short take is one sample: cut in two, its label would go to a part that may not show it.
    return max(usual if usual < steps * (1 if paper else 1.5) else steps, FEWEST_STEPS)


def hop_of(spec: InputSpec) -> int:
    return spec.hop or max(window_of(spec) // 2, 1)


def is_padded(lengths: np.ndarray, is_longest: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Which of the stretches that are shorter than a window still get one."""
    window = window_of(spec)
    if spec.whole:
        return (lengths < window) & (lengths >= FEWEST_STEPS) & (is_longest | (4 * lengths >= window))
    return (lengths < window) & is_longest & (2 * lengths >= window)


def place_windows(lengths: np.ndarray, padded: np.ndarray, spec: InputSpec) -> tuple[np.ndarray, np.ndarray]:
    """Each window's stretch and its offset there."""
    window, hop = window_of(spec), hop_of(spec)
    spare = lengths - window
    counts = np.where(spare < 0, padded, (spare + (hop - 1) * spec.whole) // hop + 1)
    stretch = np.repeat(np.arange(len(lengths)), counts)
    offsets = (np.arange(len(stretch)) - (np.cumsum(counts) - counts)[stretch]) * hop
    return stretch, np.minimum(offsets, np.maximum(spare, 0)[stretch])


def cut_windows(steps: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, window: int) -> np.ndarray:
    """(windows, channels, time). A window that outlasts its stretch repeats the last step."""
    places = firsts[:, None] + np.arange(window)
    places = np.minimum(places, lasts[:, None])
    return steps.take(places, axis=0).swapaxes(1, 2)
