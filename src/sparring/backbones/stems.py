"""The first layers of the small encoder, for pictures, series and spectrograms."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import padded_conv
from sparring.backbones.layout import as_planes

_MOST_PATCH_VALUES = 20_000_000
_ORDINARY_DEVIATIONS = 20


def tamed(x: Tensor) -> Tensor:
    """So that one wild reading cannot swamp a batch's statistics."""
    ordinary = x.clamp(-_ORDINARY_DEVIATIONS, _ORDINARY_DEVIATIONS)
    return ordinary + (x - ordinary).asinh()


class WhitenedPatches(nn.Module):
    """A fixed first layer: the strongest principal components of the data's patches, whitened, in both signs."""

    filters: Tensor

    def __init__(self, channels: int, components: int, stride: int) -> None:
        super().__init__()
        self.stride, side = stride, 2 * stride + stride % 2
        self.width = 2 * min(components, channels * side * side)
        self.register_buffer("filters", torch.zeros(self.width, channels, side, side))

    def initialise(self, x: Tensor) -> None:
        side = self.filters.shape[-1]
        x = x[: max(_MOST_PATCH_VALUES // (4 * x[0].numel()), 1)]
        padding = 0 if min(x.shape[2:]) >= side else side // 2
        patches = F.unfold(x, side, padding=padding, stride=self.stride).mT.flatten(0, 1)
        variances, directions = torch.linalg.eigh((patches.T @ patches / len(patches)).cpu().double())
        whitening = (directions / (variances.clamp(min=0) + 1e-2).sqrt()).T[-self.width // 2 :]
        self.filters.copy_(torch.cat([whitening, -whitening]).view(self.filters.shape))

    def forward(self, x: Tensor) -> Tensor:
        side = self.filters.shape[-1]
        padding = max((side - self.stride + 1) // 2, (side - min(x.shape[2:]) + 1) // 2)
        return F.conv2d(x, self.filters, stride=self.stride, padding=padding).relu_()


class ValueAndShape(nn.Module):
    """Each channel twice: as it is, and scaled by its own spread, so that faint motion is seen beside strong."""

    def __init__(self, channels: int, least_spread: float) -> None:
        super().__init__()
        self.width, self.least_spread = 2 * channels, least_spread

    def forward(self, x: Tensor) -> Tensor:
        x = tamed(x)
        shape = F.layer_norm(x, [int(x.shape[3])], eps=self.least_spread**2)
        return as_planes(torch.cat([x, shape], 1))


class SpectrogramStem(nn.Module):
    """Convolutions over frequency and time, which know a sound at another pitch. Their rows become channels.

    They see the top `depth` standard deviations of each clip, and each band about its own mean, so neither the
    loudness nor the microphone matters.
    """

    def __init__(self, bands: int, widths: list[int], depth: float) -> None:
        super().__init__()
        self.depth, (first, second) = depth, widths
        self.layers = nn.Sequential(
            padded_conv(2, first, 5, 2, 2, bias=False),
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
            padded_conv(first, second, 3, 1, 2, bias=False),
            nn.MaxPool2d((2, 1), ceil_mode=True),
            nn.BatchNorm2d(second),
            nn.ReLU(inplace=True),
        )
        self.width = second * math.ceil(bands / 4)

    def _loudest(self, x: Tensor) -> Tensor:
        return (x - x.amax((2, 3), keepdim=True) + self.depth).relu()

    def salience(self, x: Tensor, frames: int) -> Tensor:
        """(n, 1, frames): high where the clip's main sound is."""
        energy = self._loudest(x).square().mean(2)
        return (energy @ _averaging(int(x.shape[3]), int(frames)).to(x)).square() + 1e-4

    def forward(self, x: Tensor) -> Tensor:
        both = torch.cat([self._loudest(x), x - x.mean(3, keepdim=True)], 1)
        return as_planes(self.layers(as_planes(both)).flatten(1, 2))


def _averaging(size: int, count: int) -> Tensor:
    """The matrix of adaptive average pooling, which ONNX and MPS have only for sizes that divide evenly."""
    owners = torch.arange(size)[:, None] * count // size == torch.arange(count)
    return owners / owners.sum(0)
