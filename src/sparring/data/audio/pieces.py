"""Choosing an audio spec: the rate, the length of a window, and what the network sees of one."""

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
SHORTEST_WINDOW, LONGEST_WINDOW = 0.05, 60
SHORTEST_HOP = 0.01
LONGEST_CLIP = 32
RECORDING_WINDOW = 2.0


def are_recordings(lengths: np.ndarray) -> bool:
    """Whether most of the sound lies in files that are too long to be one item each."""
    return bool(lengths[lengths > LONGEST_CLIP].sum() > lengths.sum() / 2)


def usual_window(lengths: np.ndarray, event: float | None) -> float:
    """Seconds that hold most clips whole, or a moment of a recording, but no more than a labelled `event`."""
    clip = min(float(np.quantile(lengths, 0.95)), 3 * float(np.median(lengths)), 5.0)
    return max(min(RECORDING_WINDOW if are_recordings(lengths) else clip, event or math.inf), 0.1)


def whole_window(lengths: np.ndarray, event: float | None) -> float:
    """Like `usual_window`, but long enough for every clip."""
    return usual_window(lengths, event) if event or are_recordings(lengths) else math.ceil(10 * lengths.max()) / 10


def usual_rate(rates: list[int], paper: bool) -> float:
    commonest = max(statistics.multimode(rates))
    return float(commonest if paper else min(commonest, HIGHEST_DEFAULT_RATE))


def spectrogram_spec(rate: float, span: float, stride: float | None = None) -> InputSpec:
    """Windows of `span` seconds, which overlap by half unless `stride` says otherwise."""
    frames = min(max(8 * round(span / FRAME_SECONDS / 8), 32), 128)
    fft, hop = round(FFT_SECONDS * rate), round(HOP_SECONDS * rate)
    grid = _grid(rate, span, stride)
    return unmeasured("audio", (1, MELS, frames), fft=fft, hop=hop, **grid)


def waveform_spec(rate: float, span: float, stride: float | None = None) -> InputSpec:
    """The same windows as plain samples, shaped (1, samples)."""
    return unmeasured("audio", (1, round(span * rate)), **_grid(rate, span, stride))


def paper_spec(rate: float) -> InputSpec:
    _check_rate(rate)
    return unmeasured("audio", (1, 64, 64), paper=True, rate=rate, fft=2048, hop=2360)


def window_samples(spec: InputSpec) -> int:
    return PAPER_SAMPLES if spec.span is None else round(spec.span * (spec.rate or 1))


def checked_stride(seconds: float) -> float:
    if not SHORTEST_HOP <= seconds <= 3600:
        raise SparringError(f"For audio, --hop is in seconds, from {SHORTEST_HOP} to 3600, not {seconds:g}.")
    return float(seconds)


def _grid(rate: float, span: float, stride: float | None) -> dict[str, float]:
    _check_rate(rate)
    if not SHORTEST_WINDOW <= span <= LONGEST_WINDOW:
        raise SparringError(
            f"For audio, --window is in seconds, from {SHORTEST_WINDOW} to {LONGEST_WINDOW}, not {span:g}."
        )
    return {"rate": float(rate), "span": float(span), "stride": checked_stride(stride or span / 2)}


def _check_rate(rate: float) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise SparringError(f"An audio rate lies between {LOWEST_RATE} and {HIGHEST_RATE:,} Hz, not at {rate:g}.")
