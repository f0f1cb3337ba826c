"""The paper preset's spectrograms of sensor windows."""

import torch
from torch import Tensor, nn

from sparring.data.sensors.front_end import PAPER_SIDE, PAPER_STEPS

_FFT, _HOP = 63, 32


class SensorSpectrograms(nn.Module):
    """(n, channels, time) to (n, channels, 32 bins, 32 frames) of ln(power + 1e-6)."""

    basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        # In float64, whose squares of any float32 cannot overflow.
        waves = torch.fft.rfft(torch.diag(torch.hann_window(_FFT, dtype=torch.float64)))
        self.register_buffer("basis", torch.view_as_real(waves).flatten(1), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        steps = windows.shape[2]
        # The hop is the published one at 1000 steps, and scales so that any length gives 32 frames.
        places = (torch.arange(PAPER_SIDE) * _HOP * steps // PAPER_STEPS)[:, None] + torch.arange(_FFT) - _FFT // 2
        reflected = steps - 1 - (places % max(2 * steps - 2, 1) - (steps - 1)).abs()
        bins = (windows[:, :, reflected].double() @ self.basis).unflatten(3, (-1, 2))
        return (bins.square().sum(4) + 1e-6).log().float().mT
