"""A viewmaker that moves only each channel's level."""

import torch
from torch import Tensor, nn

from sparring.views.budget import Budgeted, Norm, project

_NOISE_VALUES, _WIDTH = 8, 64


class LevelViewmaker(Budgeted):
    """Adds a learned, random constant to each channel: a sensor's bias, a room's tone, a colour cast.

    It reads only each channel's mean and spread, so it costs almost nothing and takes any size.
    """

    def __init__(self, channels: int, budget: float = 0.1, norm: Norm = "l1") -> None:
        super().__init__(budget)
        self.norm = norm
        self.network = nn.Sequential(
            nn.Linear(2 * channels + _NOISE_VALUES, _WIDTH),
            nn.LayerNorm(_WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, channels),
            nn.Tanh(),
        )

    def perturbation(self, x: Tensor) -> Tensor:
        axes = list(range(2, x.ndim))
        level = x.mean(axes, keepdim=True)
        spread = ((x - level).square().mean(axes) + 1e-8).sqrt()
        noise = torch.randn(len(x), _NOISE_VALUES, device=x.device)
        shift = self.network(torch.cat([level.flatten(1), spread, noise], 1))
        return project(shift, self.budget, self.norm).view_as(level).expand_as(x)
