"""Choosing an audio spec, and the rule for short and long clips."""

import math
import statistics

import numpy as np

from sparring.data.spec import InputSpec, unmeasured
from sparring.errors import SparringError

MELS = 32
FFT_SECONDS = 0.032
HOP_SECONDS = 0.010
FRAME_SECONDS = 0.020
HIGHEST_DEFAULT_RATE = 16_000
LOWEST_RATE, HIGHEST_RATE = 100, 1_000_000
PAPER_SAMPLES = 150_526


def choose_spec(rates: list[int], lengths: list[float], rate: float | None, paper: bool) -> InputSpec:
    commonest = max(statistics.multimode(rates))
    rate = float(rate or (commonest if paper else min(commonest, HIGHEST_DEFAULT_RATE)))
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise SparringError(f"An audio rate lies between {LOWEST_RATE} and {HIGHEST_RATE:,} Hz, not at {rate:g}.")
    if paper:
        return unmeasured("audio", (1, 64, 64), paper=True, rate=rate, fft=2048, hop=2360)
    usual = min(float(np.quantile(lengths, 0.95)), 3 * statistics.median(lengths))
    span = min(max(usual, 0.1), 5.0)
    frames = min(max(8 * round(span / FRAME_SECONDS / 8), 32), 128)
    fft, hop = round(FFT_SECONDS * rate), round(HOP_SECONDS * rate)
    return unmeasured("audio", (1, MELS, frames), rate=rate, span=span, fft=fft, hop=hop)


def piece_count(seconds: float, spec: InputSpec) -> int:
    """How many equal pieces a clip is cut into."""
    if spec.span is None:
        return max(math.ceil(seconds * (spec.rate or 1) / PAPER_SAMPLES - 1e-9), 1)
    return max(round(seconds / spec.span), 1)


def window_samples(spec: InputSpec) -> int:
    return PAPER_SAMPLES if spec.span is None else round(spec.span * (spec.rate or 1))


def mono(block: np.ndarray) -> np.ndarray:
    """The mean of (frames, channels). `mean` over so short an axis is ten times slower."""
    return sum(block.T[1:], block[:, 0]) / block.shape[1]


def padded(wave: np.ndarray, spec: InputSpec) -> np.ndarray:
    """A short piece in the middle of a window of silence; the published front end puts it first."""
    missing = max(window_samples(spec) - len(wave), 0)
    before = 0 if spec.span is None else missing // 2
    return np.pad(wave, (before, missing - before))
