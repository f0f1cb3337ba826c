"""Waveforms to log-mel spectrograms."""

import math

import numpy as np
import torch
from torch import nn

from sparring.data.spec import InputSpec

# 80 dB under ordinary speech, which is about 20 dB under full scale.
FLOOR_POWER = 1e-10
PAPER_FLOOR_POWER = 1e-5
PAPER_RANGE_DB = 80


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


class LogMel(nn.Module):
    """(batch, samples) at the spec's rate to (batch, 1, mels, frames) of the spec's shape, in decibels."""

    window: torch.Tensor
    filters: torch.Tensor

    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        assert spec.fft and spec.hop and spec.rate, "an audio spec"
        self.fft, self.hop, self.paper, self.size = spec.fft, spec.hop, spec.paper, spec.shape[1:]
        window = torch.hann_window(spec.fft, dtype=torch.float32, device="cpu")
        filters = torch.from_numpy(mel_filters(spec.shape[1], spec.fft, spec.rate, unit_area=spec.paper))
        # The scaled window puts a full-scale tone at about 0 dB, whatever the rate.
        self.register_buffer("window", window if spec.paper else window * 2 / window.sum(), persistent=False)
        self.register_buffer("filters", filters.float(), persistent=False)

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        return nn.functional.interpolate(self.decibels(waves), self.size, mode="bilinear", antialias=True)

    def decibels(self, waves: torch.Tensor) -> torch.Tensor:
        """With a frame for each hop."""
        padding = "reflect" if self.paper else "constant"
        bins = torch.stft(waves, self.fft, self.hop, window=self.window, pad_mode=padding, return_complex=True)
        real, imaginary = torch.view_as_real(bins).square().unbind(-1)
        power = (self.filters @ (real + imaginary)).unsqueeze(1)
        if not self.paper:
            # Not `power + FLOOR_POWER`: the ONNX optimiser takes so small an addend for zero.
            return 10 * (torch.log10(power / FLOOR_POWER + 1) + math.log10(FLOOR_POWER))
        decibels = 20 * torch.log10(power.clamp(min=PAPER_FLOOR_POWER))
        return torch.maximum(decibels, decibels.amax(dim=(2, 3), keepdim=True) - PAPER_RANGE_DB)
