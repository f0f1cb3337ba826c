"""`load`: from a path or an array to `Samples`."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.arrays import read_arrays
from sparring.data.cache import Cache
from sparring.data.column_names import called
from sparring.data.draws import some_of
from sparring.data.files import find_files
from sparring.data.labels import label_and_group
from sparring.data.moments import measured, sampled_rows
from sparring.data.notes import Notes
from sparring.data.request import Decoded, Progress, Request, Task
from sparring.data.samples import Samples
from sparring.data.sensors import units
from sparring.data.sensors.copies import label_copies
from sparring.data.sensors.front_end import front_end, window_of
from sparring.data.spec import KIND_NAMES, InputSpec
from sparring.errors import SparringError
from sparring.settings import Reading, flag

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
LOGGED_SKIPS = 5
DEFAULT_READING = Reading()
# The spec itself holds what these decide, or they name this data's own files.
_NOT_REMEMBERED = ("labels", "size", "rate", "window", "hop", "channels")
_ALTERNATIVES = ({"labels", "label_column", "label_pattern"}, {"group_column", "group_pattern"})


def load(
    source: Any,
    reading: Reading = DEFAULT_READING,
    *,
    spec: InputSpec | None = None,
    paper: bool = False,
    progress: Progress | None = None,
    task: Task = "auto",
) -> Samples:
    """Read a path, an array, a mapping with `x` and optional `y` and `groups`, a dataset, or `Samples`.

    Data is converted to `spec`, a trained model's; without one, a spec is chosen from the data.
    `progress` is called with the work done and its total while files are decoded. `task` says what the labels are.
    """
    if isinstance(source, Samples):
        reading = source.reading if reading == DEFAULT_READING else reading
        fits = source.spec == spec if spec else source.spec.paper or not paper
        if fits and reading == source.reading and (task in ("auto", "anomaly", source.task) or source.task is None):
            return source
        source = source.source
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser().absolute()
    asked = Request(reading, spec, spec.paper if spec else paper, progress or (lambda done, total: None), task=task)
    decoded, request = _labelled(source, asked)
    copies = _label_copies(decoded)
    wanted = called(copies, (*(reading.channels or ()), *(asked.remembered.channels or ())))
    if copies := [name for name in copies if name not in wanted]:
        ignored = replace(reading, ignore_columns=(*(reading.ignore_columns or ()), *copies))
        decoded, request = _labelled(source, replace(asked, reading=ignored, report=Notes()))
        request.report.note("Left out channels that are the label in another form (--channels keeps them)", *copies)
    if wanted:
        request.report.note("Kept as asked, though they give the label away", *wanted)
    _note_unused_options(reading, decoded, request.report)
    found = replace(decoded.found, kind=decoded.spec.kind)
    decoded = replace(decoded, found=replace(found, ignore_columns=request.reading.ignore_columns) if copies else found)
    if decoded.spec.kind == "series":
        decoded = _in_known_units(decoded, request)
    own = decoded.spec if spec or decoded.texts else measured(decoded)
    remembered = replace(_to_remember(decoded, request), channels=tuple(wanted) or None)
    samples = Samples(replace(decoded, spec=replace(own, reading=remembered)), request.report, source, reading)
    _log(samples)
    return samples


def _labelled(source: Any, request: Request) -> tuple[Decoded, Request]:
    reading, spec = request.reading, request.spec
    if reading.kind:
        request.expect(reading.kind)
    kind = spec.kind if spec else reading.kind or (reading.text_column and "text") or None
    if isinstance(source, Path):
        name, files, side = find_files(source, reading, request.report, kind)
        request = replace(request, files=files, side=side, cache=Cache(source, [file.location for file in files]))
        reader = _table_reader(kind, request) if name == "table" else name
        decoded = import_module(f"sparring.data.{READERS[reader]}").read(request)
    elif kind == "text" and _holds_strings(source):
        decoded = import_module("sparring.data.text.tokens").read(request, source)
    elif _gives_items(source):
        decoded = import_module("sparring.data.datasets").read(request, source)
    else:
        decoded = read_arrays(source, request)
    if reading.kind not in (None, decoded.spec.kind):
        raise SparringError(f"--kind {reading.kind}: this data can only be read as {KIND_NAMES[decoded.spec.kind]}.")
    return label_and_group(decoded, replace(request, kind=decoded.spec.kind)), request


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


def _table_reader(kind: str | None, request: Request) -> str:
    """A table holds pictures or sounds, text, or sensor rows."""
    if kind in (None, "image", "audio") and any(file.suffix in (".parquet", ".pq") for file in request.files):
        from sparring.data.parquet import holds_media

        if holds_media(request.files):
            return "parquet"
    if kind is None:
        from sparring.data.text.sentences import looks_like_text

        kind = "text" if all(looks_like_text(file, request.reading) for file in some_of(request.files, 8)) else None
    return "text" if kind == "text" else "table"


def _label_copies(decoded: Decoded) -> list[str]:
    table, channels = decoded.table, decoded.spec.channels
    if not (decoded.raw and decoded.task and len(channels) > 1):
        return []
    if not len(labelled := np.flatnonzero(table["label"].notna())):
        return []
    rows = labelled[sampled_rows(len(labelled), len(channels) * window_of(decoded.spec) * 8)]
    recordings = table.get("recording", table["id"])
    found = label_copies(
        decoded.raw(rows), table["label"].iloc[rows], recordings.iloc[rows], len(labelled) / len(table)
    )
    return [channels[channel] for channel in found]


def _in_known_units(decoded: Decoded, request: Request) -> Decoded:
    """After any --scale. Data far from a model's is refused, unless it is to be told apart as an anomaly."""
    spec, stated, raw = decoded.spec, request.reading.scale, decoded.raw
    if raw is None:
        return decoded
    if ((factors := units.factors(stated or request.remembered.scale or (), spec)[:, None]) != 1).any():
        decoded = replace(
            decoded,
            raw=lambda rows: raw(rows) * factors,
            fetch=lambda rows: front_end(raw(rows) * factors, spec),
            content=[decoded.content, factors.tolist()],
        )
    windows = raw(sampled_rows(len(decoded.table), spec.shape[0] * window_of(spec) * 8)) * factors
    if stated or not request.spec:
        return replace(decoded, spec=replace(spec, levels=units.levels_of(windows, spec)))
    if request.task != "anomaly":
        units.refuse_other_units(windows, spec)
    return decoded


