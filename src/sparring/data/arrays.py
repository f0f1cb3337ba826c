"""Samples in one array: in memory, or in a file of named arrays."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.axes import arranged, axes_of
from sparring.data.notes import some
from sparring.data.request import Decoded, Request
from sparring.data.sensors.front_end import front_end, series_spec
from sparring.data.stored_columns import with_stored_columns
from sparring.data.values import as_float32, chunks, extremes
from sparring.errors import SparringError


def read_arrays(source: Any, request: Request) -> Decoded:
    """`source` is an array, or a mapping with `x` and any of `y`, `groups`, `split`, `file` and `id`."""
    arrays = source if isinstance(source, Mapping) else {"x": source}
    name = wanted if (wanted := request.reading.array or "x") in arrays else "x"
    if name not in arrays:
        raise SparringError(f"The data has no array x, only {some(arrays) or 'nothing'}.")
    x = _checked(as_array(arrays[name], name))
    axes = axes_of(x, request)
    x = arranged(x, axes)
    table = _table(arrays, len(x), with_stored_columns(request, arrays))
    facts = request.cached(["scan", request.reading.array, axes, x.shape], lambda _: _scan(x)).facts
    if facts["low"] > facts["high"]:
        raise SparringError("x holds only NaN or infinite values.")
    if not facts["complete"]:
        request.report.note("NaN and infinite values in x are replaced by their channel's mean")
    if x.ndim == 4:
        from sparring.data.images.stacks import read_stack

        decoded = read_stack(x, facts, table, request)
    else:
        decoded = _series(x, facts, table, request)
    return decoded if axes in ("nct", "nchw") else replace(decoded, found=replace(decoded.found, axes=axes))


def _series(x: np.ndarray, facts: dict[str, Any], table: pd.DataFrame, request: Request) -> Decoded:
    request.expect("series")
    channels, steps = x.shape[1:]
    if request.spec and channels != request.spec.shape[0]:
        raise SparringError(
            f"The model takes {request.spec.shape[0]} channels, but x has {channels}: it is read as {x.shape[0]} "
            f"samples of {channels} channels and {steps} steps. --axes gives another order, such as ntc."
        )
    spec = series_spec(channels, steps, request.paper, request.spec)
    if not request.spec:
        spec = replace(spec, rate=request.reading.rate)

    def raw(rows: np.ndarray) -> np.ndarray:
        return as_float32(x[rows])

    return Decoded(spec, lambda rows: front_end(raw(rows), spec), table, facts["digest"], facts["complete"], raw=raw)


def as_array(values: Any, name: str) -> np.ndarray:
    if hasattr(values, "detach"):  # a torch tensor, recognised without importing torch
        values = values.detach().cpu()
        values = values.float() if "bfloat16" in str(values.dtype) else values
        return values.numpy()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise SparringError(f"The rows of {name} differ in shape.") from error


def _checked(x: np.ndarray) -> np.ndarray:
    if x.dtype.kind not in "buif":
        raise SparringError(f"Data is a path or an array of real numbers, but this holds {x.dtype.name} values.")
    if not x.size:
        raise SparringError(f"x is empty: its shape is {x.shape}.")
    return x


def side_names(request: Request) -> dict[str, str]:
    reading = request.reading
    return {"label": (not reading.labels and reading.label_column) or "y", "group": reading.group_column or "groups"}


def _table(arrays: Mapping[str, Any], count: int, request: Request) -> pd.DataFrame:
    file = request.files[0].name if request.files else None
    table = pd.DataFrame({"id": pd.RangeIndex(count).astype(str), "file": file})
    own = {name: name for name in ("id", "file", "split")} if request.files else {}
    for role, name in (side_names(request) | own).items():
        if arrays.get(name) is None:
            continue
        values = as_array(arrays[name], name)
        if values.shape[:1] != (count,):
            raise SparringError(f"{name} has shape {values.shape}, but x has {count} rows.")
        if values.size == count:
            table[role] = values.reshape(count).tolist()
        elif is_one_hot(values):
            table[role] = values.argmax(axis=1)
        elif role == "label" and values.ndim == 2:
            names = getattr(arrays[name], "columns", range(values.shape[1]))
            table = table.join(pd.DataFrame(values, columns=[f"label:{column}" for column in names]))
        else:
            request.report.note(f"Ignored {name}, whose shape {values.shape} is not one value a row")
    return table


def is_one_hot(rows: np.ndarray) -> bool:
    return rows.ndim == 2 and bool(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())


def _scan(x: np.ndarray) -> dict[str, Any]:
    """One pass for the digest, the range, and whether any value is missing."""
    hasher = hashlib.sha256(f"{x.dtype.str}{x.shape}".encode())
    parts = []
    for chunk in chunks(x):
        hasher.update(chunk.data)
        parts.append(extremes(chunk))
    lows, highs, completes = zip(*parts, strict=True)
    return {"digest": hasher.hexdigest(), "low": min(lows), "high": max(highs), "complete": all(completes)}
