"""A file's arrays by name, read only when they are used."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparring.data.archives import MAX_GIGABYTES
from sparring.data.stores.ts import read_ts
from sparring.data.values import CHUNK_BYTES, chunks
from sparring.errors import SparringError
from sparring.extras import need

PICKLED = "it holds Python objects, which are never unpickled; save numbers or str"


@dataclass(frozen=True)
class Stored:
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]
    stream: Callable[[], Iterator[np.ndarray]] | None = None
    """Its bytes in parts, for an array that may not fit in memory and cannot be mapped."""
    fortran: bool = False
    """Whether those bytes are in column order."""

    @classmethod
    def of(cls, array: np.ndarray) -> Stored:
        return cls(array.shape, array.dtype, lambda: array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "buif"


Store = dict[str, Stored]


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Nested names are joined by `/`. HDF5's attributes count as arrays."""
    try:
        with ExitStack() as stack:
            store = _opened(path, stack)
            for name, stored in store.items():
                if stored.stream and stored.size * stored.dtype.itemsize > 4 * MAX_GIGABYTES * 10**9:
                    raise SparringError(f"its array {name} is larger than the limit of {4 * MAX_GIGABYTES} GB")
            yield store
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SparringError(PICKLED if "object" in str(error).lower() else str(error).rstrip(".")) from error


def _opened(path: Path, stack: ExitStack) -> Store:
    with path.open("rb") as stream:
        start = stream.read(128)
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        return {"x": Stored.of(np.load(path, mmap_mode="r", allow_pickle=False))}
    suffix = path.suffix.lower()
    if suffix in (".npz", ".npy"):
        archive = stack.enter_context(zipfile.ZipFile(path))
        return {
            name.removesuffix(".npy"): _member(archive, name) for name in archive.namelist() if name.endswith(".npy")
        }
    if suffix == ".ts":
        return {name: Stored.of(array) for name, array in read_ts(path).items()}
    if suffix == ".mat" and not start.startswith(b"MATLAB 7.3"):
        return _matlab(path)
    if start.startswith(b"\x0e\x03\x13\x01"):
        raise SparringError("HDF4 is not supported; convert it to HDF5")
    return _hdf5(stack.enter_context(need("h5py", "formats").File(path, "r")), transposed=suffix == ".mat")


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0)(stream)


def _member(archive: zipfile.ZipFile, name: str) -> Stored:
    def load() -> np.ndarray:
        with archive.open(name) as content:
            return np.lib.format.read_array(content, allow_pickle=False)

    def stream() -> Iterator[np.ndarray]:
        with archive.open(name) as content:
            if _header(content)[2].hasobject:
                raise SparringError(PICKLED)
            while block := content.read(CHUNK_BYTES):
                yield np.frombuffer(block, np.uint8)

    with archive.open(name) as content:
        shape, fortran, dtype = _header(content)
    return Stored(shape, dtype, load, stream, fortran)


def _matlab(path: Path) -> Store:
    import scipy.io

    def flattened(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Stored]]:
        for name, value in values.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{prefix}{name}/")
            elif not (name.startswith("__") or isinstance(value, list)):
                array = np.asarray(value)
                if array.dtype.hasobject and all(isinstance(cell, str) for cell in array.flat):
                    array = array.astype(str)
                if array.dtype.kind in "buifU":
                    yield prefix + name, Stored.of(array.reshape(whole.get(prefix + name, array.shape)))

    try:
        # Simplifying drops every axis of length one, but (n, 1, time) needs its own.
        whole = {name: shape for name, shape, _ in scipy.io.whosmat(path) if len(shape) > 2}
        return dict(flattened(scipy.io.loadmat(path, simplify_cells=True), ""))
    except (scipy.io.matlab.MatReadError, TypeError, IndexError) as error:
        raise SparringError(f"it is not a MATLAB file that can be read ({error})") from error


def _hdf5(file: Any, transposed: bool) -> Store:
    """MATLAB writes its arrays in column order, so HDF5 sees their axes reversed."""
    store: Store = {}

    def add(name: str, node: Any) -> None:
        for key, value in node.attrs.items():
            if isinstance(value, np.number) or (isinstance(value, np.ndarray) and value.size == 1):
                store[f"{name}/{key}".lstrip("/")] = Stored.of(np.asarray(value))
        # A dataset can point into any other file, which is not the user's data.
        if getattr(node, "shape", None) is None or node.external or node.is_virtual or name.startswith("#"):
            return
        for field in node.dtype.names or ():
            store[f"{name}/{field}"] = Stored(node.shape, node.dtype[field], partial(node.__getitem__, field))
        if not node.dtype.names:
            shape = node.shape[::-1] if transposed else node.shape
            load = partial(_dataset, node, transposed)
            store[name] = Stored(shape, node.dtype, load, partial(chunks, node) if shape else None, transposed)

    add("", file)
    file.visititems(add)
    if any(name.endswith(("block0_values", "/table/values_block_0")) for name in store):
        raise SparringError("it is a table in the HDF5 layout of pandas; save it with to_parquet or to_csv")
    return store


def _dataset(node: Any, transposed: bool) -> np.ndarray:
    return np.asarray(node[()]).T if transposed else np.asarray(node[()])