def _to_remember(decoded: Decoded, request: Request) -> Reading:
    parts = request.remembered.chosen()
    own = decoded.found.chosen() | request.reading.chosen()
    for alternatives in _ALTERNATIVES:
        if own.keys() & alternatives:
            parts = {name: value for name, value in parts.items() if name not in alternatives}
    if "group_pattern" in own:
        own.pop("group_column", None)
    if ignored := (*(request.remembered.ignore_columns or ()), *(decoded.found.ignore_columns or ())):
        own["ignore_columns"] = tuple(dict.fromkeys((*ignored, *own.get("ignore_columns", ()))))
    return Reading(**{name: value for name, value in (parts | own).items() if name not in _NOT_REMEMBERED})


def _note_unused_options(reading: Reading, decoded: Decoded, report: Notes) -> None:
    spec = decoded.spec
    used = {
        "size": spec.side,
        "text_column": reading.text_column if spec.kind == "text" else None,
        "rate": decoded.found.rate or spec.rate,
        "window": spec.span if spec.kind == "audio" else spec.window,
        "hop": spec.hop if spec.kind == "series" else spec.stride,
        "scale": reading.scale if spec.kind == "series" else None,
    }
    used |= {
        option: getattr(reading, option) if spec.channels else None
        for option in ("channels", "time_column", "time_unit")
    }
    for option, value in used.items():
        if getattr(reading, option) not in (None, value):
            report.note("Ignored options that the model or the kind of data overrules", flag(option))


def _log(samples: Samples) -> None:
    for file, reason in samples.skipped[:LOGGED_SKIPS]:
        log.warning("Skipped %s: %s", file, reason)
    if len(samples.skipped) > LOGGED_SKIPS:
        log.warning("Skipped %d in all; `sparring check` lists them.", len(samples.skipped))
    for note in samples.notes:
        log.warning("%s", note)
