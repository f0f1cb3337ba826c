"""The options of `distill`."""

import math
from dataclasses import dataclass
from typing import Literal

from sparring.errors import SparringError
from sparring.options import RunOptions

MAX_INPUT_VALUES = 2**22


@dataclass(frozen=True, kw_only=True)
class DistillOptions(RunOptions):
    """Options of `distill`."""

    method: Literal["auto", "inversion", "impressions", "belief", "degan", "uniform", "gaussian"] = "auto"
    """How to do without data. `auto` is `inversion`, or `degan` with `--proxy`; the two kinds of noise are controls."""
    student: str = "auto"
    """An `--encoder` name, `bilstm-E-H` for text, or a trained start: `hf:NAME`, `timm:NAME` or a model folder.

    `auto` is the default network, narrowed to a tenth of the teacher or to `--max-kilobytes`."""
    max_kilobytes: float | None = None
    """The largest size of the student's weights, in thousands of bytes."""
    task: Literal["auto", "classes", "tags", "number"] = "auto"
    """What the labels of `--labelled` are: one class a sample, several, or a quantity."""
    input_shape: tuple[int, ...] | None = None
    """CHANNELS HEIGHT WIDTH, or CHANNELS TIME, for a teacher that does not say what it takes."""
    classes: tuple[str, ...] = ()
    """The names of the teacher's classes, in the order of its logits."""
    loss: Literal["auto", "logits", "features", "both", "hard", "labels"] = "auto"
    """What the student matches. `features` makes an encoder; `hard` and `labels` are controls."""
    start: Literal["auto", "teacher", "scratch"] = "auto"
    """Start the student from those of the teacher's weights that fit. `scratch` also drops a timm student's own."""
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
        self._require(1, "max_kilobytes")
        if len({str(name).casefold() for name in self.classes}) < len(self.classes):
            raise SparringError("--classes names a class twice.")
        shape = self.input_shape
        if shape is not None and not (len(shape) in (2, 3) and min(shape) > 0 and math.prod(shape) <= MAX_INPUT_VALUES):
            raise SparringError(
                f"--input-shape is two or three sizes, with at most {MAX_INPUT_VALUES:,} values in all."
            )
