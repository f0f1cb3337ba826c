"""Finding the files of a data set, and deciding what kind they are."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sparring.data.notes import Notes, some
from sparring.errors import SparringError

# Formats that no decoder here opens are listed too, so that they are named rather than passed over.
SUFFIXES = {
    "image": ".png .jpg .jpeg .jpe .jfif .webp .bmp .gif .tif .tiff .avif .pgm .ppm .pbm .heic .heif .dcm",
    "audio": ".wav .wave .flac .ogg .oga .opus .mp3 .aif .aiff .au .caf .w64 .rf64 .m4a .aac .wma .amr",
    "table": ".csv .tsv .tab .txt .dat .parquet .pq .xlsx .xls .jsonl .ndjson",
    "array": ".npy .npz",
}
FORMAT_OF = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
CLUTTER = re.compile(r"\..*|~\$.*|__macosx|__pycache__|@eadir|thumbs\.db|desktop\.ini", re.IGNORECASE)
# Text about the data, including what phone loggers put beside their sensor files.
PAPERWORK = re.compile(
    r"(.*/)?((readme|licen[cs]e|copying|changelog|citation)([-_ ][^/]*)?(\.(txt|md|rst))?"
    r"|(metadata|annotations?|labels|meta/device|meta/time)\.(csv|tsv|txt|jsonl))",
    re.IGNORECASE,
)
STRAY_SHARE = 0.1
STRAY_TABLES = 3


class File(NamedTuple):
    location: str
    name: str
    """The path below the source, with forward slashes."""

    @property
    def path(self) -> Path:
        """Made on use, since a hundred thousand of them take a second."""
        return Path(self.location)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def find_files(source: Path, labels: Path | None, report: Notes, text: bool = False) -> tuple[str, list[File]]:
    """The format of the data (a key of SUFFIXES) and its files, sorted by name. One file of `text` has any name."""
    if not source.exists():
        raise SparringError(f"{source} does not exist.")
    if source.is_dir():
        found = sorted(_walk(source, "", set(), report), key=lambda file: file.name)
    elif source.is_file():
        found = [File(str(source), _printable(source.name))]
    else:
        raise SparringError(f"{source} is neither a file nor a folder.")
    by_format: dict[str, list[File]] = {}
    unknown = []
    for file in found:
        alone = file.location == str(source)
        name = FORMAT_OF.get(file.name[file.name.rfind(".") :].lower(), "table" if text and alone else None)
        if name in (None, "table") and not alone and PAPERWORK.fullmatch(file.name):
            continue
        if name is None:
            unknown.append(file.name)
        elif not (name == "table" and labels and file.path.resolve() == labels.resolve()):
            by_format.setdefault(name, []).append(file)
    if not by_format:
        raise SparringError(
            f"Found no images, audio, sensor tables, text or .npy/.npz arrays in {source}"
            + (f", only {some(unknown)}." if unknown else ".")
        )
    if unknown:
        report.note("Passed over files of other types", *unknown)
    return _main_format(source, by_format, report)


def _walk(folder: Path, prefix: str, seen: set[Path], report: Notes) -> Iterator[File]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        report.skip(prefix or str(folder), error.strerror or str(error))
        return
    if prefix and any(entry.name.endswith(".safetensors") for entry in entries):
        return  # a run saved inside its own data
    seen.add(folder.resolve())
    for entry in entries:
        name = prefix + _printable(entry.name)
        if CLUTTER.fullmatch(entry.name):
            continue
        kind_of = Path(entry) if entry.is_symlink() else entry  # a link may loop, which Path takes for "no"
        if kind_of.is_file():
            yield File(entry.path, name)
        elif not kind_of.is_dir():
            report.skip(name, "a broken link or a special file")
        elif not (entry.is_symlink() and _leads_back(Path(entry).resolve(), seen)):
            yield from _walk(Path(entry), name + "/", seen, report)


def _leads_back(target: Path, seen: set[Path]) -> bool:
    """Whether a link leads to a folder that is read anyway, or to one that holds it."""
    return any(
        folder.is_relative_to(target)
        or (target.is_relative_to(folder) and not any(map(CLUTTER.fullmatch, target.relative_to(folder).parts)))
        for folder in seen
    )


def _printable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode()


def _main_format(source: Path, by_format: dict[str, list[File]], report: Notes) -> tuple[str, list[File]]:
    media = by_format.get("image", []) + by_format.get("audio", [])
    if media and "table" in by_format:
        stems = {file.name.rpartition(".")[0] for file in media}
        by_format["table"] = [
            file
            for file in by_format["table"]
            if not (file.name.lower().endswith(".txt") and file.name[:-4] in stems)  # a caption or transcript
        ]
    main = max(by_format, key=lambda name: len(by_format[name]))
    count = len(by_format[main])
    for name, files in by_format.items():
        if name == main or not files:
            continue
        beside = name in ("table", "array") and len(files) <= min(STRAY_TABLES, count / 2)
        if not beside and len(files) > STRAY_SHARE * count:
            kinds = " and ".join(f"{len(of)} {kind} (such as {of[0].name})" for kind, of in by_format.items() if of)
            raise SparringError(f"{source} mixes kinds of file: {kinds}. Give a folder of one kind.")
        report.note(f"Passed over {name} files among the {main} files", *(file.name for file in files))
    return main, by_format[main]
