"""Audio: log-mel spectrograms, whose bands are treated as channels."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from sparring.data import InputSpec, Samples
from sparring.data.audio.log_mel import constants_of, front_end
from sparring.data.audio.pieces import window_samples
from sparring.errors import SparringError
from sparring.modalities.drawing import data_address, playable
from sparring.modalities.modality import NUISANCES, STANDARDISE, Defaults, PublicModel, Published, narrowed
from sparring.modalities.parts import Moments
from sparring.modalities.rerecording import OtherRecording
from sparring.modalities.signal import Signal
from sparring.views.generic import Crop
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import drifting_noise

_CROP = stage("crop", sides=(0.55, 0.95), output=0.75, time_only=True)
_SECONDS_PLAYED = 5


class _FrontEnd(nn.Module):
    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        self.spec = spec
        self.constants = nn.ParameterList(nn.Parameter(torch.tensor(each), False) for each in constants_of(spec))

    def forward(self, waves: Tensor) -> Tensor:
        return front_end(waves, self.spec, torch, list(self.constants))


class Audio(Signal):
    input_name = "waveforms"
    parts = Moments
    defaults = Defaults(
        2,
        64,
        0.5,
        0.02,
        0.05,
        {"target": 0.005, "lowest": 0.01, "highest": 0.15},
        viewmaker=False,
        crop_area=0.75,
        operations=1.5e13,
    )
    published = Published(encoder="resnet18-large")
    public_model = PublicModel(
        "hf:openai/whisper-tiny",
        "If this is speech or everyday sound, a public model usually does better than one trained on it alone. "
        "On unusual sound, such as machines, compare the two.",
    )

    def same_windows(self) -> dict[str, Any]:
        return {"window": self.spec.span, "hop": self.spec.stride} if self.spec.stride else {}

    def small_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        extra = max(round(math.log2(self.spec.shape[-1] / 40)), 0)
        return {
            "channels": self.spec.shape[1],
            "stem": {"least_spread": 0.1},
            "layers": [[128, 3, 1]] + [[128, 3, 2]] * (1 + extra) + [[128, 3, 1]],
            "hidden": 512,
            "readouts": [[1, 1, 1], [-2, 1, 2], [-1, 1, 1]],
        }

    def joined_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        bands = self.spec.shape[1]
        return {
            "channels": bands,
            "stem": {"widths": [24, 40], "depth": 2.2},
            "layers": [[144, 3, 1], [144, 3, 2], [144, 3, 1]],
            "hidden": 768,
            "pooled": [["maps", [1, 2, 3], "mean"], ["peaks", [1, 2, 3], "peak"], ["position", [1, 2, 3], "stretches"]],
            "stretches": 3,
            "fixed": [["bands", {"bands": bands}]],
            "nuisances": NUISANCES,
        }

    def random_views(self, use_domain: bool) -> list[Stage]:
        if not use_domain:
            return [STANDARDISE, _CROP, stage("warp", strength=0.3, most=0.4), stage("tone", strength=0.3, most=0.6)]
        # These are not fitted: an untrained encoder hardly notices them, so each would go to its greatest strength.
        strengths = {"warp": 0.3, "tone": 0.3, "pitch": 1.5, "background": 0.3}
        changes = (stage(name, strength=strength) for name, strength in strengths.items())
        return [STANDARDISE, _CROP, *changes, *self.named_views("frequency-mask")]

    def expert_views(self) -> list[Stage]:
        return [STANDARDISE, _CROP, *self.named_views("time-mask", "frequency-mask", "noise")]

    def published_expert_views(self) -> list[Stage]:
        return [*super().published_expert_views(), *self.named_views("noise")]

    def adaptation_view(self) -> nn.Module:
        return OtherRecording() if self.spec.is_waveform else Crop((0.6, 1.0), time_only=True)

    def student(self, share: float, precomputed: bool) -> dict[str, Any]:
        # Few clips teach far more through pretraining's stem, which knows a sound at another pitch.
        stem = {name: self.joined_encoder()[name] for name in ("stem", "layers") if precomputed}
        return narrowed(self.small_encoder() | stem, share)

    def levels(self, **size: Any) -> Stage:
        return stage("bands", stages=[stage("levels", channels=self.spec.shape[1], **size)])

    def front_end(self) -> nn.Module:
        return _FrontEnd(self.spec)

    def front_end_example(self, count: int) -> Tensor:
        waves = 0.1 * drifting_noise(torch.empty(count, 1, window_samples(self.spec)))[:, 0]
        waves[::2, : waves.shape[1] // 3] = 0  # short clips are padded with silence
        return waves

    def sound(self, samples: Samples, window: int) -> str | None:
        try:
            wave, rate = samples.original(window)
        except OSError, SparringError:  # the file was moved after it was read
            return None
        return data_address(playable(wave[: int(_SECONDS_PLAYED * rate)], rate, "MP3"), "audio/mpeg")
