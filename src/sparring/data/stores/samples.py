"""Finding the samples and their labels among a file's arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.arrays import read_arrays, side_names
from sparring.data.axes import RECORDING_AXES
from sparring.data.cache import Writer
from sparring.data.column_names import LABEL_COLUMNS, name_key
from sparring.data.folders import read_paths, split_in
from sparring.data.formats import File
from sparring.data.notes import some
from sparring.data.request import Decoded, Request
from sparring.data.stored_columns import with_stored_columns
from sparring.data.stores.opening import Store, Stored, open_store
from sparring.data.stores.recordings import holds_recording
from sparring.data.values import chunks
from sparring.errors import SparringError

LABEL_NAMES = ("y", *LABEL_COLUMNS, "targets", "classes")
GROUP_NAMES = ("groups", "group", "subject", "subjects")

Part = dict[str, Any]


def read(request: Request) -> Decoded:
    if {file.suffix for file in request.files} == {".npy"} and any(_is_side(file.stem) for file in request.files[:64]):
        return _read_folder(request)
    parts: list[Part] = []
    for file in request.files:
        with _naming(file), open_store(file.path) as store:
            if not parts and _is_recording(store, request):
                break
            if not parts and len(request.files) > 1:
                _check_several(request)
            request = request if parts else with_stored_columns(request, store)
            parts += _parts(file, store, request)
    if not parts:
        from sparring.data.sensors import windows

        return windows.read(request)
    if request.files[0].suffix == ".ts":
        request = replace(request, reading=replace(request.reading, axes="nct"))
    decoded = read_arrays(_joined(parts, request), request)
    return replace(decoded, found=replace(decoded.found, array=request.reading.array))


def _read_folder(request: Request) -> Decoded:
    """`x.npy` and `y.npy` side by side are one store."""
    store: Store = {}
    for file in request.files:
        with _naming(file), open_store(file.path) as one:
            store[file.name[: -len(".npy")]] = one["x"]
    request = with_stored_columns(replace(request, files=request.files[:1]), store)
    with _naming(request.files[0]):
        parts = list(_parts(request.files[0], store, request))
    return read_arrays(_joined(parts, request), request)


@contextmanager
def _naming(file: File) -> Iterator[None]:
    try:
        yield
    except SparringError as error:
        raise SparringError(f"Cannot read {file.name}: {str(error).rstrip('.')}.") from error


def _is_recording(store: Store, request: Request) -> bool:
    axes = request.reading.axes or request.remembered.axes
    if request.reading.axes or (axes in RECORDING_AXES and not any(len(each.shape) > 2 for each in store.values())):
        return axes in RECORDING_AXES
    return not axes and request.reading.kind != "image" and holds_recording(store, request.reading)


def _check_several(request: Request) -> None:

    names = pd.Series([file.name for file in request.files])
    if read_paths(names)["split"].isna().any() and not (request.reading.axes or request.spec):
        raise SparringError(
            f"it is one of several array files ({some(names)}). Name one, or give --axes, such as nct, to join them"
        )


def _parts(file: File, store: Store, request: Request) -> Iterator[Part]:
    """One part, or one for each split of arrays such as `train_images` and `test_images`."""
    names = _sample_arrays(store, request)
    for name in names:
        split, count = split_in(name)[0], store[name].shape[:1]
        part: Part = {"x": _mapped(file, name, store[name], request), "name": name * (len(names) > 1), "source": file}
        if len(names) > 1:
            part["split"] = np.full(count, split)
        for (role, wanted), usual in zip(side_names(request).items(), (LABEL_NAMES, GROUP_NAMES), strict=True):
            keys = usual if wanted in ("y", "groups") else (name_key(wanted),)
            if other := _beside(store, name, keys, wanted):
                values = store[other].load()
                # MATLAB has no vectors, only rows and columns.
                part[wanted] = values.T if values.ndim == 2 and len(values) == 1 else values
            elif role == "group" and wanted not in ("groups", "none"):
                raise SparringError(f"it has no array {wanted}, only {some(store, 8)}")
        yield part


def _sample_arrays(store: Store, request: Request) -> list[str]:
    if wanted := request.reading.array:
        if wanted not in store:
            raise SparringError(f"it has no array {wanted}, only {some(store, 8) or 'nothing'}")
        return [wanted]
    for name in (request.remembered.array, "x", "X"):
        if name in store:
            return [name]
    least = len(request.reading.axes or request.remembered.axes or "nct")
    found = [name for name, stored in store.items() if len(stored.shape) >= least and min(stored.shape[-1:]) > 0]
    found = [name for name in found if not _is_side(name)] or [name for name in store if len(store) == 1]
    splits, rests = zip(*map(split_in, found), strict=True) if found else ((), ())
    if len(found) == 1 or ("train" in splits and all(splits) and len(set(rests)) == 1):
        return sorted(found, key=lambda name: split_in(name)[0] != "train")
    raise SparringError(f"it has no array x, only {some(store, 8) or 'nothing'}. Name one with --array")


def _is_side(name: str) -> bool:
    return name_key(split_in(name.rpartition("/")[2])[1]) in (*LABEL_NAMES, *GROUP_NAMES)


def _beside(store: Store, samples: str, keys: tuple[str, ...], exact: str) -> str | None:
    """The array of this role that goes with the samples: in their group, and of their split."""
    folder, split = samples.rpartition("/")[0], split_in(samples)[0]
    fitting = {
        name_key(split_in(name.rpartition("/")[2])[1]): name
        for name in store
        if name != samples and name.rpartition("/")[0] == folder and split_in(name)[0] == split
    }
    return next(
        (fitting[key] for key in keys if key in fitting), exact if exact in store and exact != samples else None
    )


def _mapped(file: File, name: str, stored: Stored, request: Request) -> np.ndarray:
    """A compressed or chunked array is copied to the cache, so that it can be mapped."""
    if not stored.stream:
        return stored.load()
    stream = stored.stream

    def copy(writer: Writer) -> None:
        writer.append("x", np.empty(0, np.uint8))
        for block in stream():
            writer.append("x", block.reshape(-1).view(np.uint8))

    if not stored.is_numeric:
        return stored.load()
    content = request.cached(["array", file.name, name], copy).arrays["x"]
    return content.view(stored.dtype).reshape(stored.shape, order="F" if stored.fortran else "C")


def _joined(parts: list[Part], request: Request) -> Part:
    if len(parts) == 1:
        return parts[0]

    def place(part: Part) -> str:
        return ":".join(filter(None, [part["source"].name * (len(request.files) > 1), part["name"]]))

    for part in parts:
        if part["x"].shape[1:] != parts[0]["x"].shape[1:] or not part["x"].ndim:
            shapes = (f"{place(each)} has shape {each['x'].shape}" for each in (parts[0], part))
            raise SparringError(f"{', but '.join(shapes)}. Read one of them.")
    dtype = np.result_type(*(part["x"].dtype for part in parts))

    def copy(writer: Writer) -> None:
        for part in parts:
            for chunk in chunks(part["x"]):
                writer.append("x", chunk.astype(dtype))

    counts = [len(part["x"]) for part in parts]
    whole: Part = {
        "x": request.cached(["joined", list(map(place, parts)), request.reading.array], copy).arrays["x"],
        "id": [f"{place(part)}#{row}" for part in parts for row in range(len(part["x"]))],
        "file": np.repeat([part["source"].name for part in parts], counts),
    }
    for name in (*side_names(request).values(), "split"):
        if known := [part[name] for part in parts if name in part]:
            blanks = (np.full((count, *known[0].shape[1:]), None) for count in counts)
            whole[name] = np.concatenate([part.get(name, blank) for part, blank in zip(parts, blanks, strict=True)])
    return whole
