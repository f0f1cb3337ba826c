"""Winograd convolution and its gradients, on channels-last tensors, a cache-sized chunk at a time.

The transforms are sparse sums of whole pixels, which `embedding_bag` does at about the speed of a copy.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.convolution.transforms import Axis, transforms

_VALUES_IN_A_CHUNK = 2**19
# Fewer would not repay reading the transformed weights.
_FEWEST_TILES_IN_A_CHUNK = 256


class _SparseMap:
    """Multiplies (pixels, channels) by each of the sparse `matrices` in turn."""

    def __init__(self, *matrices: sparse.sparray) -> None:
        self.bags = [
            (torch.tensor(m.indices).int(), torch.tensor(m.indptr[:-1]).int(), torch.tensor(m.data).float())
            for m in map(sparse.csr_array, matrices)
        ]

    def __call__(self, pixels: Tensor) -> Tensor:
        # Given a tensor that needs gradients, `embedding_bag` prepares for them even if they are off.
        pixels = (pixels if torch.is_grad_enabled() else pixels.detach()).flatten(0, -2)
        for indices, offsets, weights in self.bags:
            pixels = F.embedding_bag(indices, pixels, offsets, mode="sum", per_sample_weights=weights)
        return pixels


@lru_cache(128)
def _tiling(rows: Axis, columns: Axis, samples: int, side: str) -> tuple[_SparseMap, _SparseMap]:
    """The map from the pixels on one `side`, `before` or `after`, to (points, tiles), and its transpose."""
    down, across = (getattr(transforms(axis), side) for axis in (rows, columns))

    def along(matrix: np.ndarray, outer: int, inner: int) -> sparse.sparray:
        flat = sparse.coo_array(matrix.reshape(-1, matrix.shape[2]))
        return sparse.kron(sparse.eye_array(outer), sparse.kron(flat, sparse.eye_array(inner), "coo"), "csr")

    order = np.arange(samples * down[..., 0].size * across[..., 0].size)
    order = order.reshape(samples, *down.shape[:2], *across.shape[:2]).transpose(1, 3, 0, 2, 4).ravel()
    steps = [along(across, samples * down[..., 0].size, 1)[order]]
    if down.size > 1:
        steps.insert(0, along(down, samples, across.shape[2]))
    return _SparseMap(*steps), _SparseMap(*(step.T for step in reversed(steps)))


class _Winograd(torch.autograd.Function):
    """`x` is (n, rows, columns, inputs) and `weights`, already transformed, (points, inputs, outputs)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, rows: Axis, columns: Axis) -> Tensor:
        points, inputs, outputs = weights.shape
        tiles = transforms(rows).before.shape[1] * transforms(columns).before.shape[1]
        chunk = max(max(_VALUES_IN_A_CHUNK // (points * max(inputs, outputs)), _FEWEST_TILES_IN_A_CHUNK) // tiles, 1)
        y = torch.empty(len(x), outputs, rows.outputs, columns.outputs, memory_format=torch.channels_last)
        for part, result in zip(x.split(chunk), y.permute(0, 2, 3, 1).split(chunk), strict=True):
            before, after = (_tiling(rows, columns, len(part), side) for side in ("before", "after"))
            result.copy_(after[1](before[0](part).view(points, -1, inputs) @ weights).view(result.shape))
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weights)
        ctx.axes, ctx.chunk, ctx.shape = (rows, columns), chunk, x.shape
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        x, weights = ctx.saved_tensors
        points, inputs, outputs = weights.shape
        of_x = gradient.new_empty(ctx.shape) if ctx.needs_input_grad[0] else None
        of_weights = torch.zeros_like(weights) if ctx.needs_input_grad[1] else None
        for start in range(0, len(gradient), ctx.chunk):
            samples = slice(start, start + ctx.chunk)
            part = gradient[samples].permute(0, 2, 3, 1).contiguous()
            before, after = (_tiling(*ctx.axes, len(part), side) for side in ("before", "after"))
            tiles = after[0](part).view(points, -1, outputs)
            if of_weights is not None:
                of_weights.baddbmm_(before[0](x[samples]).view(points, -1, inputs).mT, tiles)
            if of_x is not None:
                of_x[samples] = before[1](tiles @ weights.mT).view(-1, *ctx.shape[1:])
        return of_x, of_weights, None, None


def winograd(x: Tensor, weight: Tensor, rows: Axis, columns: Axis) -> Tensor:
    """The convolution of float32 `x` with `weight`, as the two axes describe it. The result is channels-last."""
    spread = torch.from_numpy(np.kron(transforms(rows).weights, transforms(columns).weights)).float()
    weights = (spread @ weight.permute(2, 3, 1, 0).reshape(spread.shape[1], -1)).unflatten(1, weight.shape[1::-1])
    return _Winograd.apply(x.permute(0, 2, 3, 1).contiguous(), weights, rows, columns)
