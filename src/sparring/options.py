"""The options of the training and probing verbs. Each field is a flag, a TOML key and a keyword argument."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from sparring.errors import SparringError
from sparring.extras import need
from sparring.settings import Reading

MAX_BLOCKS = 5
MAX_INPUT_VALUES = 2**22


@dataclass(frozen=True, kw_only=True)
class Running(Reading):
    """What every verb that runs a network takes."""

    device: str = "auto"
    """`cpu`, `cuda` or `mps`; `auto` takes the fastest at hand."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in fields(self):
            choices = get_args(field.type) if get_origin(field.type) is Literal else None
            if choices and getattr(self, field.name) not in choices:
                raise SparringError(f"{_flag(field.name)} must be one of: {', '.join(choices)}.")

    def refuse(self, *names: str, unless: str) -> None:
        """For options that would have no effect: stop if any is set."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise SparringError(f"{_flag(field.name)} applies only to {unless}.")

    def _require(self, at_least: float, *names: str, most: float = math.inf) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and at_least <= value <= most):
                bounds = f"at least {at_least:g}" if most == math.inf else f"from {at_least:g} to {most:g}"
                raise SparringError(f"{_flag(name)} must be {bounds}, not {value}.")


@dataclass(frozen=True, kw_only=True)
class Writing(Running):
    """What every verb with an `out` takes."""

    overwrite: bool = False
    """Replace an existing output."""


@dataclass(frozen=True, kw_only=True)
class Embedding(Writing):
    """Options of `embed` and `predict`."""

    per_window: bool = False
    """Audio: one row for each window of a long clip, instead of one for the clip."""


@dataclass(frozen=True, kw_only=True)
class Probing(Writing):
    """Options of `probe`."""

    test_labels: Path | None = None
    """A `file,label` table for the test data, to which `--labels` does not apply."""
    labels_per_class: int | None = None
    """Fit on only this many labels of each class."""
    protocol: Literal["quick", "paper"] = "quick"
    """`paper` is the published linear evaluation: features before pooling, trained on views by SGD."""
    epochs: int = 100
    """Epochs of the `paper` protocol."""
    seed: int = 0
    """Decides the split and which labels are used."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "labels_per_class", "epochs")
        self._require(0, "seed", most=2**32 - 1)
        if self.protocol != "paper":
            self.refuse("epochs", unless="--protocol paper")


