"""Reading what a verb is given as DATA. Nothing here imports torch, so `check` starts quickly."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from sparring.data import InputSpec, Samples, load
from sparring.progress import progress
from sparring.settings import Reading

Data = Any
"""A path, an array or tensor, a mapping with `x` and optional `y` and `groups`, or a `Dataset`."""
Location = str | os.PathLike[str]


def as_path(location: Location) -> Path:
    return Path(location).expanduser()


def reading_of(options: Reading) -> Reading:
    return Reading(**{field.name: getattr(options, field.name) for field in fields(Reading)})


def without_labels[Options: Reading](options: Options) -> Options:
    """For data that is read beside labelled data, and need not have its columns."""
    return replace(options, labels=None, label_column=None, group_column=None)


def read(data: Data, options: Reading, spec: InputSpec | None = None, paper: bool = False, task: Any = None) -> Samples:
    """`task` says what the labels are. Without it, the options' own `task` does, if they have one."""
    task = task or getattr(options, "task", "auto")
    with progress("Reading") as show:
        return load(data, reading_of(options), spec=spec, paper=paper, progress=show, task=task)
