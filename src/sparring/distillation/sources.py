"""The data of a `distill` run, and which of it the labels' options speak of."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sparring.data import InputSpec, Samples
from sparring.distillation.options import DistillOptions
from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import Data, read
from sparring.settings import Reading
from sparring.tasks.task import FEATURES, Task
from sparring.training.run_data import remembered


@dataclass(frozen=True)
class Source:
    place: Data
    reading: Reading
    fitted_on: bool = True

    def read(self, spec: InputSpec | None, task: Task = FEATURES, **changes: Any) -> Samples:
        samples = read(self.place, replace(self.reading, **changes), spec, task=task.kind if task.has_answers else None)
        return samples.for_fitting() if self.fitted_on else samples

    def remembered(self, samples: Samples, task: Task = FEATURES) -> dict[str, Any]:
        return remembered(self.place, self.reading, samples, task)


@dataclass(frozen=True)
class Sources:
    data: Source | None
    labelled: Source | None
    test: Source | None


def _without_label_files(options: DistillOptions) -> DistillOptions:
    return replace(options, labels=None, file_column=None, span_columns=None)


def unlabelled(place: Data, options: DistillOptions, spec: InputSpec | None) -> Source:
    """Data that need not have the labels' columns. With no `spec` to name the channels, one that it has is none."""
    options = replace(_without_label_files(options), label_pattern=None, task="auto")
    if spec is None and (options.label_column or options.group_column):
        with suppress(SparringError):
            read(place, options)
            return Source(place, options)
    return Source(place, replace(options, label_column=None, group_column=None))


def sources_of(
    data: Data | None, labelled: Data | None, test: Data | None, options: DistillOptions, teacher: Model | None
) -> Sources:
    if labelled is None and data is not None and _holds_the_labels(data, test, options, teacher):
        labelled = data
    if data is None or data is labelled:
        plain = None if labelled is None else Source(labelled, options)
    else:
        plain = unlabelled(data, options, teacher.spec if teacher else None)
    # A file of labels is for one folder: the same names may stand for other samples in another.
    for_test = (
        options if labelled is None or not options.labels else replace(_without_label_files(options), label_column=None)
    )
    return Sources(
        plain,
        None if labelled is None else Source(labelled, options),
        None if test is None else Source(test, for_test, False),
    )


def _holds_the_labels(data: Data, test: Data | None, options: DistillOptions, teacher: Model | None) -> bool:
    """Whether `--data` stands for `--labelled` too: its labels are named, or it is text with only some labelled."""
    if options.loss == "features" or (teacher and teacher.task.explains):
        return False
    text = teacher is not None and teacher.spec.kind == "text"
    if not text and (teacher is None or teacher.task.predicts):
        return test is None and bool(options.labels or options.label_pattern)  # else they are for scoring
    named = bool(options.labels or options.label_pattern or options.label_column)
    if teacher is None or not (named or text):
        return False
    try:
        known = read(data, replace(options, size=None), replace(teacher.spec, tokenizer=None)).table()["label"].notna()
    except SparringError:
        if test is None:
            raise
        return False  # the label column is the test data's
    return bool(known.any() and (named or not known.all()))
