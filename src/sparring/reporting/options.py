"""The options of `report` and `compare`."""

from dataclasses import dataclass
from typing import Literal

from sparring.options import DeviceOptions, OutputOptions


@dataclass(frozen=True, kw_only=True)
class ReportOptions(DeviceOptions):
    """Options of `report`."""

    no_samples: bool = False
    """Leave samples and file names out, for sharing."""
    samples: int | None = None
    """How many samples to look at. By default up to 10,000, and fewer for a large encoder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(2, "samples", most=100_000)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(OutputOptions):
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
