"""Hand-made views that hide a box of each sample, or fill it from another."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from sparring.views.draws import sometimes, uniform


def box(x: Tensor, sides: list[Tensor | float], inside: bool) -> Tensor:
    """A mask of one random box a sample, with these shares of the last axes. Unless `inside`, an edge may cut it."""
    mask = torch.ones((), dtype=torch.bool, device=x.device)
    for axis, side in enumerate(sides, -len(sides)):
        places = ((torch.arange(x.shape[axis], device=x.device) + 0.5) / x.shape[axis]).view(-1, *[1] * (-1 - axis))
        centre = side / 2 + uniform(x) * (1 - side) if inside else uniform(x)
        mask = mask & ((places - centre).abs() < side / 2)
    return mask


class Mask(nn.Module):
    """Zeroes a random stretch of `axis`, at most `widest` of its length: time is -1, frequency -2."""

    def __init__(self, widest: float, axis: int = -1) -> None:
        super().__init__()
        self.widest, self.axis = widest, axis

    def forward(self, x: Tensor) -> Tensor:
        return x.masked_fill(box(x, [uniform(x, 0, self.widest), *[1.0] * (-1 - self.axis)], inside=True), 0)


class Cutout(nn.Module):
    """Zeroes a square whose side is `side` of the sample's (DeVries and Taylor, 2017)."""

    def __init__(self, side: float = 0.5) -> None:
        super().__init__()
        self.side = side

    def forward(self, x: Tensor) -> Tensor:
        return x.masked_fill(box(x, [self.side] * (x.ndim - 2), inside=False), 0)


class RandomErasing(nn.Module):
    """Fills a rectangle of random area and aspect, in a picture in [0, 1] (Zhong and others, 2020)."""

    def __init__(
        self,
        fill: Literal["black", "white", "random"] = "random",
        areas: tuple[float, float] = (0.02, 0.3),
        chance: float = 0.5,
    ) -> None:
        super().__init__()
        self.fill, self.areas, self.chance = fill, areas, chance

    def forward(self, x: Tensor) -> Tensor:
        side, stretch = uniform(x, *self.areas).sqrt(), uniform(x, math.log(0.3) / 2, -math.log(0.3) / 2).exp()
        erased = box(x, [(side * stretch).clamp(max=1), (side / stretch).clamp(max=1)], inside=True)
        fill = torch.rand_like(x) if self.fill == "random" else float(self.fill == "white")
        return sometimes(self.chance, torch.where(erased, fill, x), x)
