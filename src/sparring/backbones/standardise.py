"""Per-channel standardisation with the statistics of the training data."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        # Not among the weights: the model's description holds them.
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("std", torch.tensor(std), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not len(self.mean):
            return x  # tokens
        shape = (-1, *[1] * (x.ndim - 2))
        return (x - self.mean.view(shape)) / self.std.view(shape)

    def undo(self, standardised: Tensor) -> Tensor:
        shape = (-1, *[1] * (standardised.ndim - 2))
        return standardised * self.std.view(shape) + self.mean.view(shape)
