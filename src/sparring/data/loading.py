"""`load`: from a path or an array to `Samples`."""

import logging
import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.arrays import read_arrays
from sparring.data.cache import Cache
from sparring.data.draws import seeded_rows
from sparring.data.files import find_files
from sparring.data.labels import label_and_group
from sparring.data.report import Report
from sparring.data.request import Decoded, Progress, Request
from sparring.data.samples import Samples
from sparring.data.spec import InputSpec
from sparring.data.text.sentences import looks_like_text
from sparring.settings import Reading

log = logging.getLogger("sparring")

# Each module has `read(request) -> Decoded`. They are imported on use, since their libraries load slowly.
READERS = {
    "array": "stores.samples",
    "audio": "audio.clips",
    "image": "images.folders",
    "parquet": "parquet",
    "table": "sensors.windows",
    "text": "text.tokens",
}
MEASURED_VALUES = 8_000_000
LOGGED_SKIPS = 5
DEFAULT_READING = Reading()


def load(
    source: Any,
    reading: Reading = DEFAULT_READING,
    *,
    spec: InputSpec | None = None,
    paper: bool = False,
    progress: Progress | None = None,
) -> Samples:
    """Read a path, an array, a mapping with `x` and optional `y` and `groups`, a dataset, or `Samples`.

    Data is converted to `spec`, a trained model's; without one, a spec is chosen from the data.
    `progress` is called with the work done and its total while files are decoded.
    """
    if isinstance(source, Samples):
        reading = source.reading if reading == DEFAULT_READING else reading
        fits = source.spec == spec if spec else source.spec.paper or not paper
        if fits and reading == source.reading:
            return source
        source = source.source
    request = Request(reading, spec, spec.paper if spec else paper, progress or (lambda done, total: None))
    wants_text = spec.kind == "text" if spec else reading.text_column is not None
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser().absolute()
        kind = "text" if wants_text else spec.kind if spec else reading.kind
        name, files, side = find_files(source, reading, request.report, kind)
        request = replace(request, files=files, side=side, cache=Cache(source, [file.location for file in files]))
        decoded = _reader("text" if wants_text and name == "table" else name, request)(request)
    elif wants_text and _holds_strings(source):
        decoded = import_module("sparring.data.text.tokens").read(request, source)
    elif _gives_items(source):
        decoded = import_module("sparring.data.datasets").read(request, source)
    else:
        decoded = read_arrays(source, request)
    _note_unused_options(reading, decoded.spec, request.report)
    decoded = replace(
        decoded,
        spec=decoded.spec if spec or decoded.texts else _measured(decoded),
        table=label_and_group(decoded.table, request, decoded.spans is not None),
    )
    samples = Samples(decoded, request.report, source, reading)
    _log(samples)
    return samples


def _holds_strings(source: Any) -> bool:
    texts = source.get("x") if isinstance(source, Mapping) else source
    return isinstance(texts, pd.DataFrame) or (isinstance(texts, Collection) and isinstance(next(iter(texts), ""), str))


def _is_sample(value: Any) -> bool:
    return hasattr(value, "getbands") or math.prod(getattr(value, "shape", ())) > 1


def _gives_items(source: Any) -> bool:
    """Whether it is a dataset or a loader, or a list of pictures, of mappings or of pairs with their labels."""
    if isinstance(source, list | tuple):
        first = next(iter(source), None)
        pair = isinstance(first, tuple) and first and _is_sample(first[0]) and not any(map(_is_sample, first[1:]))
        return bool(pair) or isinstance(first, Mapping) or hasattr(first, "getbands")
    indexed = hasattr(source, "__getitem__") or isinstance(source, Iterable)
    return indexed and not isinstance(source, Mapping) and not hasattr(source, "__array__")


def _reader(name: str, request: Request) -> Callable[[Request], Decoded]:
    files = request.files
    if name == "table" and not request.spec and all(map(looks_like_text, files[:: max(len(files) // 8, 1)])):
        name = "text"
    return import_module(f"sparring.data.{READERS[name]}").read


def _note_unused_options(reading: Reading, spec: InputSpec, report: Report) -> None:
    used = {
        "size": spec.shape[-1] if spec.kind == "image" else None,
        "text_column": reading.text_column if spec.kind == "text" else None,
        "rate": spec.rate,
        "window": spec.span if spec.kind == "audio" else spec.window,
        "hop": spec.hop if spec.kind == "series" else spec.stride,
    }
    for option, value in used.items():
        if getattr(reading, option) not in (None, value):
            report.note("Ignored options that the model or the kind of data overrules", "--" + option.replace("_", "-"))


def _measured(decoded: Decoded) -> InputSpec:
    """The spec with each channel's mean and standard deviation, from a seeded sample."""
    spec = decoded.spec
    count = len(decoded.table if decoded.windows is None else decoded.windows)
    rows = seeded_rows(count, max(MEASURED_VALUES // math.prod(spec.shape), 8))
    means, stds = [], []
    for channel in np.moveaxis(decoded.fetch(rows), 1, 0):
        known = channel if decoded.complete else channel[np.isfinite(channel)]
        mean, std = _mean_and_std(known, wild=spec.kind == "series") if known.size else (0, 0)
        means.append(float(mean))
        # Dividing by rounding error would turn a constant channel into loud noise.
        stds.append(float(std) if std > max(1e-7 * abs(mean), 1e-30) else 1.0)
    return replace(spec, mean=tuple(means), std=tuple(stds))


def _mean_and_std(values: np.ndarray, wild: bool) -> tuple[float, float]:
    """In `wild` data, a few values such as -9999 for "no reading" must not flatten all the others."""
    std = float(values.std(dtype=np.float64))
    if wild:
        tame = values.clip(*np.quantile(values, (0.01, 0.99)))
        if 0 < 10 * tame.std(dtype=np.float64) < std:
            return _mean_and_std(tame, wild=False)
    return float(values.mean(dtype=np.float64)), std


def _log(samples: Samples) -> None:
    for file, reason in samples.skipped[:LOGGED_SKIPS]:
        log.warning("Skipped %s: %s", file, reason)
    if len(samples.skipped) > LOGGED_SKIPS:
        log.warning("Skipped %d in all; `sparring check` lists them.", len(samples.skipped))
    for note in samples.notes:
        log.warning("%s", note)
