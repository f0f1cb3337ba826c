"""Random inputs with the coarse structure of real ones, for when there is no data."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.layout import as_planes
from sparring.views.draws import normal, uniform

_LEAVES = 12


def dead_leaves(like: Tensor) -> Tensor:
    """Overlapping ellipses in [0, 1], large to small. Some lie on a plain black or white ground, as objects do."""
    rows, columns = (torch.linspace(-1, 1, side, device=like.device) for side in like.shape[2:])
    ground = uniform(like, -2.0, 1.3)
    plain = (ground <= 0) | (ground >= 1)
    x, reach = ground.clamp(0, 1).expand_as(like), torch.where(plain, 0.5, 1.0)
    for leaf in range(_LEAVES):
        across, down = (line - reach * uniform(like, -1, 1) for line in (columns, rows[:, None]))
        shear, wide, tall = (0.5 * normal(like, 1, 1, 1) for _ in range(3))
        distance = torch.hypot((across + shear * down) * wide.exp(), down * tall.exp())
        radius = 0.9 * (leaf + 1) ** -0.6 * uniform(like, 0.5, 1.5)
        colour = uniform(like) + 0.12 * normal(like, like.shape[1], 1, 1)
        x = x.lerp(colour.expand_as(x), (30 * (radius - distance)).sigmoid())
    return (x * (1 + 0.15 * drifting_noise(like[:, :1]))).clamp(0, 1)


def drifting_noise(like: Tensor) -> Tensor:
    """Noise of about unit spread at every scale, from an offset to single values, mixed anew for each sample."""
    size = as_planes(like).shape[2:]
    x, scales = torch.zeros_like(as_planes(like)), range(max(size).bit_length() + 1)
    shares = (2 * normal(like, len(scales))).softmax(1).sqrt()
    for scale in scales:
        coarse = normal(like, like.shape[1], *(max(side >> scale, 1) for side in size))
        x += shares[:, scale, None, None, None] * F.interpolate(coarse, size, mode="bilinear")
    return x.reshape(like.shape)
