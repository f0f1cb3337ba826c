"""Views that mix two samples, and their labels in the same proportion."""

import torch
from torch import Tensor, nn

from sparring.views.draws import uniform
from sparring.views.occlusion import box


class Mixing(nn.Module):
    """Called on a batch and its (n, classes) probabilities, it returns both, mixed with the sample before."""

    def __init__(self, chance: float = 1.0) -> None:
        super().__init__()
        self.chance = chance

    def weights(self, x: Tensor) -> Tensor:
        """The other sample's share of each value."""
        raise NotImplementedError

    def forward(self, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.weights(x) * (uniform(x) < self.chance)
        share = weights.flatten(1).mean(1, keepdim=True)
        return x.lerp(x.roll(1, 0), weights), targets.float().lerp(targets.float().roll(1, 0), share)


class Mixup(Mixing):
    """Blends by a share drawn from Beta(`alpha`, `alpha`) (Zhang and others, 2018)."""

    def __init__(self, alpha: float = 0.4, chance: float = 1.0) -> None:
        super().__init__(chance)
        self.alpha = alpha

    def weights(self, x: Tensor) -> Tensor:
        shares = torch.distributions.Beta(self.alpha, self.alpha).sample((len(x), *[1] * (x.ndim - 1)))
        return shares.to(x.device)


class CutMix(Mixing):
    """Pastes a box of uniformly random area; labels follow the area really pasted (Yun and others, 2019)."""

    def weights(self, x: Tensor) -> Tensor:
        axes = x.ndim - 2
        return box(x, [uniform(x) ** (1 / axes)] * axes, inside=False).float()
