"""Optimisers and learning-rate schedules, as a recipe names them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.optim import Optimizer

from sparring.training.muon import Muon
from sparring.training.optimisers import Adam, AdamW

_WARM_UP, _DECAY = 0.05, 0.7


@dataclass(frozen=True)
class Optimisation:
    optimiser: Literal["muon", "adamw", "sgd"]
    learning_rate: float
    weight_decay: float = 0.0
    schedule: Literal["trapezoid", "constant", "steps"] = "trapezoid"

    def build(self, parameters: Iterable[Tensor]) -> dict[str, Optimizer]:
        trained = [p for p in parameters if p.requires_grad]
        rate, decay = self.learning_rate, self.weight_decay
        if self.optimiser == "sgd":
            return {"weights": torch.optim.SGD(trained, rate, momentum=0.9, weight_decay=decay, fused=True)}
        if self.optimiser == "adamw":
            return {"weights": AdamW(trained, rate, weight_decay=decay, fused=True)}
        return {
            "weights": Muon([p for p in trained if p.ndim > 1], rate, weight_decay=decay),
            "scales": Adam([p for p in trained if p.ndim <= 1], rate / 10, fused=True),
        }

    def rate_factor(self, fraction: float) -> float:
        if self.schedule == "trapezoid":
            return min(0.05 + fraction / _WARM_UP, 1.0, (1 - fraction) / _DECAY)
        if self.schedule == "steps":
            return 0.1 ** ((fraction >= 0.6) + (fraction >= 0.8))
        return 1.0
