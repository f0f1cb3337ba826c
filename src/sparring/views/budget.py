"""The size of a perturbation: how it is measured, and how `auto` steers it."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

Norm = Literal["l1", "l2"]

_GROWTH_PER_STEP = 0.02
_FASTEST_FALL = 4.0


def project(delta: Tensor, budget: float | Tensor, norm: Norm = "l1") -> Tensor:
    """Scale each sample so that its mean absolute value (l1) or root mean square (l2) is `budget`."""
    flat = delta.flatten(1)
    size = flat.abs().mean(1) if norm == "l1" else flat.norm(dim=1) / flat.shape[1] ** 0.5
    return delta * (budget / (size + 1e-4)).view(-1, *[1] * (delta.ndim - 1))


@dataclass(frozen=True)
class Steering:
    """Holds the confusion rate at `target`: the budget grows while views are easy and falls when they are hard."""

    target: float
    lowest: float
    highest: float

    def next_budget(self, budget: Tensor, confusion: Tensor, steps: int = 1) -> Tensor:
        # It may fall faster than it grows, since too much budget stops learning and too little only slows it.
        ease = (1 - confusion / self.target).clamp(min=-_FASTEST_FALL)
        return (budget * torch.exp(steps * _GROWTH_PER_STEP * ease)).clamp(self.lowest, self.highest)


class Budgeted(nn.Module):
    """A view that adds a perturbation of size `budget`, a buffer that is saved with the weights."""

    budget: Tensor
    steering: Steering | None = None

    def __init__(self, budget: float, clamp: bool = False) -> None:
        super().__init__()
        self.clamp = clamp
        self.register_buffer("budget", torch.tensor(float(budget)))

    def perturbation(self, x: Tensor) -> Tensor:
        """The change that a view adds to `x`, before any clamping."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        view = x + self.perturbation(x)
        return view.clamp(0, 1) if self.clamp else view
