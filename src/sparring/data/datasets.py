"""A PyTorch `Dataset`, or anything else that gives a sample for each index. It is read once."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from sparring.data.arrays import as_array, read_arrays
from sparring.data.cache import Writer
from sparring.data.images.stacks import channels_come_last
from sparring.data.images.store import SURVEYED, Job, read_images, surveyed_spec
from sparring.data.parallel import seeded_rows
from sparring.data.report import some
from sparring.data.request import Decoded, Request
from sparring.errors import SparringError

_SAMPLE_KEYS, _LABEL_KEYS = ("x", "image", "img", "pixel_values"), ("y", "label")


def read(request: Request, dataset: Any) -> Decoded:
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise SparringError("Samples are read by index. Give a Dataset with a length, not a loader or a stream.")
    if not len(dataset):
        raise SparringError("The Dataset is empty.")
    labels: list[Any] = []

    def samples() -> Iterator[Any]:
        for row in range(len(dataset)):
            sample, label = _item(dataset, row, request)
            labels.append(label)
            request.progress(row, len(dataset))
            yield sample

    first = _item(dataset, 0, request)[0]
    if isinstance(first, Image.Image) or first.ndim == 3:
        decoded = _images(dataset, samples(), replace(request, progress=lambda done, total: None))
    else:
        decoded = read_arrays(request.cached("series", lambda writer: _stack(samples(), writer)).arrays, request)
    # As torchvision's datasets name their classes.
    names = dict(enumerate(classes)) if isinstance(classes := getattr(dataset, "classes", None), list | tuple) else {}
    named = pd.Series([names.get(label, label) for label in labels], dtype=object)
    return replace(decoded, table=decoded.table.assign(label=named), class_order=tuple(map(str, names.values())))


def _item(dataset: Any, row: int, request: Request) -> tuple[Any, Any]:
    """A Pillow image or an array, and its label if it has a single one."""
    sample, label = dataset[row], None
    if isinstance(sample, Mapping):
        keys = [key for key in _SAMPLE_KEYS if key in sample]
        if not keys:
            raise SparringError(f"The Dataset's items have {some(sample, 8)}, but none of {some(_SAMPLE_KEYS, 8)}.")
        wanted = [request.reading.label_column] if request.reading.label_column else _LABEL_KEYS
        sample, label = sample[keys[0]], next((sample[key] for key in wanted if key in sample), None)
    elif isinstance(sample, tuple | list):
        sample, label = (*sample, None)[:2]
    if not isinstance(sample, Image.Image):
        sample = as_array(sample, f"item {row}")
        if sample.dtype.kind not in "buif" or not 1 <= sample.ndim <= 3:
            raise SparringError(
                f"Item {row} of the Dataset holds {sample.dtype.name} values of shape {sample.shape}. "
                "A sample is an image, or numbers shaped (channels, time) or (channels, height, width)."
            )
    label = as_array(label, f"label {row}")
    return sample, label.item() if label.size == 1 else None


def _stack(samples: Iterator[Any], writer: Writer) -> None:
    shape = None
    for row, sample in enumerate(samples):
        series = np.atleast_2d(sample)
        if series.shape != (shape := shape or series.shape):
            raise SparringError(f"Item {row} of the Dataset has shape {series.shape}, but item 0 has {shape}.")
        with np.errstate(over="ignore"):
            writer.append("x", series[None].astype(np.float32))


def _images(dataset: Any, samples: Iterator[Any], request: Request) -> Decoded:
    def job(row: int, sample: Any) -> Job:
        channels_first = isinstance(sample, np.ndarray) and not channels_come_last(sample.shape, request)
        return f"item {row}", np.moveaxis(sample, 0, -1) if channels_first else sample

    surveyed = (job(row, _item(dataset, row, request)[0]) for row in seeded_rows(len(dataset), SURVEYED).tolist())
    spec = surveyed_spec(request, lambda: surveyed)
    table = pd.DataFrame({"id": pd.RangeIndex(len(dataset)).astype(str), "file": None})
    decoded = read_images(request, spec, (job(*each) for each in enumerate(samples)), table)
    if skipped := request.report.skipped:  # the rows would no longer line up with the Dataset's
        raise SparringError("The Dataset's {} cannot be used: {}.".format(*skipped[0]))
    return decoded
