"""Hand-made views that move a picture's pixels. Each sample gets its own parameters."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.draws import sometimes, uniform


def _warped(x: Tensor, *rows: Tensor) -> Tensor:
    """Resample by the six entries of each sample's affine map. What comes from outside the picture is zero."""
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(x.shape), align_corners=False)
    return F.grid_sample(x, grid, align_corners=False)


class Flip(nn.Module):
    """Mirrors the last axis."""

    def __init__(self, chance: float = 0.5) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        return sometimes(self.chance, x.flip(-1), x)


class Rotation(nn.Module):
    """Turns by up to `degrees` either way."""

    def __init__(self, degrees: float = 30.0, chance: float = 1.0) -> None:
        super().__init__()
        self.degrees, self.chance = degrees, chance

    def forward(self, x: Tensor) -> Tensor:
        angle = uniform(x, -self.degrees, self.degrees).flatten() * (math.pi / 180)
        cos, sin, zero, aspect = angle.cos(), angle.sin(), torch.zeros_like(angle), x.shape[2] / x.shape[3]
        return sometimes(self.chance, _warped(x, cos, -sin * aspect, zero, sin / aspect, cos, zero), x)


class Resize(nn.Module):
    """Scales the content within its frame, and moves it by up to `shift` of a side."""

    def __init__(self, scales: tuple[float, float] = (0.7, 1.3), shift: float = 0.0) -> None:
        super().__init__()
        self.scales, self.shift = scales, shift

    def forward(self, x: Tensor) -> Tensor:
        span = 1 / uniform(x, *self.scales).flatten()
        right, down = (2 * span * uniform(span, -self.shift, self.shift) for _ in range(2))
        return _warped(x, span, torch.zeros_like(span), right, torch.zeros_like(span), span, down)
