"""The paper preset's spectrograms of sensor windows."""

from typing import Any

import numpy as np

PAPER_STEPS = 1000
PAPER_SIDE = 32
_FFT, _HOP = 63, 32
_WAVES = np.fft.rfft(np.diag(np.hanning(_FFT + 1)[:-1]))


def spectrograms(windows: Any, xp: Any = np) -> Any:
    """(n, channels, time) to (n, channels, 32 bins, 32 frames) of ln(power + 1e-6). `xp` is numpy or torch."""
    steps = int(windows.shape[2])
    # The hop is the published one at 1000 steps, and scales so that any length gives 32 frames.
    places = (np.arange(PAPER_SIDE) * _HOP * steps // PAPER_STEPS)[:, None] + np.arange(_FFT) - _FFT // 2
    reflected = steps - 1 - np.abs(places % max(2 * steps - 2, 1) - (steps - 1))
    # In float64, whose squares of any float32 cannot overflow.
    frames = xp.asarray(windows[:, :, xp.asarray(reflected)], dtype=xp.float64)
    real, imaginary = (frames @ xp.asarray(part.copy()) for part in (_WAVES.real, _WAVES.imag))
    return xp.asarray(xp.log(real * real + imaginary * imaginary + 1e-6), dtype=xp.float32).mT
