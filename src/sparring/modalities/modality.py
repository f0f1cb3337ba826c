"""What the rest of Sparring asks of a kind of data."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from torch import Tensor, nn

from sparring.backbones.encoder import Encoder
from sparring.backbones.raw import RawInput
from sparring.data import InputSpec, Samples
from sparring.data.spec import KIND_NAMES
from sparring.modalities.parts import Parts
from sparring.views.generic import Crop
from sparring.views.pipeline import Stage, stage

STANDARDISE = stage("standardise")
# Mixing costs the cube of the channel count, and means little across hundreds of them.
MOST_MIXED_CHANNELS = 32
NUISANCES = 32
NARROWEST = 4
"""Of any layer of a student."""


@dataclass(frozen=True)
class Defaults:
    """Of pretraining."""

    views: int
    head_width: int
    temperature: float
    learning_rate: float
    weight_decay: float
    steering: dict[str, float]
    viewmaker: bool = True
    mirrors: bool = False
    """Whether a mirror image shows the same thing."""
    bfloat16: bool = False
    """Whether steps are large enough to gain from it on a CPU that has it."""
    batch_size: int = 64
    epochs: int = 300
    fewest_steps: int = 300
    operations: float = 1e13
    """The most for a run with no limit: about two minutes of a laptop. A count gives one length on every machine."""
    crop_area: float = 0.25
    """About how much of a sample a view holds, for the cost of a step."""
    random_level: float = 0.0
    """The best fixed strength for random levels, which stand in for the viewmaker in the control."""


@dataclass(frozen=True)
class Published:
    """The Viewmaker paper's settings."""

    budget: float = 0.05
    encoder: str = "resnet18-small"
    batch_size: int = 128
    probe_reads: str = "feature_map"
    probe_batch_size: int = 256
    probe_weight_decay: float = 0.0
    probe_schedule: Literal["constant", "steps"] = "constant"


class PublicModel(NamedTuple):
    name: str
    advice: str
    """Where it usually wins and loses."""


