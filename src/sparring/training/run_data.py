"""Remembering a run's data, and finding the same data again."""

import os
import zlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sparring.data import InputSpec, Samples
from sparring.errors import SparringError
from sparring.reading import Data, as_path, read, reading_of
from sparring.settings import Reading
from sparring.tasks.task import FEATURES, Task


def remembered(data: Data, options: Reading, samples: Samples, task: Task = FEATURES) -> dict[str, Any]:
    """Labels count as part of the data only for a run that learns its `task` from them."""
    path = as_path(data).absolute() if isinstance(data, str | os.PathLike) else None
    labels = as_path(options.labels).absolute() if options.labels else None
    if path and labels and labels.is_relative_to(path):
        labels = labels.relative_to(path)  # so that it moves with the data
    reading = asdict(replace(reading_of(options), labels=labels))
    return {"path": path, "reading": reading, "windows": len(samples), "fingerprint": _fingerprint(samples, task)}


def read_again(
    source: dict[str, Any], data: Data | None, spec: InputSpec, changes: Reading | None = None, task: Task = FEATURES
) -> Samples:
    """`data` says where the remembered `source` is now. Options that are set in `changes` win."""
    data = source["path"] if data is None else data
    if data is None:
        raise SparringError("This run's data was in memory. In Python, pass it again as data=.")
    reading = Reading(**source["reading"])
    if reading.labels and isinstance(data, str | os.PathLike):
        reading = replace(reading, labels=as_path(data) / reading.labels)
    changed = {name: value for name, value in asdict(reading_of(changes or Reading())).items() if value is not None}
    samples = read(data, replace(reading, **changed), spec, task=task.kind if task.predicts else None)
    return samples if source.get("windows", len(samples)) == len(samples) else samples.for_fitting()


def read_unchanged(source: dict[str, Any], data: Data | None, spec: InputSpec, task: Task = FEATURES) -> Samples:
    samples = read_again(source, data, spec, task=task)
    if _fingerprint(samples, task) != source["fingerprint"] and not _same_as_in_format_1(source, samples):
        raise SparringError("The data has changed since this run began. Restore it, or start a new run with --init.")
    return samples


def _same_as_in_format_1(source: dict[str, Any], samples: Samples) -> bool:
    """Format 1 hashed a table's steps, whose last bits now differ. Its channels' statistics stand in for the hash."""
    if "windows" in source or not samples.spec.channels:
        return False
    then, now = samples.spec, samples.measured_spec()
    return bool(np.abs((np.array([now.mean, now.std]) - [then.mean, then.std]) / then.std).max() < 0.01)


def read_if_kept(source: dict[str, Any] | None, spec: InputSpec, task: Task = FEATURES) -> Samples | None:
    """For data that a run can finish without."""
    kept = source and source["path"] and as_path(source["path"]).exists()
    return read_again(source, None, spec, task=task) if source and kept else None


def _fingerprint(samples: Samples, task: Task) -> str:
    if not task.predicts:
        return samples.fingerprint
    return f"{samples.fingerprint}-{zlib.crc32(task.targets(samples)[samples.items].tobytes()):08x}"
