"""Waveforms to log-mel spectrograms. The same lines run on NumPy arrays and, for an export, on torch tensors."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from sparring.data.spec import InputSpec

# 80 dB under ordinary speech, which is about 20 dB under full scale.
FLOOR_POWER = 1e-10
PAPER_FLOOR_POWER = 1e-5
PAPER_RANGE_DB = 80


def front_end(waves: Any, spec: InputSpec, xp: Any = np, constants: Any = None) -> Any:
    """(batch, samples) of float32 at the spec's rate to (batch, *spec.shape).

    `xp` is `numpy` or `torch`; for `torch`, `constants` are those of `constants_of` as tensors.
    """
    if spec.fft is None:
        return waves[:, None]
    picture = _decibels(waves, spec, xp, *(constants or constants_of(spec)))
    frames, wanted = picture.shape[-1], spec.shape[-1]
    return picture @ (_known_stretch(frames, wanted) if xp is np else _stretch(frames, wanted, xp))


def _decibels(waves: Any, spec: InputSpec, xp: Any, taper: Any, filters: Any) -> Any:
    """(batch, 1, mels, frames), with a frame for each hop."""
    assert spec.fft and spec.hop and spec.rate, "the spec of a spectrogram"
    # By index, so that no size in an exported graph depends on the length.
    offsets = xp.arange(spec.fft // 2)
    if spec.paper:
        before, after = waves[:, spec.fft // 2 - offsets], waves[:, -2 - offsets]
    else:
        before = after = xp.zeros_like(waves[:, 0 * offsets])
    bins = xp.fft.rfft(_frames(xp.concat([before, waves, after], axis=1), spec.fft, spec.hop) * taper, norm="ortho")
    parts = bins.view(np.float32) if xp is np else xp.view_as_real(bins).flatten(-2)
    parts = np.square(parts, out=parts) if xp is np else parts.square()
    power = (parts @ filters).mT[:, None]
    if not spec.paper:
        # Not `power + FLOOR_POWER`: the ONNX optimiser takes so small an addend for zero.
        return 10 * (xp.log10(power / FLOOR_POWER + 1) + math.log10(FLOOR_POWER))
    levels = 20 * xp.log10(power.clip(min=PAPER_FLOOR_POWER))
    return xp.maximum(levels, xp.amax(levels, (2, 3))[..., None, None] - PAPER_RANGE_DB)


def mel_filters(mels: int, fft: int, rate: float, unit_area: bool) -> np.ndarray:
    """Triangles on Slaney's scale, which is linear up to 1 kHz and logarithmic above."""
    log_step = np.log(6.4) / 27
    top = rate / 2
    marks = np.linspace(0, top * 0.015 if top < 1000 else 15 + np.log(top / 1000) / log_step, mels + 2)
    edges = np.where(marks < 15, marks / 0.015, 1000 * np.exp((marks - 15) * log_step))[:, None]
    widths = np.maximum(np.diff(edges, axis=0), rate / fft)  # so that no filter falls between two bins
    offsets = np.fft.rfftfreq(fft, 1 / rate) - edges[1:-1]
    filters = np.maximum(1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:]), 0)
    return filters * 2 / (widths[:-1] + widths[1:]) if unit_area else filters


def constants_of(spec: InputSpec) -> tuple[np.ndarray, ...]:
    return _constants(spec.shape[1], spec.fft, spec.rate, spec.paper) if spec.fft else ()


@lru_cache(8)
def _constants(mels: int, fft: int, rate: float, paper: bool) -> tuple[np.ndarray, np.ndarray]:
    """The Hann taper, and the filters with a row for each bin's real part and one for its imaginary part."""
    taper = np.hanning(fft + 1)[:-1]
    if not paper:
        taper *= 2 / taper.sum()  # puts a full-scale tone at about 0 dB, whatever the rate
    taper *= math.sqrt(fft)  # undoes "ortho", without which NumPy's FFT works in float64
    filters = mel_filters(mels, fft, rate, unit_area=paper).T.repeat(2, axis=0)
    return taper.astype(np.float32), filters.astype(np.float32)


def _frames(waves: Any, size: int, hop: int) -> Any:
    if isinstance(waves, np.ndarray):
        return np.lib.stride_tricks.sliding_window_view(waves, size, axis=1)[:, ::hop]
    return waves.unfold(1, size, hop)


def _stretch(frames: int, wanted: int, xp: Any = np) -> Any:
    """The (frames, wanted) matrix of antialiased linear interpolation."""
    sources, targets = (xp.arange(count, dtype=xp.float32) + 0.5 for count in (frames, wanted))
    scale = (sources[-1] + 0.5) / wanted
    weights = (1 - abs(sources[:, None] - targets * scale) / scale.clip(min=1)).clip(min=0)
    return weights / weights.sum(0)


_known_stretch = lru_cache(8)(_stretch)
