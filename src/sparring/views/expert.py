"""Hand-made views that rest on knowledge of a domain. Each sample gets its own parameters."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.draws import sometimes, uniform

# RGB to luma and two chroma axes. Turning the chroma plane shifts the hue.
_YIQ = ((0.299, 0.587, 0.114), (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))


def _grey(x: Tensor) -> Tensor:
    if x.shape[1] != 3:
        return x.mean(1, keepdim=True)
    return (x * x.new_tensor(_YIQ[0]).view(3, 1, 1)).sum(1, keepdim=True)


def _shift_hue(x: Tensor, turns: Tensor) -> Tensor:
    angle = 2 * math.pi * turns.flatten()
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    rotation = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], 1).view(-1, 3, 3)
    to_yiq = x.new_tensor(_YIQ)
    return (to_yiq.inverse() @ rotation @ to_yiq @ x.flatten(2)).view(x.shape)


class ColourJitter(nn.Module):
    """Brightness, contrast, saturation and hue, for images in [0, 1]."""

    def __init__(self, strength: float = 0.4, hue: float = 0.1, chance: float = 0.8) -> None:
        super().__init__()
        self.strength, self.hue, self.chance = strength, hue, chance

    def forward(self, x: Tensor) -> Tensor:
        brightness, contrast, saturation = (uniform(x, 1 - self.strength, 1 + self.strength) for _ in range(3))
        view = (x * brightness).clamp(0, 1)
        view = _grey(view).mean((2, 3), keepdim=True).lerp(view, contrast).clamp(0, 1)
        view = _grey(view).lerp(view, saturation).clamp(0, 1)
        if x.shape[1] == 3:
            view = _shift_hue(view, uniform(x, -self.hue, self.hue)).clamp(0, 1)
        return sometimes(self.chance, view, x)


class Grey(nn.Module):
    def __init__(self, chance: float = 0.2) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        return sometimes(self.chance, _grey(x), x)


class Blur(nn.Module):
    """Gaussian blur, with a kernel about a tenth of the image wide."""

    def __init__(self, sigmas: tuple[float, float] = (0.1, 2.0), chance: float = 0.5) -> None:
        super().__init__()
        self.sigmas, self.chance = sigmas, chance

    def forward(self, x: Tensor) -> Tensor:
        reach = max(min(x.shape[2:]) // 20, 1)
        taps = torch.arange(-reach, reach + 1, device=x.device).view(-1, 1, 1, 1, 1)
        weights = (-0.5 * (taps / uniform(x, *self.sigmas)) ** 2).softmax(0)
        view = F.pad(x, (reach,) * 4, "replicate")
        for axis in (2, 3):
            shifted = (weight * view.narrow(axis, i, x.shape[axis]) for i, weight in enumerate(weights))
            view = sum(shifted, x.new_zeros(()))
        return sometimes(self.chance, view, x)


class Mask(nn.Module):
    """Zeroes a random stretch of `axis`, at most `widest` of its length: time is -1, frequency -2."""

    def __init__(self, widest: float, axis: int = -1) -> None:
        super().__init__()
        self.widest, self.axis = widest, axis

    def forward(self, x: Tensor) -> Tensor:
        size = x.shape[self.axis]
        places = ((torch.arange(size, device=x.device) + 0.5) / size).view(-1, *[1] * (-1 - self.axis))
        width = uniform(x, 0, self.widest)
        start = uniform(x) * (1 - width)
        return x.masked_fill((places >= start) & (places < start + width), 0)


class Floor(nn.Module):
    """Hides what lies more than a random depth under the peak of a log spectrogram, as background noise does."""

    def __init__(self, depths: tuple[float, float]) -> None:
        super().__init__()
        self.depths = depths

    def forward(self, x: Tensor) -> Tensor:
        return x.maximum(x.amax(list(range(1, x.ndim)), keepdim=True) - uniform(x, *self.depths))
