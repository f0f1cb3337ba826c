"""DAGAN's generator: from a sample and noise, another sample of its class."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.layout import as_planes, extent
from sparring.backbones.standardise import Standardise

_NOISE_VALUES, _NOISE_CHANNELS = 32, 4
_SMALLEST_SIDE, _FEWEST_HALVINGS, _MOST_DOUBLINGS = 4, 3, 2
# How far an output of 1 moves a pixel, in halves of a side, and changes it, in deviations.
_REACH, _PAINT = 0.2, 0.2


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
    """A U-Net that bends its input and then paints on it. Bending is learned far sooner than drawing anew.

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
        self.up = nn.ModuleList(
            _layer(below + skip + _NOISE_CHANNELS, skip, dims) for below, skip in pairwise(widths[:0:-1])
        )
        self.bend = nn.Conv2d(widths[1], 2, 1)
        self.look, self.blend = _layer(channels, width, dims, stride=2), nn.Conv2d(widths[1], width, 1)
        self.paint = nn.ConvTranspose2d(width, channels, extent(4, dims), extent(2, dims), extent(1, dims, rows=0))
        self.to(memory_format=torch.channels_last)

    def _plan(self, planes: Tensor) -> Tensor:
        skips = [planes]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        h = skips.pop()
        h = h + self.noise(torch.randn(len(h), _NOISE_VALUES, device=h.device)).view(h.shape)
        for layer in self.up:
            skip = skips.pop()
            noise = torch.randn(len(h), _NOISE_CHANNELS, *skip.shape[2:], device=h.device)
            h = layer(as_planes(torch.cat([_like(h, skip), skip, noise], 1)))
        return h

    def generate(self, x: Tensor) -> Tensor:
        """A new sample for each of `x`. Both are as the readers give them."""
        planes = as_planes(self.standardise(x))
        plan = self._plan(planes)
        moves = _like(self.bend(plan), planes).movedim(1, -1) * x.new_tensor([_REACH, _REACH * self.picture])
        still = F.affine_grid(torch.eye(2, 3, device=x.device)[None], [1, *planes.shape[1:]], align_corners=False)
        bent = as_planes(F.grid_sample(planes, still + moves, padding_mode="reflection", align_corners=False))
        seen = self.look(bent)
        paint = self.paint(F.leaky_relu(seen + _like(self.blend(plan), seen), 0.2))
        made = self.standardise.undo((bent + _PAINT * paint[..., : bent.shape[2], : bent.shape[3]]).reshape(x.shape))
        return made.clamp(0, 1) if self.picture else made

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        count = math.ceil(self.share * len(x))
        return torch.cat([self.generate(x[:count]), x[count:]])
