"""Sensor series: channels over time or, for the paper preset, their spectrograms, which are treated as pictures."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from sparring.data import InputSpec
from sparring.data.sensors import units
from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.spectrograms import spectrograms
from sparring.modalities.image import Images
from sparring.modalities.modality import MOST_MIXED_CHANNELS, STANDARDISE, Defaults, Published
from sparring.modalities.parts import Channels
from sparring.modalities.signal import Signal
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import drifting_noise

_CROPS = stage("crops", shares=[0.33, 0.85], choices=[0.2, 0.33, 0.45])


class _AsRead(nn.Module):
    """What the reader does to windows: a stored `--scale`, the paper's spectrograms, and blanking ignored channels."""

    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        self.paper, shape = spec.paper, (-1, *[1] * (len(spec.shape) - 1))
        self.factors = nn.Buffer(torch.from_numpy(units.factors(spec.reading.scale or (), spec))[:, None])
        blank = [name in (spec.reading.ignore_columns or ()) for name in units.channel_names(spec)]
        self.blank, self.mean = (nn.Buffer(torch.tensor(values).view(shape)) for values in (blank, spec.mean))

    def forward(self, windows: Tensor) -> Tensor:
        windows = windows * self.factors
        return torch.where(self.blank, self.mean, spectrograms(windows, torch) if self.paper else windows)


class Series(Signal):
    input_name = "series"
    parts = Channels
    defaults = Defaults(
        4,
        64,
        0.5,
        0.02,
        0.2,
        {"target": 0.05, "lowest": 0.08, "highest": 0.15},
        batch_size=48,
        epochs=30,
        fewest_steps=500,
        crop_area=0.4,
        random_level=0.1,
    )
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

    def joined_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        if self.spec.paper:
            return self.small_encoder()
        channels, length = self.spec.shape
        extra = max(round(math.log2(length / 128)), 0)
        # Long series are first shortened, so that the last layer sees as much of them and a step costs no more.
        layers = [[32, 9, 2, 2]] * (extra >= 2) + [[32, 5, 4]] * (extra // 2 - 1) + [[32, 5, 2]] * (extra % 2)
        layers += [[32, 5, 2], [64, 5, 1, 2], [128, 3, 1]]
        size = {"channels": channels, "length": length}
        # Kernels and shapelets cost in proportion to the channels, and one window's prediction has to stay quick.
        few = channels <= 3
        return {
            "channels": channels,
            "stem": {"least_spread": 0.01},
            "layers": layers,
            "hidden": 384,
            "pooled": [["maps", list(range(1, len(layers) + 1)), "mean"], ["position", [-2], "stretches"]],
            "stretches": 4,
            "fixed": [
                ["kernels", {**size, "width": 1368 if few else 900}],
                *[["shapelets", {**size, "width": 384}]] * few,
                ["spectrum", size],
                ["amplitude", {"channels": channels, "waves": 128}],
            ],
            "nuisances": 48,
            "landmarks": 704,
            "unit_length": True,
        }

    def _crop(self) -> Stage:
        if self.spec.paper:
            return Images(self.spec).crop()
        return stage("crop", sides=(0.25, 0.4), output=0.33, time_only=True)

    def random_views(self, use_domain: bool) -> list[Stage]:
        channels = self.spec.shape[0]
        mixed = 1 < channels <= MOST_MIXED_CHANNELS
        if self.spec.paper:
            return [STANDARDISE, self._crop(), stage("channels", gain=0.1, mix=0.45 * mixed)]
        return [
            STANDARDISE,
            _CROPS,
            stage("warp", strength=0.0, most=0.6),
            *[stage("leak", strength=0.5, most=0.8)] * mixed,
            stage("swell", strength=0.1, most=0.5),
            stage("drift", strength=0.0, most=0.6),
            stage("jitter", strength=0.5, most=1.0),
            stage("gap", strength=0.0, most=0.4),
        ]

    def expert_views(self) -> list[Stage]:
        return [STANDARDISE, self._crop(), *self.named_views("scaling", "time-mask", "jitter")]

    def front_end(self) -> nn.Module:
        spec = self.spec
        return _AsRead(spec) if spec.paper or spec.reading.scale or spec.reading.ignore_columns else nn.Identity()

    def front_end_example(self, count: int) -> Tensor:
        noise = drifting_noise(torch.empty(count, self.spec.shape[0], window_of(self.spec)))
        return noise if self.spec.paper else self.from_standard(noise)
