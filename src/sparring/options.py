"""The options that several verbs share. Each field is a flag, a TOML key and a keyword argument."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from sparring.errors import SparringError
from sparring.extras import need
from sparring.settings import Reading, flag

MAX_BLOCKS = 5


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Reading):
    """What every verb that runs a network takes."""

    device: str = "auto"
    """`cpu`, `cuda` or `mps`; `auto` takes CUDA if there is any, else the CPU."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in fields(self):
            choices = get_args(field.type) if get_origin(field.type) is Literal else None
            if choices and getattr(self, field.name) not in choices:
                raise SparringError(f"{flag(field.name)} must be one of: {', '.join(choices)}.")

    def refuse(self, *names: str, unless: str) -> None:
        """For options that would have no effect: stop if any is set."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise SparringError(f"{flag(field.name)} applies only to {unless}.")

    def inputs(self) -> list[Any]:
        """The files and folders that these options name, which no output may replace."""
        return [
            getattr(self, name, None)
            for name in ("labels", "test_labels", "init", "encoder", "student", "dagan", "start_from")
        ]

    def _require(self, at_least: float, *names: str, most: float = math.inf) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and at_least <= value <= most):
                bounds = f"at least {at_least:g}" if most == math.inf else f"from {at_least:g} to {most:g}"
                raise SparringError(f"{flag(name)} must be {bounds}, not {value}.")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(DeviceOptions):
    """What every verb with an `out` takes."""

    overwrite: bool = False
    """Replace an existing output."""


@dataclass(frozen=True, kw_only=True)
class EmbedOptions(OutputOptions):
    """Options of `embed` and `predict`."""

    per_window: bool = False
    """Audio: one row for each window of a long clip, instead of one for the clip."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(OutputOptions):
    """What every verb that trains takes. With no limit, the run picks its length from the data."""

    minutes: float | None = None
    """Wall time from start to exit."""
    steps: int | None = None
    """Training steps; 0 gives the untrained control."""
    epochs: float | None = None
    """Passes over the data."""
    seed: int = 0
    """Decides the starting weights, the batches and the views."""
    batch_size: int | None = None
    """Samples in a step, over all processes."""
    learning_rate: float | None = None
    """The main network's peak learning rate."""
    tensorboard: bool = False
    """Also log to TensorBoard, in the run's folder."""
    no_report: bool = False
    """Do not write `report.html` at the end."""
    no_samples: bool = False
    """Leave samples and file names out of the report."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(limit is not None for limit in (self.minutes, self.steps, self.epochs)) > 1:
            raise SparringError("Give only one of --minutes, --steps and --epochs.")
        self._require(0, "minutes", "steps", "epochs", "learning_rate", "seed")
        self._require(2, "batch_size")
        if self.tensorboard:
            need("tensorboard", "tensorboard")

    def rate_or(self, usual: float) -> float:
        return usual if self.learning_rate is None else self.learning_rate


@dataclass(frozen=True, kw_only=True)
class TrainOptions(RunOptions):
    """Options of `train` and `pretrain`."""

    encoder: str | None = None
    """`small` (the default), `resnet18`, `resnet50`, `lenet5`, `lenet5-half`, `wrn-DEPTH-WIDTH` or `timm:NAME`."""
    pretrained: bool = False
    """Start a timm encoder from its published weights, which are downloaded."""
    init: str | None = None
    """Start from this model's encoder and preprocessing: a folder, `hf:NAME` or `timm:NAME`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the networks; losses stay in float32. `auto` is bfloat16 where the hardware has it and it is faster."""
    compile: Literal["auto", "on", "off"] = "auto"
    """Compile the networks. `auto` does so on a GPU, for a run long enough to repay it."""
    augment: tuple[str, ...] = ()
    """Hand-made views to add, such as `flip rotation cutout`; `train` also takes `mixup` and `cutmix`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.augment, str):
            object.__setattr__(self, "augment", (self.augment,))
