"""DAGAN's generator: from a sample and noise, another sample of its class."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.layout import as_planes, extent
from sparring.backbones.standardise import Standardise

_NOISE_VALUES = 32
_SMALLEST_SIDE, _FEWEST_HALVINGS, _MOST_DOUBLINGS = 4, 3, 2
# How far an output of 1 moves a pixel, in halves of a side, and changes it, in deviations.
_TURN, _BEND, _PAINT = 0.1, 0.05, 0.1


def halvings(shape: Sequence[int], inputs: int, width: int) -> tuple[nn.Sequential, list[int], int]:
    """Layers that halve a map until it is small, the channels that each gives, and the positions that are left."""
    dims, count = len(shape) - 1, max(math.ceil(math.log2(max(shape[1:]) / _SMALLEST_SIDE)), _FEWEST_HALVINGS)
    widths = [width << min(level, _MOST_DOUBLINGS) for level in range(count)]
    layers = nn.Sequential(*(_layer(a, b, dims, stride=2) for a, b in pairwise([inputs, *widths])))
    return layers, widths, math.prod(math.ceil(side / 2**count) for side in shape[1:])


def _layer(inputs: int, outputs: int, dims: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, extent(3, dims), extent(stride, dims), extent(1, dims, rows=0))
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.LeakyReLU(0.2, inplace=True))


def _like(h: Tensor, other: Tensor) -> Tensor:
    return F.interpolate(h, other.shape[2:], mode="bilinear")


class Classmates(nn.Module):
    """A network that bends its input and then paints on it. Bending is learned far sooner than drawing anew.

    Args:
        shape: Of a sample.
        mean: Of each channel.
        std: Of each channel.
        width: Channels of the first layer.
        picture: Bend both axes and keep to [0, 1]. Otherwise only time is bent.
        share: How much of a batch it replaces, as a view.
    """

    def __init__(
        self,
        shape: Sequence[int],
        mean: Sequence[float],
        std: Sequence[float],
        width: int,
        picture: bool,
        share: float = 0.75,
    ) -> None:
        super().__init__()
        channels, dims = shape[0], len(shape) - 1
        self.standardise, self.picture, self.share = Standardise(mean, std), picture, share
        self.down, widths, positions = halvings(shape, channels, width)
        self.noise = nn.Linear(_NOISE_VALUES, widths[-1] * positions)
        self.mix = _layer(widths[-1], widths[-1], dims)
        self.turn, self.bend = nn.Linear(widths[-1] * positions, 6, bias=False), nn.Conv2d(widths[-1], 2, 1, bias=False)
        self.look, self.blend = _layer(channels, width, dims, stride=2), nn.Conv2d(widths[-1], width, 1)
        self.paint = nn.ConvTranspose2d(width, channels, extent(4, dims), extent(2, dims), extent(1, dims, rows=0))
        self.to(memory_format=torch.channels_last)

    def _bent(self, planes: Tensor, code: Tensor) -> Tensor:
        """Moved as a whole, and bent smoothly. Finer bends fool a small critic, but break strokes."""
        reach = planes.new_tensor([1, self.picture])
        turn = _TURN * self.turn(code.flatten(1)).view(-1, 2, 3) * reach[:, None]
        grid = F.affine_grid(torch.eye(2, 3, device=code.device) + turn, list(planes.shape), align_corners=False)
        moves = _BEND * _like(self.bend(code), planes).movedim(1, -1) * reach
        return as_planes(F.grid_sample(planes, grid + moves, padding_mode="border", align_corners=False))

    def generate(self, x: Tensor) -> Tensor:
        """A new sample for each of `x`. Both are as the readers give them."""
        planes = as_planes(self.standardise(x))
        h = self.down(planes)
        code = self.mix(h + self.noise(torch.randn(len(x), _NOISE_VALUES, device=x.device)).view(h.shape))
        bent = self._bent(planes, code)
        seen = self.look(bent)
        paint = self.paint(F.leaky_relu(seen + _like(self.blend(code), seen), 0.2))
        made = self.standardise.undo((bent + _PAINT * paint[..., : bent.shape[2], : bent.shape[3]]).reshape(x.shape))
        return made.clamp(0, 1) if self.picture else made

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        count = math.ceil(self.share * len(x))
        return torch.cat([self.generate(x[:count]), x[count:]])
