"""A PyTorch `Dataset`, or anything else that gives a sample for each index. It is read once."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from sparring.data.arrays import as_array, is_one_hot, read_arrays
from sparring.data.axes import channels_come_last
from sparring.data.cache import Writer
from sparring.data.column_names import LABEL_COLUMNS, find_column, usual_column
from sparring.data.draws import seeded_rows
from sparring.data.images.store import SURVEYED, Job, read_images, surveyed_spec
from sparring.data.notes import some
from sparring.data.request import Decoded, Request
from sparring.data.stored_columns import with_stored_columns
from sparring.data.values import as_float32, joined
from sparring.errors import SparringError

_IMAGE_KEYS = ("image", "img", "pixelvalues")
_READS_TO_SEE_CHANCE = 4


class _Item(NamedTuple):
    sample: Any
    """A Pillow image or an array."""
    label: Any
    """A tuple holds several quantities."""
    group: Any


def read(request: Request, dataset: Any) -> Decoded:
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise SparringError("Samples are read by index. Give a Dataset with a length, not a loader or a stream.")
    if not len(dataset):
        raise SparringError("The Dataset is empty.")
    marks: list[tuple[Any, Any]] = []

    def samples() -> Iterator[Any]:
        for row in range(len(dataset)):
            item = _item(dataset, row, request)
            marks.append((item.label, item.group))
            request.progress(row, len(dataset))
            yield item.sample

    with _seeded():
        first, *again = (_item(dataset, 0, request).sample for _ in range(_READS_TO_SEE_CHANCE))
        if any(first.tobytes() != each.tobytes() for each in again):
            request.report.note("The Dataset has random transforms. It is read once, so each is drawn only once")
        if isinstance(first, Image.Image) or first.ndim == 3:
            decoded = _images(dataset, samples(), replace(request, progress=lambda done, total: None))
        else:
            decoded = read_arrays(request.cached("series", lambda writer: _stack(samples(), writer)).arrays, request)
    table, (labels, groups) = decoded.table, zip(*marks, strict=True)
    names = dict(enumerate(_class_names(dataset, request)))
    if names and set(labels) <= {*names, -1, None}:  # -1 marks the unlabelled
        labels = tuple(map(names.get, labels))
    if any(isinstance(label, tuple) for label in labels):
        table = table.join(pd.DataFrame([label or () for label in labels]).add_prefix("label:"))
    else:
        table["label"] = pd.Series(labels, dtype=object)
    if any(group is not None for group in groups):
        table["group"] = pd.Series(groups, dtype=object)
    return replace(decoded, table=table, class_order=tuple(map(str, names.values())))


@contextmanager
def _seeded() -> Iterator[None]:
    """So that a resumed run finds the same data behind PyTorch's random transforms, if the caller uses PyTorch."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        yield


def _class_names(dataset: Any, request: Request) -> list[Any]:
    """As torchvision and Hugging Face keep them, also behind a `Subset` or a `ConcatDataset`."""
    if hasattr(dataset, "dataset") and hasattr(dataset, "indices"):
        return _class_names(dataset.dataset, request)
    if hasattr(dataset, "cumulative_sizes"):
        first, *others = (_class_names(part, request) for part in dataset.datasets)
        if any(names != first for names in others if names and first):
            raise SparringError("The parts of this Dataset have different classes, so their labels would be mixed up.")
        return first
    if isinstance(features := getattr(dataset, "features", None), Mapping):
        return list(getattr(features.get(_label_key(features, request)), "names", ()))
    classes = None if getattr(dataset, "target_transform", None) else getattr(dataset, "classes", None)
    return list(classes) if isinstance(classes, list | tuple) else []


def _label_key(keys: Iterable[str], request: Request) -> str | None:
    asked = None if request.reading.labels else with_stored_columns(request, keys).reading.label_column
    return find_column(keys, asked) if asked else usual_column(keys, ("y", *LABEL_COLUMNS))


def _item(dataset: Any, row: int, request: Request) -> _Item:
    sample, label, group, is_image = dataset[row], None, None, False
    if isinstance(item := sample, Mapping):
        if (key := usual_column(item, ("x", *_IMAGE_KEYS))) is None:
            raise SparringError(f"The Dataset's items have {some(item, 8)}, but no x, image, img or pixel_values.")
        sample, label, is_image = item[key], item.get(_label_key(item, request)), key != "x"
        group = item.get(request.reading.group_column or usual_column(item, ("group", "groups")))
    elif isinstance(item, tuple | list):
        sample, label = (*item, None)[:2]
    if not isinstance(sample, Image.Image):
        sample = as_array(sample, f"item {row}")
        if sample.dtype.kind not in "buif" or not 1 <= sample.ndim <= 3:
            raise SparringError(
                f"Item {row} of the Dataset holds {sample.dtype.name} values of shape {sample.shape}. "
                "A sample is an image, or numbers shaped (channels, time) or (channels, height, width)."
            )
        sample = sample[None] if is_image and sample.ndim == 2 else sample
    shape = list(getattr(label, "shape", ()))
    several = request.task == "number" and len(shape) == 1 and shape[0] > 1
    return _Item(sample, tuple(as_array(label, "a label").tolist()) if several else _single(label), _single(group))


def _single(target: Any) -> Any:
    """The one number or name that `target` stands for, or its names or flags as tags. Boxes and masks are none."""
    if isinstance(target, list) and all(isinstance(tag, str) for tag in target):
        return joined(target)
    if hasattr(target, "shape"):
        values = as_array(target, "a label")
        if values.size > 1 and values.ndim == 1 and np.isin(values, (0, 1)).all():
            return int(values.argmax()) if is_one_hot(values[None]) else joined(np.flatnonzero(values))
        return values.item() if values.size == 1 else None
    return target if isinstance(target, str | int | float) else None


def _stack(samples: Iterator[Any], writer: Writer) -> None:
    shape = None
    for row, sample in enumerate(samples):
        series = np.atleast_2d(sample)
        if series.shape != (shape := shape or series.shape):
            raise SparringError(f"Item {row} of the Dataset has shape {series.shape}, but item 0 has {shape}.")
        writer.append("x", as_float32(series[None]))


def _images(dataset: Any, samples: Iterator[Any], request: Request) -> Decoded:
    def job(row: int, sample: Any) -> Job:
        channels_first = isinstance(sample, np.ndarray) and not channels_come_last(sample.shape, request)
        return f"item {row}", np.moveaxis(sample, 0, -1) if channels_first else sample

    surveyed = (job(row, _item(dataset, row, request).sample) for row in seeded_rows(len(dataset), SURVEYED).tolist())
    spec = surveyed_spec(request, lambda: surveyed)
    table = pd.DataFrame({"id": pd.RangeIndex(len(dataset)).astype(str), "file": None})
    jobs = (job(*each) for each in enumerate(samples))
    decoded = read_images(request, spec, jobs, table, lambda row: job(row, _item(dataset, row, request).sample)[1])
    if skipped := request.report.skipped:  # the rows would no longer line up with the Dataset's
        raise SparringError("The Dataset's {} cannot be used: {}.".format(*skipped[0]))
    return decoded
