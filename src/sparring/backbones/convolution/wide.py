"""Wide kernels with a few output channels, which leave most of a CPU's vector lanes idle."""

import torch
from torch import Tensor
from torch.nn import functional as F


def few_outputs(x: Tensor, weight: Tensor, padding: tuple[int, int], mode: str) -> Tensor:
    """Convolve down the rows with each of the kernel's columns as a channel, then shift and add those."""
    (rows, columns), taps = padding, weight.shape[3]
    by_column = F.conv2d(F.pad(x, (0, 0, rows, rows), mode), weight.permute(0, 3, 1, 2).flatten(0, 1).unsqueeze(3))
    # Which input column each tap of each output column reads.
    reads = F.pad(torch.eye(x.shape[3])[None], (columns, columns), mode)[0].unfold(1, taps, 1).mT.flatten(0, 1)
    summed = by_column.unflatten(1, (-1, taps)).permute(0, 3, 1, 4, 2).flatten(3) @ reads
    return summed.transpose(1, 2).contiguous(memory_format=torch.channels_last)
