"""A viewmaker that moves only each channel's level, by a constant or along a slow curve."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.budget import Budgeted, Norm, project

_NOISE_VALUES, _WIDTH = 8, 64


class LevelViewmaker(Budgeted):
    """Adds a learned, random constant to each channel: a sensor's bias, a room's tone, a colour cast.

    It reads only each channel's mean and spread, so it costs almost nothing and takes any size. With
    several `knots`, a series is read in that many stretches, and the level that is added runs through as many points.
    """

    def __init__(self, channels: int, budget: float = 0.1, norm: Norm = "l1", knots: int = 1) -> None:
        super().__init__(budget)
        self.norm, self.knots = norm, knots
        self.network = nn.Sequential(
            nn.Linear(2 * channels * knots + _NOISE_VALUES, _WIDTH),
            nn.LayerNorm(_WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, channels * knots),
            nn.Tanh(),
        )

    def perturbation(self, x: Tensor) -> Tensor:
        flat = x.flatten(2)
        stretches = flat.tensor_split(self.knots, 2) if flat.shape[2] >= self.knots else [flat] * self.knots
        levels = [each.mean(2, keepdim=True) for each in stretches]
        spreads = [
            ((each - level).square().mean(2) + 1e-8).sqrt() for each, level in zip(stretches, levels, strict=True)
        ]
        noise = torch.randn(len(x), _NOISE_VALUES, device=x.device)
        shift = self.network(torch.cat([torch.cat(levels, 1)[..., 0], *spreads, noise], 1))
        shift = project(shift, self.budget, self.norm).view(len(x), -1, self.knots)
        if self.knots > 1:
            shift = F.interpolate(shift, flat.shape[2], mode="linear", align_corners=True)
        return shift.expand_as(flat).view(x.shape)
