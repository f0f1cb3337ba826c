"""What a network gets of a window of steps: the steps, or the paper preset's spectrograms."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparring.data.spec import InputSpec, unmeasured

PAPER_STEPS = 1000
PAPER_FFT = 63
PAPER_HOP = 32
PAPER_SIDE = 32


def series_spec(channels: int, steps: int, paper: bool, model: InputSpec | None) -> InputSpec:
    """A spec for windows of this length: the model's, if there is one."""
    shape = (channels, PAPER_SIDE, PAPER_SIDE) if paper else (channels, steps)
    if model is None:
        return unmeasured("series", shape, paper=paper, window=steps)
    if steps == window_of(model):
        return model
    return replace(model, shape=shape, window=steps, hop=None)


def window_of(spec: InputSpec) -> int:
    return spec.window or spec.shape[-1]


def front_end(windows: np.ndarray, spec: InputSpec) -> np.ndarray:
    """`windows` is (n, channels, time)."""
    if not spec.paper:
        return windows
    # The hop is the published one at 1000 steps, and scales so that any length gives 32 frames.
    centres = np.arange(PAPER_SIDE) * PAPER_HOP * windows.shape[2] // PAPER_STEPS
    padded = np.pad(windows, ((0, 0), (0, 0), (PAPER_FFT // 2,) * 2), mode="reflect")
    frames = sliding_window_view(padded, PAPER_FFT, axis=2)[:, :, centres]
    bins = np.fft.rfft(frames * np.hanning(PAPER_FFT + 1)[:-1].astype(np.float32))
    return (2 * np.log(np.hypot(np.abs(bins), np.float32(1e-3)))).swapaxes(2, 3)  # ln(power + 1e-6), unable to overflow