class Modality:
    """Bound to one model's input. What a kind of data leaves out, nothing asks of it."""

    input_name: ClassVar[str]
    parts: ClassVar[type[Parts]] = Parts
    free_axes: ClassVar[dict[int, str]] = {0: "batch"}
    defaults: ClassVar[Defaults]
    published: ClassVar[Published] = Published()
    public_model: ClassVar[PublicModel | None] = None
    """The one that a report suggests."""
    time_only: ClassVar[bool] = True
    """Whether crops and shifts keep to the last axis."""

    def __init__(self, spec: InputSpec) -> None:
        self.spec = spec

    def in_words(self) -> str:
        return f"{KIND_NAMES[self.spec.kind]} of shape {self.spec.shape}"

    def spec_at_own_size(self, samples: Samples) -> InputSpec:
        """For a user's own network, which does not say what size it was trained at."""
        return self.spec

    def same_windows(self) -> dict[str, Any]:
        """The options by which another network cuts the same windows from the files."""
        return {}

    def truncated(self, max_tokens: int) -> InputSpec:
        return self.spec

    def small_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        """The arguments of the default encoder."""
        raise NotImplementedError

    def joined_encoder(self, mirrored: bool = False) -> dict[str, Any]:
        """The arguments of the default encoder when it is pretrained."""
        raise NotImplementedError

    def raw_encoder(self) -> Encoder:
        return RawInput(self.spec.shape)

    def student(self, share: float, precomputed: bool) -> dict[str, Any]:
        """The description of the default student at a `share` of its widths. Its answers may be `precomputed`."""
        return narrowed(self.small_encoder(), share)

    def student_named(self, name: str) -> dict[str, Any] | None:
        """Its description, if this kind of data has networks of its own in place of those of `--encoder`."""
        return None

    def random_views(self, use_domain: bool) -> list[Stage]:
        """The default recipe's views, before the viewmaker. Those with `most` or `choices` are fitted to the data."""
        raise NotImplementedError

    def expert_views(self) -> list[Stage]:
        """The usual hand-made views of the field, on the default's crops."""
        raise NotImplementedError

    def published_expert_views(self) -> list[Stage]:
        raise NotImplementedError

    def published_views(self, perturbation: list[Stage]) -> list[Stage]:
        return [STANDARDISE, *perturbation]

    def supervised_views(self) -> list[Stage]:
        """Mild crops only: any other change might be the very thing that the labels tell apart."""
        return [STANDARDISE, stage("crop", sides=(0.8, 1.0), time_only=self.time_only)]

    def student_views(self) -> list[Stage]:
        """Changes after which a teacher's answer should still hold, since it is not asked again."""
        return []

    def adaptation_view(self) -> nn.Module | None:
        """A change that leaves a sample what it is, for a public model to be shown."""
        return Crop((0.6, 1.0), flip=0.5)

    def levels(self, **size: Any) -> Stage:
        """The viewmaker that learns a constant for each channel."""
        return stage("levels", channels=self.spec.shape[0], **size)

    def mild_crop(self) -> Crop:
        """A change of framing that keeps the input's size, and nearly always its meaning."""
        return Crop((0.75, 1.0), time_only=self.time_only)

    def raw_views(self) -> dict[str, Stage]:
        """The views by name that work on a sample as it is read."""
        return {}

    def standardised_views(self) -> dict[str, Stage]:
        return {
            "crop": stage("crop", sides=(0.6, 1.0), time_only=self.time_only),
            "noise": stage("noise", budget=0.25, norm="l2"),
            "cutout": stage("cutout"),
        }

    def named_views(self, *names: str) -> list[Stage]:
        return [self.standardised_views()[name] for name in names]

    def made_up(self, count: int, device: Any = None) -> Tensor:
        """Inputs that need no data."""
        raise NotImplementedError

    def from_unit(self, unit: Tensor, deviations: float) -> Tensor:
        """An input from values in [0, 1], which for a signal span so many standard deviations."""
        raise NotImplementedError

    def in_range(self, x: Tensor) -> Tensor:
        return x

    def front_end(self) -> nn.Module:
        """What an exported graph does that the readers otherwise would."""
        return nn.Identity()

    def front_end_example(self, count: int) -> Tensor:
        """A random input of `front_end`, on the scale of real ones."""
        return self.made_up(count)

    def sketch(self, x: Tensor) -> Tensor:
        """A few values for each sample, which an altered copy of it nearly shares."""
        raise NotImplementedError

    def comparable(self, x: Tensor) -> Tensor:
        """In the form that `match` takes."""
        raise NotImplementedError

    def match(self, first: Tensor, second: Tensor) -> Tensor:
        """For each pair, the correlation of their detail once one is laid over the other."""
        raise NotImplementedError

    def picture(self, x: np.ndarray) -> str:
        """One sample as the readers give it, as a `data:` address."""
        raise NotImplementedError

    def change_picture(self, delta: np.ndarray) -> str:
        """The difference that a view makes."""
        raise NotImplementedError

    def sound(self, samples: Samples, window: int) -> str | None:
        return None

    def in_deviations(self, x: np.ndarray) -> np.ndarray:
        return x / np.reshape(self.spec.std, (-1, *[1] * (x.ndim - 1)))


def narrowed(small: dict[str, Any], share: float) -> dict[str, Any]:
    """The description of a small encoder with these arguments, at a `share` of its widths."""

    def narrow(width: int) -> int:
        return max(int(width * share), NARROWEST)

    layers = [[narrow(width), *rest] for width, *rest in small["layers"]]
    stem = {name: list(map(narrow, value)) if name == "widths" else value for name, value in small["stem"].items()}
    return {"family": "small", **small, "stem": stem, "layers": layers, "hidden": narrow(small["hidden"])}
