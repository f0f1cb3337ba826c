"""Images: pixels in [0, 1], with two axes of position."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.data import InputSpec, Samples
from sparring.data.draws import seeded_rows
from sparring.data.images.fitting import LONGEST_SIDE
from sparring.errors import SparringError
from sparring.modalities import drawing
from sparring.modalities.matching import SIDE, zoomed_match
from sparring.modalities.modality import (
    MOST_MIXED_CHANNELS,
    NUISANCES,
    STANDARDISE,
    Defaults,
    Modality,
    PublicModel,
    Published,
)
from sparring.modalities.parts import Cells
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import dead_leaves

_LOOKED_AT, _LARGEST_GUESSED = 32, 512
_SKETCH = (8, 8)


def own_sizes(samples: Samples) -> set[tuple[int, int]]:
    """The heights and widths of some of the pictures, before the reader shrank them."""
    if max(samples.spec.shape[1:]) < LONGEST_SIDE:
        return {(samples.spec.shape[1], samples.spec.shape[2])}
    return {samples.original(int(row)).size[::-1] for row in seeded_rows(len(samples), _LOOKED_AT)}


class _PixelRange(nn.Module):
    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self.low, self.high = low, high

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.low) / (self.high - self.low)


class Images(Modality):
    input_name, time_only = "images", False
    parts = Cells
    # No viewmaker that was tried on pictures repaid its time.
    defaults = Defaults(
        4,
        128,
        0.12,
        0.04,
        0.1,
        {"target": 0.05, "lowest": 0.01, "highest": 0.5},
        viewmaker=False,
        mirrors=True,
        bfloat16=True,
        operations=4e13,
    )
    published = Published(batch_size=256, probe_batch_size=128, probe_schedule="steps")
    public_model = PublicModel(
        "hf:facebook/dinov2-small",
        "If these are everyday photos, a public model usually does much better than one trained on them alone. "
        "On satellite, microscope and other unusual images, your own often wins.",
    )

    def spec_at_own_size(self, samples: Samples) -> InputSpec:
        """The reader's small default suits our encoders, but would silently cripple a network trained on more."""
        sizes = own_sizes(samples)
        largest = max(map(max, sizes))
        if largest <= LONGEST_SIDE:
            return self.spec
        if len(sizes) > 1 or largest > _LARGEST_GUESSED:
            raise SparringError(
                "Your network does not say what size of picture it was trained on, and the files do not show it. "
                "Give it, as in --size 224."
            )
        return replace(self.spec, shape=(self.spec.shape[0], *sizes.pop()))

    @property
    def _crop_share(self) -> float:
        """The size of training crops. Small ones are cheap and hard, but a tiny picture has none to spare."""
        return 0.5 if min(self.spec.shape[1:]) >= 16 else 1.0

    def small_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        side = math.sqrt(self.spec.shape[1] * self.spec.shape[2])
        stride = 1 if side <= 20 else 2 if side <= 80 else 4
        # Larger pictures get more layers, so that the last one sees as much of the picture.
        extra = max(round(math.log2(side / stride / 16)), 0)
        return {
            "channels": self.spec.shape[0],
            "stem": {"components": 32, "stride": stride},
            "layers": [[64, 3, 2]] * extra + [[96, 3, 2], [192, 3, 2], [384, 1, 1]],
            "hidden": 768,
            "readouts": [[0, 1, 1], [-2, 2, 2], [-1, 1, 1]],
            "window": self._crop_share,
            "mirrored": mirrored,
        }

    def joined_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        small = self.small_encoder(mirrored)
        del small["readouts"]
        maps = list(range(1, len(small["layers"]) + 1))
        pooled = [["maps", maps, "mean"], ["position", [-2], "grid"], ["colour", [0], "log"]]
        return {**small, "hidden": 1536, "pooled": pooled, "fixed": [], "nuisances": NUISANCES, "landmarks": 768}

    def crop(self, flip: float = 0.0) -> Stage:
        share = self._crop_share
        return stage("crop", sides=(0.35, 0.75) if share < 1 else (0.7, 1.0), output=share, flip=flip)

    def random_views(self, use_domain: bool) -> list[Stage]:
        mix = 0.17 * (self.spec.shape[0] <= MOST_MIXED_CHANNELS)
        channels = stage("channels", gain=0.1, mix=mix, offset=0.15, shared_gain=0.3, shared_offset=0.4)
        return [STANDARDISE, self.crop(), channels]

    def expert_views(self) -> list[Stage]:
        return [self.crop(flip=0.5), stage("colour_jitter"), stage("grey"), STANDARDISE]

    def published_expert_views(self) -> list[Stage]:
        crop = stage("crop", sides=(0.2**0.5, 1.0), flip=0.5)
        return [crop, stage("colour_jitter"), stage("grey"), stage("blur"), STANDARDISE]

    def published_views(self, perturbation: list[Stage]) -> list[Stage]:
        return [*({**each, "clamp": True} for each in perturbation), STANDARDISE]

    def student_views(self) -> list[Stage]:
        return [stage("crop", sides=(0.55, 1.0)), stage("channels", shared_gain=0.1, shared_offset=0.1)]

    def raw_views(self) -> dict[str, Stage]:
        return {
            **{name: stage(name) for name in ("resize", "flip", "rotation")},
            "colour": stage("colour_jitter"),
            "pca-colour": stage("pca_colour"),
            **{name: stage(name) for name in ("grey", "blur", "sobel")},
            **{f"erase-{fill}": stage("erasing", fill=fill) for fill in ("black", "white", "random")},
        }

    def made_up(self, count: int, device: Any = None) -> Tensor:
        return dead_leaves(torch.empty(count, *self.spec.shape, device=device))

    def from_unit(self, unit: Tensor, deviations: float) -> Tensor:
        return unit

    def in_range(self, x: Tensor) -> Tensor:
        return x.clamp(0, 1)

    def front_end(self) -> nn.Module:
        return _PixelRange(*self.spec.pixel_range)

    def front_end_example(self, count: int) -> Tensor:
        low, high = self.spec.pixel_range
        return low + (high - low) * self.made_up(count)

    def sketch(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(x.mean(1), _SKETCH).flatten(1)

    def comparable(self, x: Tensor) -> Tensor:
        return F.interpolate(x[:, :3], (SIDE, SIDE), mode="bilinear", antialias=True)

    def match(self, first: Tensor, second: Tensor) -> Tensor:
        return zoomed_match(first, second)

    def picture(self, x: np.ndarray) -> str:
        return drawing.png(x[:3] if len(x) >= 3 else x[:1])

    def change_picture(self, delta: np.ndarray) -> str:
        return self.picture(0.5 + self.in_deviations(delta) / 2)
