"""Series run as images one row high, so one set of layers serves 1-D and 2-D input."""

import math
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.devices import memory_format


def as_planes(x: Tensor) -> Tensor:
    """Return (n, C, T) or (n, C, H, W) as 4-D, in the layout that suits its device."""
    planes = x.unsqueeze(2) if x.ndim == 3 else x
    return planes.contiguous(memory_format=memory_format(x.device))


def extent(size: int, dims: int, rows: int = 1) -> tuple[int, int]:
    """A kernel, stride or padding of `size` along each real axis, and `rows` along a series' single row."""
    return (size if dims == 2 else rows, size)


def cell_means(planes: Tensor, rows: int, columns: int) -> Tensor:
    """Adaptive average pooling, flattened. Uneven cells go by slices, since MPS and ONNX cannot pool those."""
    height, width = map(int, planes.shape[2:])
    if height % rows == width % columns == 0 and rows * columns > 1:
        return F.avg_pool2d(planes, (height // rows, width // columns)).permute(0, 2, 3, 1).flatten(1)

    def cells(size: int, count: int) -> list[slice]:
        return [slice(size * index // count, math.ceil(size * (index + 1) / count)) for index in range(count)]

    grid = product(cells(planes.shape[2], rows), cells(planes.shape[3], columns))
    return torch.cat([planes[:, :, down, across].mean((2, 3)) for down, across in grid], 1)
