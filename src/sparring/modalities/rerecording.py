"""A view of waveforms that leaves a sound what it is, for a public model to be shown."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.public.audio import clip_lengths
from sparring.views.draws import normal, sometimes, uniform

_COLOURED_BANDS = 8


class OtherRecording(nn.Module):
    """A waveform at another speed and moment, or else through another microphone in another room's noise."""

    def forward(self, x: Tensor) -> Tensor:
        waves = x[:, 0]
        lengths = clip_lengths(waves)[:, None]
        changed = sometimes(0.5, self._replayed(waves, lengths), self._recorded_again(waves, lengths))
        return (changed * (torch.arange(waves.shape[1], device=x.device) < lengths))[:, None]

    @staticmethod
    def _replayed(waves: Tensor, lengths: Tensor) -> Tensor:
        count, middle = waves.shape[1], lengths / 2
        places = (torch.arange(count, device=waves.device) - middle) * uniform(waves, -0.2, 0.2).exp()
        places = places + middle * uniform(waves, 0.8, 1.2)
        before, after = (waves.gather(1, (places.long() + step).clamp(0, count - 1)) for step in (0, 1))
        return before.lerp(after, places.frac()) * ((places >= 0) & (places < count))

    @classmethod
    def _recorded_again(cls, waves: Tensor, lengths: Tensor) -> Tensor:
        noise = cls._coloured(torch.randn_like(waves), 10)
        level = (waves.square().sum(1, keepdim=True) / lengths).sqrt() * 10 ** (uniform(waves, -45, -15) / 20)
        noisy = cls._coloured(waves, 4) + noise * level / noise.std(1, keepdim=True)
        return noisy * 10 ** (6 * normal(waves, 1) / 20)

    @staticmethod
    def _coloured(waves: Tensor, decibels: float) -> Tensor:
        spectrum = torch.fft.rfft(waves)
        knots = decibels * normal(waves, 1, _COLOURED_BANDS)
        gains = F.interpolate(knots, spectrum.shape[1], mode="linear", align_corners=True)[:, 0]
        return torch.fft.irfft(spectrum * 10 ** (gains / 20), waves.shape[1])