@dataclass(frozen=True, kw_only=True)
class Reporting(Running):
    """Options of `report`."""

    no_samples: bool = False
    """Leave samples and file names out, for sharing."""
    samples: int | None = None
    """How many samples to look at. By default up to 10,000, and fewer for a large encoder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(2, "samples", most=100_000)


@dataclass(frozen=True, kw_only=True)
class Comparing(Writing):
    """Options of `compare`."""

    layers: tuple[str, ...] = ()
    """Layer names, such as `encoder.stem head`. By default six, from first to last."""
    second_layers: tuple[str, ...] = ()
    """The second model's, if they differ."""
    kernel: Literal["linear", "rbf"] = "linear"
    """The width of `rbf` is the median distance."""
    estimator: Literal["unbiased", "biased"] = "unbiased"
    """`biased` scores even unrelated layers highly when they are wide."""
    samples: int = 10_000
    """The most samples to use."""
    batch_size: int | None = None
    """Of the minibatch estimator. By default 256, or the exact form for few samples."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(4, "samples", "batch_size")


@dataclass(frozen=True, kw_only=True)
class Limited(Writing):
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
class Training(Limited):
    """Options of `train` and `pretrain`."""

    encoder: str | None = None
    """`small` (the default), `resnet18`, `resnet50`, `lenet5`, `lenet5-half`, `wrn-DEPTH-WIDTH` or `timm:NAME`."""
    pretrained: bool = False
    """Start a timm encoder from its published weights, which are downloaded."""
    init: Path | None = None
    """Start from this model's encoder and preprocessing."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the networks; losses stay in float32. `auto` is bfloat16 on GPUs that have it."""
    compile: Literal["auto", "on", "off"] = "auto"
    """Compile the networks. `auto` does so on a GPU, for a run long enough to repay it."""
    augment: tuple[str, ...] = ()
    """Hand-made views to add, such as `flip rotation cutout`; `train` also takes `mixup` and `cutmix`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.augment, str):
            object.__setattr__(self, "augment", (self.augment,))


@dataclass(frozen=True, kw_only=True)
class Pretraining(Training):
    """Options of `pretrain`."""

    views: Literal["auto", "learned", "expert", "noise"] = "auto"
    """`learned` knows nothing of the domain; `auto` is what measured best for the kind of data."""
    objective: Literal["simclr", "instdisc"] = "simclr"
    """Contrast views within a batch, or against a memory bank."""
    budget: float | Literal["auto"] | None = None
    """The size of the viewmaker's change, or of the noise; 0 leaves it out, and `auto` steers it."""
    preset: Literal["default", "paper"] = "default"
    """`paper` takes the published networks, loss and settings."""
    update: Literal["one-pass", "alternating"] = "one-pass"
    """`alternating` is the published update: a separate pass for the viewmaker."""
    temperature: float | None = None
    """Of the contrastive loss."""
    viewmaker: Literal["auto", "levels", "network"] = "auto"
    """What learns the views: a constant for each channel, or the convolutional network. Its options imply it."""
    norm: Literal["l1", "l2"] = "l1"
    """How the viewmaker's budget is measured."""
    blocks: int | None = None
    """The viewmaker network's residual blocks, 0 to 5."""
    viewmaker_width: int | None = None
    """Channels of the viewmaker network's first layer."""
    frequency_domain: bool = False
    """Let the viewmaker network work on the input's cosine transform."""
    downsample: int | None = None
    """Let the viewmaker network work at a resolution this many times lower."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.budget, str) and self.budget != "auto":
            raise SparringError("--budget must be a number or 'auto'.")
        if self.budget != "auto":
            self._require(0, "budget")
        if self.views == "expert" and self.budget is not None:
            raise SparringError("--budget does not apply to --views expert.")
        if self.views == "expert" or self.budget == 0:
            self.refuse("norm", unless="views that have a budget")
        if self.asks_for_viewmaker and (self.views in ("expert", "noise") or self.budget == 0):
            raise SparringError("The viewmaker's options do not apply to --views expert, --views noise or --budget 0.")
        if self.viewmaker == "levels" and (self.network_options or self.preset == "paper"):
            raise SparringError(
                "--preset paper and the network's own options, such as --blocks, need --viewmaker network."
            )
        self._require(1e-3, "temperature")
        self._require(0, "blocks", most=MAX_BLOCKS)
        self._require(1, "downsample", "viewmaker_width")

    @property
    def network_options(self) -> dict[str, int]:
        """What was set of the convolutional viewmaker."""
        given = {name: getattr(self, name) for name in ("blocks", "downsample", "frequency_domain")}
        given["width"] = self.viewmaker_width
        return {name: value for name, value in given.items() if value is not None and value is not False}

    @property
    def asks_for_viewmaker(self) -> bool:
        return bool(self.network_options) or self.viewmaker != "auto" or self.update == "alternating"


@dataclass(frozen=True, kw_only=True)
class Distillation(Limited):
    """Options of `distill`."""

    method: Literal["auto", "inversion", "impressions", "belief", "degan", "uniform", "gaussian"] = "auto"
    """How to do without data. `auto` is `inversion`, or `degan` with `--proxy`; the two kinds of noise are controls."""
    student: str = "auto"
    """An `--encoder` name, or for text `bilstm-E-H`. `auto` is the default one, at a tenth of the teacher's size."""
    input_shape: tuple[int, ...] | None = None
    """CHANNELS HEIGHT WIDTH, or CHANNELS TIME, for a teacher that does not say what it takes."""
    classes: tuple[str, ...] = ()
    """The names of the teacher's classes, in the order of its logits."""
    loss: Literal["auto", "logits", "features", "both", "hard", "labels"] = "auto"
    """What the student matches. `features` makes an encoder. For text, `hard` is the teacher's top class alone."""
    start: Literal["auto", "teacher", "scratch"] = "auto"
    """Start the student from those of the teacher's weights that fit. The published methods do not."""
    schedule: Literal["joint", "stages"] = "joint"
    """Text: learn all targets at once, or in the published stages with gradual unfreezing."""
    teacher_epochs: float | None = None
    """Text: epochs of fine-tuning the teacher on `--labelled`. By default 4 if the classes are new to it."""
    max_tokens: int = 128
    """Text: the tokens that are read of a long text."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "teacher_epochs")
        self._require(4, "max_tokens")
        shape = self.input_shape
        if shape is not None and not (len(shape) in (2, 3) and min(shape) > 0 and math.prod(shape) <= MAX_INPUT_VALUES):
            raise SparringError(
                f"--input-shape is two or three sizes, with at most {MAX_INPUT_VALUES:,} values in all."
            )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
