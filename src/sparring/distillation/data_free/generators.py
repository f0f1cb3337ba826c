"""Networks that make inputs from noise, and one that tells them from real ones. Any shape works."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import FastConv2d
from sparring.backbones.layout import as_planes, extent

NOISE_VALUES = 100
_SMALLEST_SIDE = 8
_GENERATOR_WIDTH, _DISCRIMINATOR_WIDTH = 32, 16


def _pyramid(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Map sizes from small to the sample's own, doubling."""
    sizes = [(1, *shape[1:])[-2:]]
    while len(sizes) < 3 or max(sizes[0]) > _SMALLEST_SIDE:
        sizes.insert(0, (math.ceil(sizes[0][0] / 2), math.ceil(sizes[0][1] / 2)))
    return sizes  # type: ignore[return-value]


class Generator(nn.Module):
    """Its samples have zero mean and unit spread in each channel.

    Its last `blur` doublings of the size are plain interpolation, which is cheap and cannot draw fine textures.
    """

    def __init__(self, shape: tuple[int, ...], blur: int = 0) -> None:
        super().__init__()
        width = _GENERATOR_WIDTH
        self.shape, pyramid, dims = shape, _pyramid(shape), len(shape) - 1
        first, *self.sizes = (min(size, pyramid[-1 - blur]) for size in pyramid)
        self.full_size = pyramid[-1]
        self.entry = nn.Sequential(
            nn.Linear(NOISE_VALUES, width * math.prod(first)), nn.Unflatten(1, (width, *first)), nn.BatchNorm2d(width)
        )
        widths = [width] * (len(self.sizes) - 1) + [width // 2, max(width // 4, shape[0])]
        kernel, padding = extent(3, dims), extent(1, dims, rows=0)
        self.convs = nn.ModuleList(FastConv2d(a, b, kernel, padding=padding) for a, b in pairwise(widths))
        self.norms = nn.ModuleList(nn.Sequential(nn.BatchNorm2d(b), nn.LeakyReLU(0.2, True)) for b in widths[1:])
        self.exit = nn.Sequential(
            nn.Conv2d(widths[-1], shape[0], kernel, padding=padding), nn.BatchNorm2d(shape[0], affine=False)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, count: int) -> Tensor:
        h = as_planes(self.entry(torch.randn(count, NOISE_VALUES, device=next(self.parameters()).device)))
        for conv, norm, size in zip(self.convs, self.norms, self.sizes, strict=True):
            h = norm(conv(h, size))
        return self.enlarged(self.exit(h))

    def shrunk(self, x: Tensor) -> Tensor:
        """Samples at the size that it draws in."""
        return F.interpolate(as_planes(x), self.sizes[-1], mode="bilinear", antialias=True)

    def enlarged(self, planes: Tensor) -> Tensor:
        return F.interpolate(planes, self.full_size, mode="bilinear").reshape(len(planes), *self.shape)


class Discriminator(nn.Sequential):
    def __init__(self, shape: tuple[int, ...]) -> None:
        sizes, dims, inputs = _pyramid(shape), len(shape) - 1, shape[0]
        layers: list[nn.Module] = []
        for level in range(len(sizes) - 1):
            outputs = _DISCRIMINATOR_WIDTH << min(level, 2)
            conv = nn.Conv2d(inputs, outputs, extent(5, dims), extent(2, dims), extent(2, dims, rows=0))
            layers += [conv, nn.BatchNorm2d(outputs) if level else nn.Identity(), nn.LeakyReLU(0.2)]
            inputs = outputs
        super().__init__(*layers, nn.Flatten(), nn.Linear(inputs * math.prod(sizes[0]), 1))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(as_planes(x)).squeeze(1)
