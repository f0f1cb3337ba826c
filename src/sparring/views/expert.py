"""Hand-made views that rest on knowledge of a domain. Each sample gets its own parameters."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.draws import normal, sometimes, uniform
from sparring.views.occlusion import Mask

_LUMA = (0.299, 0.587, 0.114)
# RGB to luma and two chroma axes. Turning the chroma plane shifts the hue.
_YIQ = (_LUMA, (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))


def _grey(x: Tensor) -> Tensor:
    if x.shape[1] != 3:
        return x.mean(1, keepdim=True)
    return _LUMA[0] * x[:, :1] + _LUMA[1] * x[:, 1:2] + _LUMA[2] * x[:, 2:]


class ColourJitter(nn.Module):
    """Brightness, contrast, saturation and hue, for images in [0, 1]."""

    to_yiq: Tensor
    from_yiq: Tensor

    def __init__(self, strength: float = 0.4, hue: float = 0.1, chance: float = 0.8) -> None:
        super().__init__()
        self.strength, self.hue, self.chance = strength, hue, chance
        self.register_buffer("to_yiq", torch.tensor(_YIQ), persistent=False)
        self.register_buffer("from_yiq", self.to_yiq.inverse(), persistent=False)

    def _shift_hue(self, x: Tensor, turns: Tensor) -> Tensor:
        angle = 2 * math.pi * turns.flatten()
        cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
        rotation = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], 1).view(-1, 3, 3)
        return (self.from_yiq.to(x) @ rotation @ self.to_yiq.to(x) @ x.flatten(2)).view(x.shape)

    def forward(self, x: Tensor) -> Tensor:
        brightness, contrast, saturation = (uniform(x, 1 - self.strength, 1 + self.strength) for _ in range(3))
        view = (x * brightness).clamp(0, 1)
        view = _grey(view).mean((2, 3), keepdim=True).lerp(view, contrast).clamp(0, 1)
        view = _grey(view).lerp(view, saturation).clamp(0, 1)
        if x.shape[1] == 3:
            view = self._shift_hue(view, uniform(x, -self.hue, self.hue)).clamp(0, 1)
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


class PCAColour(nn.Module):
    """Shifts colours along the batch's principal ones, each by its variance (Krizhevsky and others, 2012)."""

    def __init__(self, strength: float = 0.1) -> None:
        super().__init__()
        self.strength = strength

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.movedim(1, -1).flatten(0, -2)
        centred = pixels - pixels.mean(0)
        # Isotropic noise times the covariance is just that sum over eigenvectors.
        shift = self.strength * normal(x, x.shape[1]) @ (centred.T @ centred / len(pixels))
        return (x + shift[:, :, None, None]).clamp(0, 1)


class Sobel(nn.Module):
    """Replaces a picture by the strength of its edges."""

    def __init__(self, chance: float = 0.2) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        def slope(padded: Tensor) -> Tensor:
            across = padded[..., 2:] - padded[..., :-2]
            return (across[:, :, :-2] + 2 * across[:, :, 1:-1] + across[:, :, 2:]) / 4

        padded = F.pad(x, (1, 1, 1, 1), "replicate")
        edges = (slope(padded).square() + slope(padded.mT).mT.square() + 1e-12).sqrt()
        return sometimes(self.chance, edges.clamp(max=1), x)


class BandStop(nn.Module):
    """The frequency mask for a series: removes a random band, at most `widest` of the range. Levels stay."""

    def __init__(self, widest: float = 0.2) -> None:
        super().__init__()
        self.mask = Mask(widest)

    def forward(self, x: Tensor) -> Tensor:
        level = x.mean(-1, keepdim=True)
        return level + torch.fft.irfft(self.mask(torch.fft.rfft(x - level)), x.shape[-1])


class Floor(nn.Module):
    """Hides what lies more than a random depth under the peak of a log spectrogram, as background noise does."""

    def __init__(self, depths: tuple[float, float]) -> None:
        super().__init__()
        self.depths = depths

    def forward(self, x: Tensor) -> Tensor:
        return x.maximum(x.amax(list(range(1, x.ndim)), keepdim=True) - uniform(x, *self.depths))
