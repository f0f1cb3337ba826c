"""Arrays in memory, and .npy and .npz files."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.cache import Writer
from sparring.data.notes import some
from sparring.data.request import Decoded, Request
from sparring.data.sensors.front_end import front_end, series_spec
from sparring.data.values import as_float32, extremes
from sparring.errors import SparringError

CHUNK_BYTES = 1 << 24
SHORTEST_SERIES = 8
SHAPES = "(n, channels, time) or (n, channels, height, width)"


def read(request: Request) -> Decoded:
    if len(request.files) > 1:
        raise SparringError(f"Found several array files ({some(f.name for f in request.files)}). Name one.")
    file = request.files[0]
    try:
        with file.path.open("rb") as stream:
            magic = stream.read(6)
        if magic == np.lib.format.MAGIC_PREFIX:
            arrays = {"x": np.load(file.path, mmap_mode="r", allow_pickle=False)}
        else:
            arrays = _unzipped(request)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        pickled = "object" in str(error).lower()
        cause = "it holds Python objects, which are never unpickled; save numbers or str" if pickled else error
        raise SparringError(f"Cannot read {file.name}: {cause}.") from error
    return read_arrays(arrays, request)


def _unzipped(request: Request) -> dict[str, np.ndarray]:
    """The arrays of an .npz file; `x` is copied to the cache so that it can be mapped."""
    with zipfile.ZipFile(request.files[0].path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        x_name = "x" if len(members) != 1 else next(iter(members))
        if x_name not in members:
            raise ValueError(f"it has no array x, only {some(members) or 'nothing'}")

        def copy(writer: Writer) -> dict[str, Any]:
            with archive.open(members[x_name]) as stream:
                first_version = np.lib.format.read_magic(stream) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
                shape, fortran, dtype = header(stream)
                if dtype.hasobject:
                    raise ValueError("objects")
                writer.append("x", np.empty(0, np.uint8))
                while block := stream.read(CHUNK_BYTES):
                    writer.append("x", np.frombuffer(block, np.uint8))
            return {"shape": shape, "dtype": dtype.str, "order": "F" if fortran else "C"}

        entry = request.cached("unzipped", copy)
        facts = entry.facts
        arrays = {"x": entry.arrays["x"].view(facts["dtype"]).reshape(facts["shape"], order=facts["order"])}
        for name in (members.keys() & _side_names(request).values()) - {x_name}:
            with archive.open(members[name]) as stream:
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
        return arrays


def read_arrays(source: Any, request: Request) -> Decoded:
    arrays = source if isinstance(source, Mapping) else {"x": source}
    if "x" not in arrays:
        raise SparringError(f"The data has no array x, only {some(arrays) or 'nothing'}.")
    x = _checked(as_array(arrays["x"], "x"))
    table = _table(arrays, len(x), request)
    facts = request.cached("scan", lambda _: _scan(x)).facts
    if facts["low"] > facts["high"]:
        raise SparringError("x holds only NaN or infinite values.")
    if not facts["complete"]:
        request.report.note("NaN and infinite values in x are replaced by their channel's mean")
    if x.ndim == 4:
        from sparring.data.images.stacks import read_stack

        return read_stack(x, facts, table, request)
    request.expect("series", " Grey images need a channel axis: x[:, None].")
    spec = request.spec
    channels, steps = x.shape[1:]
    if spec and channels != spec.shape[0]:
        raise SparringError(
            f"The model takes {spec.shape[0]} channels, but x has {channels}: its shape is {x.shape}, "
            "read as (n, channels, time)."
        )
    if not spec and steps < min(channels, SHORTEST_SERIES):
        raise SparringError(
            f"x has shape {x.shape}, which is {channels} channels of {steps} time steps. "
            "If time comes before channels, use x.transpose(0, 2, 1)."
        )
    if not spec and steps < channels:
        request.report.note(
            f"x is read as {channels} channels of {steps} time steps; if time comes first, use x.transpose(0, 2, 1)"
        )
    spec = series_spec(channels, steps, request.paper, spec)
    if not request.spec:
        spec = replace(spec, rate=request.reading.rate)
    return Decoded(spec, lambda rows: front_end(as_float32(x[rows]), spec), table, facts["digest"], facts["complete"])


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
    if x.ndim not in (3, 4):
        hint = " For one channel a row, use x[:, None]." if x.ndim == 2 else ""
        raise SparringError(f"x has shape {x.shape}, but must be {SHAPES}.{hint}")
    if not x.size:
        raise SparringError(f"x is empty: its shape is {x.shape}.")
    return x


def _side_names(request: Request) -> dict[str, str]:
    reading = request.reading
    return {"label": reading.label_column or "y", "group": reading.group_column or "groups"}


def _table(arrays: Mapping[str, Any], count: int, request: Request) -> pd.DataFrame:
    file = request.files[0].name if request.files else None
    table = pd.DataFrame({"id": pd.RangeIndex(count).astype(str), "file": file})
    for role, name in _side_names(request).items():
        if arrays.get(name) is None:
            continue
        values = as_array(arrays[name], name)
        if values.shape[:1] != (count,):
            raise SparringError(f"{name} has shape {values.shape}, but x has {count} rows.")
        if values.size == count:
            table[role] = values.reshape(count).tolist()
        elif is_one_hot(values):
            table[role] = values.argmax(axis=1)
        else:
            request.report.note(f"Ignored {name}, whose shape {values.shape} is not one value a row")
    return table


def is_one_hot(rows: np.ndarray) -> bool:
    return rows.ndim == 2 and bool(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())


def _chunks(x: np.ndarray) -> Iterator[np.ndarray]:
    step = max(CHUNK_BYTES // x[0].nbytes, 1)
    for start in range(0, len(x), step):
        yield np.ascontiguousarray(x[start : start + step])


def _scan(x: np.ndarray) -> dict[str, Any]:
    """One pass for the digest, the range, and whether any value is missing."""
    hasher = hashlib.sha256(f"{x.dtype.str}{x.shape}".encode())
    parts = []
    for chunk in _chunks(x):
        hasher.update(chunk.data)
        parts.append(extremes(chunk))
    lows, highs, completes = zip(*parts, strict=True)
    return {"digest": hasher.hexdigest(), "low": min(lows), "high": max(highs), "complete": all(completes)}
