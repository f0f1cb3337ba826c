"""Sensor series: channels over time or, for the paper preset, their spectrograms, which are treated as pictures."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.spectrograms import spectrograms
from sparring.modalities.image import Images
from sparring.modalities.modality import MOST_MIXED_CHANNELS, STANDARDISE, Defaults, Published
from sparring.modalities.parts import Channels
from sparring.modalities.signal import Signal
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import drifting_noise

# Without it, long runs learn to match the fine detail that overlapping crops share. It is steered
# because on smooth series that detail is the signal.
_NOISE = stage("relative_noise", budget=0.5, steering={"target": 0.05, "lowest": 0.01, "highest": 1.5})


class _Spectrograms(nn.Module):
    def forward(self, windows: Tensor) -> Tensor:
        return spectrograms(windows, torch)


class Series(Signal):
    input_name = "series"
    parts = Channels
    defaults = Defaults(4, 32, 0.7, 0.02, 0.2, {"target": 0.05, "lowest": 0.005, "highest": 0.15})
    published = Published(0.5, probe_reads="embedding", probe_weight_decay=1e-4)

    def small_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        if self.spec.paper:
            return Images(self.spec).small_encoder()
        extra = max(round(math.log2(self.spec.shape[-1] / 128)), 0)
        # Long series are first pooled by four at a time, so that the last layer sees as much of them.
        layers = [[32, 5, 4]] * (extra // 2) + [[32, 5, 2]] * (1 + extra % 2) + [[64, 5, 2], [128, 5, 1]]
        return {
            "channels": self.spec.shape[0],
            "stem": {"least_spread": 0.01},
            "layers": layers,
            "hidden": 256,
            "readouts": [[index + 1, 1, 1] for index in range(len(layers))],
        }

    def _crop(self) -> Stage:
        if self.spec.paper:
            return Images(self.spec).crop()
        return stage("crop", sides=(0.25, 0.4), output=0.33, time_only=True)

    def random_views(self, use_domain: bool) -> list[Stage]:
        mixed = self.spec.shape[0] <= MOST_MIXED_CHANNELS
        return [STANDARDISE, self._crop(), stage("channels", gain=0.1, mix=0.45 * mixed, rotate=0.5 * mixed), _NOISE]

    def expert_views(self) -> list[Stage]:
        return [STANDARDISE, self._crop(), *self.named_views("scaling", "time-mask", "jitter")]

    def front_end(self) -> nn.Module:
        return _Spectrograms() if self.spec.paper else nn.Identity()

    def front_end_example(self, count: int) -> Tensor:
        noise = drifting_noise(torch.empty(count, self.spec.shape[0], window_of(self.spec)))
        return noise if self.spec.paper else self.from_unbounded(noise)
