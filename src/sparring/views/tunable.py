"""Views of a signal with one strength each, which pretraining fits to the data. Time is the last axis."""

import math
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.draws import normal, uniform
from sparring.views.generic import Crop
from sparring.views.occlusion import box

_KNOTS = 6
_SHORTEST_CROP, _STRETCH = 8, 0.2


def _curves(x: Tensor, count: int, length: int, knots: int = _KNOTS) -> Tensor:
    """(n, count, length) smooth random curves of about unit spread."""
    return F.interpolate(normal(x, count, knots), length, mode="linear", align_corners=True)


def _spread(x: Tensor) -> Tensor:
    return (x - x.mean(-1, keepdim=True)).square().mean(-1, keepdim=True).sqrt()


def _resampled(x: Tensor, places: Tensor, axis: int) -> Tensor:
    """`x` at fractional `places` along `axis`, which broadcast against it."""
    last = x.shape[axis] - 1
    places = places.clamp(0, last)
    below = places.long()
    lower, upper = (x.gather(axis, each.expand_as(x)) for each in (below, (below + 1).clamp(max=last)))
    return lower.lerp(upper, places - below)


def _unpadded(x: Tensor) -> Tensor:
    """(n, 1) the share of the time before every channel stays as it ends. Crops of padding would all be alike."""
    moving, length = (x != x[..., -1:]).flatten(1, -2).any(1), x.shape[-1]
    return ((moving * torch.arange(2, length + 2, device=x.device)).amax(1, keepdim=True) / length).to(x.dtype)


class Tunable(nn.Module):
    """`strength` is a buffer, saved with the weights. With `most`, it is fitted, up to that."""

    strength: Tensor
    title: ClassVar[str]
    effect: ClassVar[str]
    """What the view does, in words, with a place for the strength."""

    def __init__(self, strength: float, most: float | None = None) -> None:
        super().__init__()
        self.most = most
        self.register_buffer("strength", torch.tensor(float(strength)))

    def in_words(self) -> str:
        return self.effect.format(self.strength.item())


class Warp(Tunable):
    title, effect = "Warp", "speeds up and slows down by about {:.0%}"

    def forward(self, x: Tensor) -> Tensor:
        length = x.shape[-1]
        speed = (self.strength * _curves(x, 1, length)).exp()
        places = (speed.cumsum(2) - speed / 2) * (length / speed.sum(2, keepdim=True)) - 0.5
        return _resampled(x, places.view(len(x), *[1] * (x.ndim - 2), length), -1)


class Leak(Tunable):
    title, effect = "Channel mixing", "leaks about {:.0%} of the other channels into each"

    def forward(self, x: Tensor) -> Tensor:
        count = x.shape[1]
        return torch.baddbmm(x, normal(x, count, count) * (self.strength / math.sqrt(count)), x)


class Swell(Tunable):
    title, effect = "Gain", "makes each channel stronger or weaker by about {:.0%}, changing slowly"

    def forward(self, x: Tensor) -> Tensor:
        steady, changing = normal(x, x.shape[1], 1), _curves(x, *x.shape[1:])
        return x * (self.strength * 0.7 * (steady + changing)).exp()


class Drift(Tunable):
    title, effect = "Drift", "adds a slow wander of {:.0%} of each channel's spread"

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(x, self.strength * _spread(x), _curves(x, *x.shape[1:]))


class Jitter(Tunable):
    title, effect = "Noise", "adds noise of up to {:.0%} of each channel's spread"

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(x, self.strength * uniform(x) * _spread(x), normal(x, *x.shape[1:]))


class Gap(Tunable):
    title, effect = "Mask", "hides up to {:.0%} of the time"

    def forward(self, x: Tensor) -> Tensor:
        return torch.where(box(x, [self.strength * uniform(x)], inside=False), x.mean(-1, keepdim=True), x)


class Pitch(Tunable):
    title, effect = "Pitch", "moves the sound up or down by about {:.1f} mel bands"

    def forward(self, x: Tensor) -> Tensor:
        bands = x.shape[2]
        shift = self.strength * (normal(x, 1, 1) + _curves(x, 1, bands, knots=3) / 2)
        return _resampled(x, (torch.arange(bands, device=x.device) + shift)[..., None], 2)


class Tone(Tunable):
    title, effect = "Tone", "makes low, middle or high bands louder or softer by {:.2f} standard deviations"

    def forward(self, x: Tensor) -> Tensor:
        return x + self.strength * _curves(x, 1, x.shape[2], knots=5)[..., None]


class Background(Tunable):
    """Hides what lies more than a random depth under the peak of a log spectrogram, as background noise does."""

    title, effect = "Background", "covers the quiet parts with noise, whose tone varies by {:.2f} standard deviations"

    def forward(self, x: Tensor) -> Tensor:
        colour = _curves(x, 1, x.shape[2], knots=3)[..., None] + normal(x, *x.shape[1:]) / 3
        return x.maximum(x.amax((2, 3), keepdim=True) - uniform(x, 1.5, 5.0) + self.strength * colour)


class Crops(Crop):
    """Short and long crops in time, which take turns. Each is stretched or squeezed a little, and avoids padding.

    Their `shares` of the input's length are a buffer. With `choices`, the short one is fitted, as one of those.
    """

    shares: Tensor

    def __init__(self, shares: list[float], choices: list[float] | None = None) -> None:
        super().__init__((shares[0], shares[0]), shares[0], time_only=True)
        self.choices, self.turn = choices, 0
        self.register_buffer("shares", torch.tensor(shares))

    @cached_property
    def known_shares(self) -> list[float]:
        """Read once, so that no step waits for a GPU."""
        return [round(share, 4) for share in self.shares.tolist()]

    def shorten_to(self, share: float) -> None:
        self.shares[0] = self.known_shares[0] = share

    def forward(self, x: Tensor, filled: Tensor | None = None) -> Tensor:
        share = min(max(self.known_shares[self.turn], _SHORTEST_CROP / x.shape[-1]), 1.0)
        crop = Crop((share * (1 - _STRETCH), min(share * (1 + _STRETCH), 1.0)), share, time_only=True)
        return crop(x, _unpadded(x) if filled is None else filled)
