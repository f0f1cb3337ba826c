"""The options of `probe`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sparring.options import OutputOptions


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(OutputOptions):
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
