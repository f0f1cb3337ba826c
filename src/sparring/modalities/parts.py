"""Plain measures of each part of a sample, in its own units of deviation.

An encoder learns to ignore level and strength. These keep them, and can say where a sample is strange.
"""

import math

import numpy as np
import torch
from torch import Tensor

from sparring.backbones.layout import cell_means
from sparring.data import InputSpec

# In deviations of the whole data. A spread below it is as good as none.
_FAINTEST = 1e-3


def _log_size(mean_square: Tensor, faintest: float = _FAINTEST) -> Tensor:
    return (mean_square + faintest**2).log() / 2


class Parts:
    """As it stands, of data that has none."""

    measures = 0
    """For each part."""

    def __init__(self, spec: InputSpec) -> None:
        self.names: list[str] = []

    @property
    def width(self) -> int:
        return len(self.names) * self.measures

    def __call__(self, standardised: Tensor) -> Tensor:
        """(n, parts, measures)."""
        raise NotImplementedError

    def leeway(self, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """For a short recording, which understates what is normal: what to add to each measure's deviation in
        quadrature, and by how many times that deviation each part may wander further.
        """
        return None


class Channels(Parts):
    """Each channel's level, slope, spread and roughness."""

    measures = 4

    def __init__(self, spec: InputSpec) -> None:
        self.names = list(spec.channels) or [f"channel_{index + 1}" for index in range(spec.shape[0])]

    def __call__(self, standardised: Tensor) -> Tensor:
        x = standardised.flatten(2)
        level, steps = x.mean(2), x.shape[2]
        centred = x - level[..., None]
        slope = (centred * torch.linspace(-3, 3, steps, device=x.device)).mean(2)
        roughness = (x[..., 1:] - x[..., :-1]).square().sum(2) / max(steps - 1, 1)
        return torch.stack([level, slope, _log_size(centred.square().mean(2)), _log_size(roughness)], 2)

    def leeway(self, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_noise = np.median(measures[:, :, 2], 0)
        noise = np.exp(log_noise)
        least = np.stack([0.15 * noise, 0.3 * noise, *np.full((2, len(noise)), 0.2)], 1)
        # A level that already moves by more than its noise, as a temperature does, has not shown its whole range.
        wander = np.minimum((measures[:, :, 0].std(0) / (1.5 * noise)) ** 4, 9)
        return least, wander[:, None]


class Cells(Parts):
    """A grid over a picture: each cell's colour, contrast and fine detail."""

    _SIDE, _MOST_COLOURS, _FAINTEST = 4, 16, 0.02

    def __init__(self, spec: InputSpec) -> None:
        self.grid = rows, columns = [min(self._SIDE, side) for side in spec.shape[1:]]
        self.names = [f"row{row + 1}_column{column + 1}" for row in range(rows) for column in range(columns)]
        self.measures = min(spec.shape[0], self._MOST_COLOURS) + 2

    def __call__(self, standardised: Tensor) -> Tensor:
        def by_cell(planes: Tensor) -> Tensor:
            return cell_means(planes, *self.grid).unflatten(1, (len(self.names), -1))

        x = standardised[:, : self._MOST_COLOURS]
        colour = by_cell(x)
        contrast = (by_cell(x.square()) - colour.square()).clamp(min=0).mean(2, keepdim=True)
        grey = x.mean(1, keepdim=True)
        above, left = torch.cat([grey[:, :, :1], grey[:, :, :-1]], 2), torch.cat([grey[..., :1], grey[..., :-1]], 3)
        detail = by_cell((grey - above).square() + (grey - left).square())
        return torch.cat([colour, _log_size(torch.cat([contrast, detail], 2), self._FAINTEST)], 2)


class Moments(Parts):
    """Stretches of a spectrogram: the mean and the peak of each in a few bands."""

    _STRETCHES, _BANDS = 8, 8

    def __init__(self, spec: InputSpec) -> None:
        self.bands, count = min(self._BANDS, math.prod(spec.shape[:-1])), self._STRETCHES
        self.names = [f"{100 * index // count}-{100 * (index + 1) // count}%" for index in range(count)]
        self.measures = 2 * self.bands

    def __call__(self, standardised: Tensor) -> Tensor:
        # A bare waveform has one band, of its log amplitude.
        x = standardised.flatten(1, -2) if standardised.ndim == 4 else _log_size(standardised.square(), 0.01)
        banded = torch.stack([band.mean(1) for band in x.tensor_split(self.bands, 1)], 1)
        stretches = banded.tensor_split(self._STRETCHES, 2)
        return torch.stack([torch.cat([each.mean(2), each.amax(2)], 1) for each in stretches], 1)
