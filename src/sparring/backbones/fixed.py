"""Features of a series that need no training. Each takes (n, channels, time) of any length and gives `width` values."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TAPS = 9
_THRESHOLDS, _RESPONSES_SORTED = 3, 1024
# A response counts as over its threshold gradually, within this share of its spread, so that rounding changes little.
_SOFTNESS, _FINEST = 0.25, 1e-4
_SHORTEST_STRIDED = 64
_SHAPELET_TAPS, _SHAPELET_SCALES = 11, 4
_LONGEST_FRAME, _SPECTRUM_VALUES = 128, 384
_MOST_CHANNELS = 24
_FAINTEST_POWER = 1e-5


class Fixed(nn.Module):
    width: int

    def initialise(self, x: Tensor) -> None:
        """Fit whatever starts from the data."""


def log_power(power: Tensor) -> Tensor:
    # Not `power + _FAINTEST_POWER`: the ONNX optimiser takes so small an addend for zero.
    return (power / _FAINTEST_POWER + 1).log()


def _pooled(x: Tensor, factor: int) -> Tensor:
    return F.avg_pool1d(x, factor) if 1 < factor <= x.shape[2] else x


def _kept_channels(channels: int) -> range:
    """Features that are made for each channel take an even spread of them, if they are many."""
    return range(0, channels, math.ceil(channels / _MOST_CHANNELS))


class _KernelScale(nn.Module):
    """Random kernels of one dilation. Each mixes a few channels, and is blind to their level."""

    kernels: Tensor
    thresholds: Tensor

    def __init__(self, channels: int, count: int, dilation: int, stride: int) -> None:
        super().__init__()
        self.dilation, self.stride = dilation, stride
        taps = torch.randn(count, 1, _TAPS)
        mixed = (min(channels, _TAPS) + 1) ** torch.rand(count, 1, 1)
        chosen = torch.rand(count, channels, 1).argsort(1) + 1 <= mixed
        self.register_buffer("kernels", (taps - taps.mean(2, keepdim=True)) * torch.randn(count, channels, 1) * chosen)
        self.register_buffer("thresholds", torch.zeros(_THRESHOLDS, count, 1))

    def responses(self, x: Tensor) -> Tensor:
        return F.conv1d(x, self.kernels, None, self.stride, self.dilation * (_TAPS // 2), self.dilation)

    def initialise(self, x: Tensor) -> None:
        """The thresholds are random quantiles of the responses, one from each equal band."""
        responses = self.responses(x).transpose(0, 1).flatten(1)
        draws = torch.Generator().manual_seed(0)  # the kernels are random already
        responses = responses[:, torch.randperm(responses.shape[1], generator=draws)[:_RESPONSES_SORTED]].sort().values
        shares = (torch.arange(_THRESHOLDS) + torch.rand(len(responses), _THRESHOLDS, generator=draws)) / _THRESHOLDS
        quantiles = responses.gather(1, (shares * (responses.shape[1] - 1)).round().long())
        spread = (responses - responses.mean(1, keepdim=True)).abs().mean(1, keepdim=True)
        # Where a few loud stretches dwarf the rest, the mean spread would blur it. So half go by the faint responses.
        moving = responses.abs().where(responses.abs() > _FINEST / 10, torch.nan)
        spread[::2] = moving.nanquantile(0.25, 1, keepdim=True).nan_to_num(1.0)[::2]
        softness = (_SOFTNESS * spread).clamp(min=_FINEST)
        self.kernels /= softness[..., None]
        self.thresholds.copy_((quantiles / softness - 0.5).T[..., None])

    def forward(self, x: Tensor) -> Tensor:
        return (self.responses(x)[:, None] - self.thresholds).clamp_(0, 1).mean(3)


class Kernels(Fixed):
    """How often random kernels' responses pass a threshold, as in MiniRocket (Dempster and others, 2021).

    Wide kernels run on a series that is pooled first, so all scales together cost about three times the finest.
    """

    def __init__(self, channels: int, length: int, width: int) -> None:
        super().__init__()
        count = int(math.log2(max((length - 1) / (_TAPS - 1), 1)) + 0.3) + 1
        each = width // count // _THRESHOLDS
        strides = [1 + (length >> max(scale - 1, 0) >= _SHORTEST_STRIDED) for scale in range(count)]
        self.scales = nn.ModuleList(
            _KernelScale(channels, each, 1 + (scale > 0), stride) for scale, stride in enumerate(strides)
        )
        self.width = count * each * _THRESHOLDS

    def _pyramid(self, x: Tensor) -> list[Tensor]:
        levels = [x - x.mean(2, keepdim=True)] * 2  # centred, so that the padding makes no large step
        while len(levels) < len(self.scales):
            levels.append(_pooled(levels[-1], 2))
        return levels[: len(self.scales)]

    def initialise(self, x: Tensor) -> None:
        for scale, level in zip(self.scales, self._pyramid(x), strict=True):
            assert isinstance(scale, _KernelScale)
            scale.initialise(level)

    def forward(self, x: Tensor) -> Tensor:
        shares = torch.cat([scale(level) for scale, level in zip(self.scales, self._pyramid(x), strict=True)], 2)
        # Log odds, so that rare events count.
        return ((shares + 0.01) / (1.01 - shares)).log().flatten(1)


class _ShapeletScale(nn.Module):
    shapes: Tensor

    def __init__(self, channels: int, count: int, pooling: int) -> None:
        super().__init__()
        self.pooling, self.dilation = pooling, min(pooling, 2)
        self.register_buffer("shapes", torch.zeros(count, channels * _SHAPELET_TAPS))

    def _patches(self, x: Tensor) -> Tensor:
        """(n, places, values), each without its level and at unit length."""
        if 1 < self.pooling <= x.shape[2]:
            x = F.avg_pool1d(x, self.pooling, self.pooling // 2)
        taps = self.dilation * (torch.arange(_SHAPELET_TAPS, device=x.device) - _SHAPELET_TAPS // 2)
        length = int(x.shape[2])
        patches = x[..., (torch.arange(length, device=x.device)[:, None] + taps).clamp(0, length - 1)]
        patches = (patches - patches.mean(3, keepdim=True)).transpose(1, 2).flatten(2)
        return patches / (patches.square().sum(2, keepdim=True) + 1e-3).sqrt()

    def initialise(self, x: Tensor) -> None:
        patches = self._patches(x).flatten(0, 1)
        draws = torch.Generator().manual_seed(0)  # the samples are a random draw already
        self.shapes.copy_(patches[torch.randint(len(patches), (len(self.shapes),), generator=draws)])

    def forward(self, x: Tensor) -> Tensor:
        patches = self._patches(x)
        gaps = (patches.square().sum(2, keepdim=True) - patches @ (2 * self.shapes.T)).amin(1)
        return ((gaps + self.shapes.square().sum(1)).relu() + 1e-3).sqrt()


class Shapelets(Fixed):
    """How near a series comes, anywhere, to each of some short shapes from the data, at the widest few scales."""

    def __init__(self, channels: int, length: int, width: int) -> None:
        super().__init__()
        count = int(math.log2(max(length / (1.3 * _SHAPELET_TAPS), 1))) + 1
        poolings = [2**scale for scale in range(count)][-_SHAPELET_SCALES:]
        self.scales = nn.ModuleList(_ShapeletScale(channels, width // len(poolings), each) for each in poolings)
        self.width = width // len(poolings) * len(poolings)

    def initialise(self, x: Tensor) -> None:
        for scale in self.scales:
            assert isinstance(scale, _ShapeletScale)
            scale.initialise(x)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([scale(x) for scale in self.scales], 1)


class _Welch(nn.Module):
    """Power in `bands` equal bands, averaged over half-overlapping frames."""

    waves: Tensor
    bands: Tensor

    def __init__(self, pooling: int, frame: int, bands: int) -> None:
        super().__init__()
        self.pooling, self.frame = pooling, frame
        bins = frame // 2
        phases = 2 * math.pi / frame * torch.outer(torch.arange(frame), torch.arange(1, bins + 1))
        taper = (math.pi * (torch.arange(frame) + 1) / (frame + 1)).sin()[:, None] / frame**0.5
        waves = torch.cat([phases.cos(), phases.sin()], 1) * taper
        self.register_buffer("waves", waves - waves.mean(0), persistent=False)
        self.register_buffer("bands", F.adaptive_avg_pool1d(torch.eye(bins), min(bands, bins)).repeat(2, 1), False)

    def forward(self, x: Tensor) -> Tensor:
        x = _pooled(x, self.pooling)
        if x.shape[2] < self.frame:
            x = F.pad(x, (0, self.frame - x.shape[2]), "replicate")
        if x.shape[2] == self.frame:
            return (x @ self.waves).square() @ self.bands
        frames = F.conv1d(x.flatten(0, 1)[:, None], self.waves.T[:, None], stride=self.frame // 2)
        return frames.square().mean(2).view(-1, x.shape[1], self.waves.shape[1]) @ self.bands


class Spectrum(Fixed):
    """Each channel's log power spectrum. A long series also gets finer ones of its lower frequencies."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        self.kept = _kept_channels(channels)
        poolings = {1, max(round(math.sqrt(length / _LONGEST_FRAME)), 1), math.ceil(length / _LONGEST_FRAME)}
        bands = _SPECTRUM_VALUES // len(self.kept) // len(poolings)
        spectra = [_Welch(each, max(min(length // each, _LONGEST_FRAME), 2), bands) for each in sorted(poolings)]
        self.spectra = nn.ModuleList(spectra)
        self.width = len(self.kept) * sum(each.bands.shape[1] for each in spectra)

    def forward(self, x: Tensor) -> Tensor:
        x = x[:, :: self.kept.step]
        return log_power(torch.cat([spectrum(x) for spectrum in self.spectra], 2)).flatten(1)


def statistics(x: Tensor) -> Tensor:
    """The mean, log variance, highest and lowest value of each row of `x`."""
    mean = x.mean(2, keepdim=True)
    return torch.cat([mean.flatten(1), log_power((x - mean).square().mean(2)), x.amax(2), x.amin(2)], 1)


class Amplitude(Fixed):
    """The statistics of each channel and of its steps, and `waves` random Fourier features of them.

    Those let a linear classifier pick out a level that lies between two others.
    """

    directions: Tensor
    phases: Tensor

    def __init__(self, channels: int, waves: int) -> None:
        super().__init__()
        self.kept = _kept_channels(channels)
        count = 8 * len(self.kept)
        self.register_buffer("directions", torch.randn(waves, count) / count**0.5)
        self.register_buffer("phases", 2 * math.pi * torch.rand(waves))
        self.width = count + waves

    def _statistics(self, x: Tensor) -> Tensor:
        x = x[:, :: self.kept.step]
        return statistics(torch.cat([x, x - F.pad(x, (1, 0), "replicate")[..., :-1]], 1))

    def initialise(self, x: Tensor) -> None:
        self.directions /= self._statistics(x).std(0, correction=0).clamp(min=0.05)

    def forward(self, x: Tensor) -> Tensor:
        plain = self._statistics(x)
        return torch.cat([plain, F.linear(plain, self.directions, self.phases).cos()], 1)


class BandLevels(Fixed):
    """The statistics of each band of a spectrogram: its loudness and tone, which the learned layers do not see."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.width = 4 * bands

    def forward(self, x: Tensor) -> Tensor:
        return statistics(x)
