"""Encoders with no weights, which give the input itself: the control that any trained one has to beat."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes

_MOST_RAW_VALUES = 4096


class RawInput(Encoder):
    """The input itself, averaged down where it is too large for a quick probe."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        shrink = max(math.prod(shape) / _MOST_RAW_VALUES, 1) ** (1 / (len(shape) - 1))
        self.sides = sides = (1, *shape[1:])[-2:]
        self.cell = [min(math.ceil(shrink), side) for side in sides]
        cells = math.prod(math.ceil(side / cell) for side, cell in zip(sides, self.cell, strict=True))
        self.width = self.embedding_width = shape[0] * cells

    def feature_map(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(F.interpolate(as_planes(x), self.sides, mode="bilinear"), self.cell, ceil_mode=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.feature_map(x).flatten(1)


class BagOfTokens(Encoder):
    """Which tokens a text has, folded into a few thousand places."""

    def __init__(self, pad: int) -> None:
        super().__init__()
        self.pad, self.width, self.embedding_width = pad, _MOST_RAW_VALUES, _MOST_RAW_VALUES

    def forward(self, x: Tensor) -> Tensor:
        counts = torch.zeros(len(x), self.width, device=x.device)
        return counts.scatter_add(1, x % self.width, (x != self.pad).float()).clamp(max=1)
