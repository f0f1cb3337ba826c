"""The options of `train`, `probe` and `evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sparring.options import DeviceOptions, OutputOptions, TrainOptions


@dataclass(frozen=True, kw_only=True)
class AlarmOptions(DeviceOptions):
    """What every verb that sets or uses the threshold of `unknown` takes."""

    false_alarms: float | None = None
    """The share of usual samples that may be flagged `unknown`. A new model's is 0.05."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0.0001, "false_alarms", most=0.5)

    @property
    def facts(self) -> dict[str, float]:
        """For the task of a model that is fitted with these options."""
        return {"false_alarms": self.false_alarms} if self.false_alarms else {}


@dataclass(frozen=True, kw_only=True)
class SupervisedOptions(AlarmOptions, TrainOptions):
    """Options of `train`."""

    task: Literal["auto", "classes", "tags", "number"] = "auto"
    """One class a sample, several, or a quantity. `auto` reads it from the labels."""
    dagan: Path | None = None
    """A run of `dagan`, which then makes new samples of each class from yours."""


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(AlarmOptions):
    """Options of `evaluate`."""

    normal: tuple[str, ...] = ()
    """Anomalies: the labels that are normal, unless they have a usual name such as `normal`, `good` or 0."""

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.normal if isinstance(self.normal, list | tuple) else [self.normal]
        object.__setattr__(self, "normal", tuple(map(str, names)))


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(EvaluateOptions, OutputOptions):
    """Options of `probe`."""

    task: Literal["auto", "classes", "tags", "number", "anomaly"] = "auto"
    """One class a sample, several, or a quantity; `auto` reads it from the labels. `anomaly` needs no labels."""
    test_labels: Path | None = None
    """A `file,label` table for the test data, to which `--labels` does not apply."""
    labels_per_class: int | None = None
    """Fit on only this many labels of each class; for numbers and anomalies, on this many samples."""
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
        if self.task != "anomaly":
            self.refuse("normal", unless="--task anomaly")
