"""The orthonormal discrete cosine transform over every axis after batch and channel."""

import math

import torch
from torch import Tensor


def _basis(size: int, like: Tensor) -> Tensor:
    steps = torch.arange(size, device=like.device)
    # The angle is reduced in integers, so long axes keep their precision.
    turns = steps[:, None] * (2 * steps + 1) % (4 * size)
    basis = torch.cos(turns.to(like.dtype) * (math.pi / (2 * size))) * math.sqrt(2 / size)
    basis[0] /= math.sqrt(2)
    return basis


def dct(x: Tensor, inverse: bool = False) -> Tensor:
    """Apply the DCT-II, or its inverse, along time or along height and width."""
    for axis in range(2, x.ndim):
        basis = _basis(x.shape[axis], x)
        x = (x.movedim(axis, -1) @ (basis if inverse else basis.T)).movedim(-1, axis)
    return x
