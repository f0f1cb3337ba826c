"""Decoded data on disk: written once and atomically, then memory-mapped."""

import hashlib
import json
import marshal
import mmap
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import platformdirs

from sparring.data.notes import Notes
from sparring.errors import SparringError

OUR_NAMES = re.compile(r"sparring(-[0-9a-f]{16}){3}(\.partial|\.lock)?")
DEFAULT_GIGABYTES = 10


def cache_folder() -> Path:
    chosen = os.environ.get("SPARRING_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("sparring", appauthor=False)


def scratch_file() -> IO[bytes]:
    """A file without a name. It lies beside the cache, since the system's temporary folder is often memory."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile(dir=cache_folder())


def clear_cache() -> int:
    """Remove every cache entry, and return the bytes freed. Other files in the folder stay."""
    return sum(_remove(path) for path in cache_folder().glob("sparring-*"))


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_digest(package: Path) -> str:
    """Part of an entry's name, so that an upgrade never meets what older code computed."""
    return hashlib.sha256(b"".join(source.read_bytes() for source in sorted(package.rglob("*.py")))).hexdigest()


def release_pages(array: Any) -> None:
    """What was read of a read-only map would count as memory in use until the system ran short of it."""
    if isinstance(array, np.ndarray) and not array.flags.writeable:
        while isinstance(array, np.ndarray):
            array = array.base
        if isinstance(array, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            array.madvise(mmap.MADV_DONTNEED)


class Writer:
    """Named arrays that grow along their first axis, and a report to store beside them."""

    def __init__(self, open_stream: Callable[[str], IO[bytes]], folder: Path | None = None) -> None:
        self.folder = folder
        """Where other files of the entry may be written."""
        self.report = Notes()
        self.streams: dict[str, IO[bytes]] = {}
        self.layouts: dict[str, dict[str, Any]] = {}
        self._hashes: dict[str, Any] = {}
        self._open_stream = open_stream

    def append(self, name: str, rows: np.ndarray) -> int:
        """Add rows, and return the position of the first."""
        if name not in self.streams:
            self.streams[name] = self._open_stream(name)
            self.layouts[name] = {"dtype": rows.dtype.str, "shape": [0, *rows.shape[1:]]}
            self._hashes[name] = hashlib.sha256()
        content = np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data
        self.streams[name].write(content)
        self._hashes[name].update(content)
        self.layouts[name]["shape"][0] += len(rows)
        return self.layouts[name]["shape"][0] - len(rows)

    def index(self, facts: Any) -> dict[str, Any]:
        digests = {name: hasher.hexdigest() for name, hasher in self._hashes.items()}
        return {"facts": facts, "layouts": self.layouts, "digests": digests, "report": vars(self.report)}


Build = Callable[[Writer], Any]


@dataclass(frozen=True)
class Entry:
    facts: Any
    """What the build function returned, after a trip through JSON."""
    arrays: dict[str, np.ndarray]
    digests: dict[str, str]
    report: dict[str, Any]
    folder: Path | None = None


class Cache:
    """The entries for one source as its files are now. Data that has no files gets entries that vanish.

    The entries of another `stage`, such as the unpacked form of these files, are not taken for outdated ones.
    """

    def __init__(self, source: Path | None = None, files: Sequence[str] = (), stage: str = "") -> None:
        self._origin = str(source.absolute()) if source else None
        self._source = source and f"sparring-{digest_of(self._origin, stage)}"
        # Not JSON, which takes ten times as long. This version of the format depends on the values alone.
        states = hashlib.sha256(marshal.dumps(list(map(_state, files)), 2)).hexdigest()
        self._current = f"{self._source}-{digest_of(code_digest(Path(__file__).parent), states)}"

    def find(self, settings: Any) -> Entry | None:
        """The entry for these settings, if it has been built."""
        return _open(self._folder(settings)) if self._source else None

    def _folder(self, settings: Any) -> Path:
        return cache_folder() / f"{self._current}-{digest_of(settings)}"

    def get(self, settings: Any, build: Build) -> Entry:
        """The entry for these settings, made by `build` if there is none."""
        folder = self._folder(settings)
        try:
            return _open(folder) or self._build(folder, build) if self._source else _unnamed(build)
        except OSError as error:
            raise SparringError(
                f"Cannot write the cache in {folder.parent}: {error.strerror or error}. "
                "Make room, or set SPARRING_CACHE to another folder."
            ) from error

    def _build(self, folder: Path, build: Build) -> Entry:
        from filelock import FileLock

        room = _most_bytes()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if built_meanwhile := _open(folder):
                return built_meanwhile
            for older in folder.parent.glob(f"{self._source}-*"):
                if not older.name.startswith(self._current):
                    _evict(older)
            _write(folder, build, self._origin)
            entry = _map(folder)
        self._trim(room, folder)
        return entry

    def _trim(self, room: float, newest: Path) -> None:
        """Drop the entries of deleted data, and then those unused for longest, until the rest fit."""
        kept = []
        for folder in newest.parent.glob("sparring-*"):
            try:
                about = json.loads((folder / "about.json").read_bytes())
                Path(about["source"]).stat()
                kept.append(((folder / "about.json").stat().st_mtime_ns, about["bytes"], about["source"], folder))
            except OSError, ValueError:
                _evict(folder)
        total = sum(size for _, size, _, _ in kept)
        for _, size, source, folder in sorted(kept):
            # Unpacked files are opened by name, so they stay while their source is being read.
            in_use = folder == newest or (source == self._origin and not folder.name.startswith(self._current))
            if total > room and not in_use:
                _evict(folder)
                total -= size


def _most_bytes() -> float:
    stated = os.environ.get("SPARRING_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        return float(stated) * 10**9
    except ValueError:
        raise SparringError(f"SPARRING_CACHE_GB is a number of gigabytes, not {stated!r}.") from None


def _evict(folder: Path) -> None:
    """Unless another process is writing it."""
    from filelock import FileLock

    if OUR_NAMES.fullmatch(folder.name) and folder.suffix != ".lock":
        with suppress(OSError), FileLock(lock := folder.with_suffix(".lock"), timeout=0):  # Timeout is an OSError
            _remove(folder)
            _remove(lock)


def _write(folder: Path, build: Build, source: str | None) -> None:
    partial = folder.with_suffix(".partial")
    _remove(partial)
    _remove(folder)
    partial.mkdir(mode=0o700)  # a copy of private data stays private
    try:
        with ExitStack() as streams:
            writer = Writer(lambda name: streams.enter_context((partial / f"{name}.bin").open("wb")), partial)
            index = writer.index(build(writer))
            for stream in writer.streams.values():
                stream.flush()
                os.fsync(stream.fileno())
        (partial / "index.json").write_text(json.dumps(index), encoding="utf-8")
        (partial / "about.json").write_text(json.dumps({"source": source, "bytes": _size(partial)}), encoding="utf-8")
        partial.rename(folder)
    finally:
        _remove(partial)


def _open(folder: Path) -> Entry | None:
    try:
        entry = _map(folder)
    except OSError, ValueError:  # absent, or cut short by a cleaning tool
        return None
    with suppress(OSError):
        os.utime(folder / "about.json")  # its time is that of the last use
    return entry


def _map(folder: Path) -> Entry:
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    return replace(_entry(index, lambda name: np.memmap(folder / f"{name}.bin", mode="r")), folder=folder)


def _unnamed(build: Build) -> Entry:
    with ExitStack() as streams:
        writer = Writer(lambda name: streams.enter_context(scratch_file()))
        index = writer.index(build(writer))
        return _entry(index, lambda name: np.memmap(writer.streams[name], mode="r"))


def _entry(index: dict[str, Any], content: Callable[[str], Any]) -> Entry:
    arrays = {
        name: np.frombuffer(content(name) if all(it["shape"]) else b"", it["dtype"]).reshape(it["shape"])
        for name, it in index["layouts"].items()
    }
    return Entry(index["facts"], arrays, index["digests"], index["report"])


def _state(file: str) -> tuple[Any, ...]:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path would double the time
    except OSError:
        return (file,)
    # Where times are whole seconds, a fresh file can change again under the same time.
    unsettled = status.st_mtime_ns % 10**9 == 0 and abs(time.time() - status.st_mtime) < 3
    return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns, unsettled and time.time_ns()


def _size(folder: Path) -> int:
    return sum(part.stat().st_size for part in folder.rglob("*") if part.is_file())


def _remove(path: Path) -> int:
    if not OUR_NAMES.fullmatch(path.name) or path.is_symlink():
        return 0
    with suppress(OSError):  # gone already, or mapped by a process on Windows
        if path.is_dir():
            size = _size(path)
            shutil.rmtree(path)
            return size
        path.unlink()
    return 0
