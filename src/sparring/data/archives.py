"""Zip archives and compressed files, unpacked once into the cache."""

import bz2
import gzip
import lzma
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from sparring.data.cache import Cache, Writer
from sparring.data.formats import CLUTTER, FORMAT_OF, File, printable
from sparring.data.notes import Notes
from sparring.errors import SparringError

MAX_GIGABYTES = 16
MAX_FILES = 1_000_000
MAX_GROWTH, ANY_GROWTH_MEGABYTES = 200, 256
OPENERS: dict[str, Callable[[str], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_FAILURES = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


def unpacked(source: Path, archives: list[File], report: Notes) -> list[File]:
    """What the archives hold. A zip is named like a folder, unless it is the source itself."""

    def build(writer: Writer) -> list[tuple[str, str]]:
        assert writer.folder, "a named entry"
        unpacker = _Unpacker(writer.folder, sum(archive.path.stat().st_size for archive in archives))
        for archive in archives:
            try:
                unpacker.add(archive, "" if archive.path == source else archive.name[: -len(".zip")] + "/")
            except (*_FAILURES, OSError) as error:
                if isinstance(error, OSError) and error.errno and error.filename != archive.location:
                    raise  # the cache's failure, not the archive's
                locked = "encrypted" in str(error)
                reason = "it needs a password; unpack it first" if locked else f"it cannot be unpacked ({error})"
                writer.report.skip(archive.name, reason)
        writer.report.refuse_if_mostly_skipped(len(archives) - len(writer.report.skipped))
        return unpacker.files

    cache = Cache(source, [archive.location for archive in archives], stage=FORMAT_OF[archives[0].suffix])
    entry = cache.get("unpacked", build)
    report.include(entry.report)
    return [File.at(f"{entry.folder}/{place}", name) for place, name in entry.facts]


class _Unpacker:
    """Folders on disk are numbers, so that no name in an archive can lead out of `root`."""

    def __init__(self, root: Path, packed_bytes: int) -> None:
        self.files: list[tuple[str, str]] = []
        self._root = root
        self._folders: dict[str, int] = {}
        self._room = min(max(MAX_GROWTH * packed_bytes, ANY_GROWTH_MEGABYTES * 10**6), MAX_GIGABYTES * 10**9)

    def add(self, archive: File, prefix: str) -> None:
        if archive.suffix in OPENERS:
            with OPENERS[archive.suffix](archive.location) as stream:
                self.files.append((self._copy(stream, archive.name[: -len(archive.suffix)]), archive.name))
            return
        with zipfile.ZipFile(archive.location) as zipped:
            members = [member for member in zipped.infolist() if not member.is_dir()]
            if len(self.files) + len(members) > MAX_FILES:
                raise SparringError(
                    f"{archive.name} holds more than the limit of {MAX_FILES:,} files; unpack it first."
                )
            self._check(sum(member.file_size for member in members), archive.name)
            files = []
            for member in members:
                parts = [part for part in _name_of(member).split("/") if part not in ("", ".", "..")]
                if parts and not any(map(CLUTTER.fullmatch, parts)):
                    with zipped.open(member) as stream:
                        files.append((self._copy(stream, name := prefix + "/".join(parts)), name))
            self.files += files

    def _copy(self, stream: IO[bytes], name: str) -> str:
        folder, base = posixpath.split(name)
        base = re.sub(r"[^A-Za-z0-9.-]", "_", base)[-100:]  # kept, since one file can refer to another
        place = f"{self._folders.setdefault(folder, len(self._folders))}/{base}"
        if (self._root / place).exists():
            place = f"{self._folders.setdefault(f'/{len(self._folders)}', len(self._folders))}/{base}"
        (self._root / place).parent.mkdir(exist_ok=True)
        with (self._root / place).open("xb") as out:
            while block := stream.read(1 << 20):
                self._check(len(block), name)
                self._room -= out.write(block)
        return place

    def _check(self, size: int, name: str) -> None:
        if size > self._room:
            raise SparringError(
                f"With {name}, the archives pass the limit: {MAX_GIGABYTES} GB unpacked, and beyond "
                f"{ANY_GROWTH_MEGABYTES} MB at most {MAX_GROWTH} times their own size. Unpack them first."
            )


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return printable(name.replace("\\", "/"))
