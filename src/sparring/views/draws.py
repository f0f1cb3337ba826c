"""Random parameters, one set for each sample, shaped to broadcast against its batch."""

import torch
from torch import Tensor


def uniform(x: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
    return low + (high - low) * torch.rand(len(x), *[1] * (x.ndim - 1), device=x.device)


def normal(x: Tensor, *shape: int) -> Tensor:
    """Standard normal values of shape (n, *shape)."""
    return torch.randn(len(x), *shape, device=x.device)


def sometimes(chance: float, changed: Tensor, x: Tensor) -> Tensor:
    return torch.where(uniform(x) < chance, changed, x)
