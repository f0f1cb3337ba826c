"""Series run as images one row high, so one set of layers serves 1-D and 2-D input."""

import torch
from torch import Tensor


def as_planes(x: Tensor) -> Tensor:
    """Return (n, C, T) or (n, C, H, W) as 4-D and channels-last, the layout that convolves fastest."""
    planes = x.unsqueeze(2) if x.ndim == 3 else x
    return planes.contiguous(memory_format=torch.channels_last)


def extent(size: int, dims: int, rows: int = 1) -> tuple[int, int]:
    """A kernel, stride or padding of `size` along each real axis, and `rows` along a series' single row."""
    return (size if dims == 2 else rows, size)
