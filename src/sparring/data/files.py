"""Finding the files of a data set, and deciding which are data and of what kind."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sparring.data.draws import some_of
from sparring.data.formats import CLUTTER, FORMAT_OF, UNREAD, File, inner, printable, why_unread
from sparring.data.notes import Notes, some
from sparring.errors import SparringError
from sparring.settings import Reading
from sparring.storage.guards import is_own_output

PAPERWORK = re.compile(
    r"(.*/)?((readme|licen[cs]e|changelog|citation)([-_ .][^/]*)?\.(txt|md|rst)"
    r"|readme|licen[cs]e|copying(\.txt)?|records|sha256sums\.txt|meta/(device|time)\.csv)",
    re.IGNORECASE,
)
ANNOTATIONS = re.compile(r"(.*/)?((metadata|annotations?|labels)\.[a-z]+|info\.labels)", re.IGNORECASE)
MAYBE_ANNOTATIONS = re.compile(r"label|annot|event|selection|segment|span", re.IGNORECASE)
SPAN_HEADER = re.compile(rb"(start|begin|onset).*(end|stop|offset|duration)", re.IGNORECASE)
# What a run or a saved model is made of. Anything else in its folder may be the user's data.
MODEL_FILES = re.compile(
    r".*\.(safetensors|onnx|partial)|checkpoint\.pt|metrics\.jsonl|report\.html|events\.out\..*|samples\.txt"
    r"|(model|.*config|tokenizer|vocab|special_tokens_map|added_tokens|modules)\.json|(vocab|merges)\.txt"
    r"|predictions\.csv|embeddings\.npz"
)
FORMATS_OF_KIND = {"image": ["image"], "audio": ["audio"], "series": ["table", "array"], "text": ["table"]}
MEDIA = ("image", "audio")
STRAY_SHARE = 0.1
STRAY_TABLES = 3
LOG_LINES = 50

ByFormat = dict[str | None, list[File]]


class Found(NamedTuple):
    reader: str
    """`image`, `audio`, `array` or `table`."""
    files: list[File]
    side: list[File]
    """Tables that describe the data."""


def find_files(source: Path, reading: Reading, report: Notes, kind: str | None = None) -> Found:
    """The data's files, sorted by name. `kind` settles a mix; one file of text or sensors can have any name."""
    if not source.exists():
        raise SparringError(f"{source} does not exist.")
    if not (source.is_dir() or source.is_file()):
        raise SparringError(f"{source} is neither a file nor a folder.")
    found = (
        list(_walk(source, "", set(), report)) if source.is_dir() else [File.at(str(source), printable(source.name))]
    )
    found = _without_labels(found, source, Path(reading.labels)) if reading.labels else found
    found = _without_outputs(found, report)
    found = sorted(_without_record_parts(_with_archives_opened(source, found, report)), key=lambda file: file.name)
    alone = len(found) == 1 and not source.is_dir()
    by_format: ByFormat = defaultdict(list)
    for file in found:
        name = FORMAT_OF.get(file.suffix) or (UNREAD[file.suffix].format if file.suffix in UNREAD else None)
        if alone and not name and file.suffix not in UNREAD and (kind == "text" or reading.kind == "series"):
            name = "table"
        if alone or name in MEDIA:
            by_format[name].append(file)
        elif (name != "array" and ANNOTATIONS.fullmatch(file.name)) or (name == "table" and _is_span_table(file)):
            by_format["side"].append(file)
        elif not PAPERWORK.fullmatch(file.name):
            by_format[name].append(file)
    if not alone:
        _set_aside(by_format, kind)
    elif by_format["maybe table"]:
        by_format["table"] = by_format.pop("maybe table")
    side = by_format.pop("side", [])
    unknown = [file for name in (None, "zip", "packed", "maybe table") for file in by_format.pop(name, [])]
    if not any(by_format.values()):
        raise _nothing_in(source, unknown + side)
    for file in unknown:
        report.note(f"Passed over files, as {why_unread(file) or 'they are of other types'}", file.name)
    reader = _main_format(source, by_format, kind, report)
    return Found(reader, _readable(by_format[reader], report), side)


def _walk(folder: Path, prefix: str, seen: set[Path], report: Notes) -> Iterator[File]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        report.skip(prefix or str(folder), error.strerror or str(error))
        return
    holds_model = any(entry.name.endswith(".safetensors") for entry in entries)
    seen.add(folder.resolve())
    for entry in entries:
        name = prefix + printable(entry.name)
        if CLUTTER.fullmatch(entry.name) or (holds_model and MODEL_FILES.fullmatch(entry.name)):
            continue
        kind_of = Path(entry) if entry.is_symlink() else entry  # a link may loop, which Path takes for "no"
        if kind_of.is_file():
            yield File.at(entry.path, name)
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


def _without_labels(files: list[File], source: Path, labels: Path) -> list[File]:
    """Without the `--labels` file or folder, unless that folder is the data's own."""
    labels, source = labels.expanduser().resolve(), source.resolve()
    if labels == source or not labels.is_relative_to(source):
        return files
    name = printable(labels.relative_to(source).as_posix())
    within = {file for file in files if file.name == name or file.name.startswith(name + "/")}
    holds_all = len(within) == len(files) and labels.is_dir()
    return [file for file in files if holds_all or file not in within or FORMAT_OF.get(file.suffix) in MEDIA]


def _without_outputs(files: list[File], report: Notes) -> list[File]:
    """Answers written beside a log would be merged with it as one more sensor, and give its labels away."""
    outputs = {file for file in files if file.suffix in (".csv", ".parquet", ".npz") and is_own_output(file.path)}
    rest = [file for file in files if file not in outputs]
    if not (outputs and any(file.suffix in FORMAT_OF for file in rest)):
        return files
    report.note("Passed over what Sparring wrote", *sorted(file.name for file in outputs))
    return rest


def _with_archives_opened(source: Path, files: list[File], report: Notes) -> list[File]:
    for stage, choose in (("zip", _zips_to_open), ("packed", _packed_to_open)):
        if not (archives := [file for file in files if FORMAT_OF.get(file.suffix) == stage]):
            continue
        plain = [file.name for file in files if FORMAT_OF.get(file.suffix) in (*MEDIA, "table", "array")]
        wanted = choose(archives, plain) if source.is_dir() else [file for file in archives if not why_unread(file)]
        if opened := set(wanted):
            from sparring.data.archives import unpacked

            files = [file for file in files if file not in opened] + unpacked(source, wanted, report)
    return files


def _zips_to_open(zips: list[File], plain: list[str]) -> list[File]:
    """Not one that lies beside its unpacked copy, nor a few among more files of data."""
    stems = {file.name[: -len(".zip")]: file for file in zips}
    copied = {name: {name[: end.start()] for end in re.finditer(r"[/.]", name)} & stems.keys() for name in plain}
    loose = sum(not (of or PAPERWORK.fullmatch(name) or ANNOTATIONS.fullmatch(name)) for name, of in copied.items())
    copies = set().union(*copied.values())
    return [file for stem, file in stems.items() if stem not in copies] if len(zips) > loose else []


def _packed_to_open(packed: list[File], plain: list[str]) -> list[File]:
    copies = set(plain)
    return [file for file in packed if inner(file).name not in copies and inner(file).suffix in FORMAT_OF]


def _without_record_parts(files: list[File]) -> list[File]:
    """A WFDB header stands for the signal and annotation files of its record."""
    if not (records := {file.name[: -len(".hea")] for file in files if file.suffix == ".hea"}):
        return files
    folders = {name.rpartition("/")[0] for name in records}

    def is_part(file: File) -> bool:
        beside = file.suffix == ".dat" and file.name.rpartition("/")[0] in folders
        return beside or (file.name.rpartition(".")[0] in records and FORMAT_OF.get(file.suffix) not in MEDIA)

    return [file for file in files if file.suffix == ".hea" or not is_part(file)]


def _set_aside(by_format: ByFormat, kind: str | None) -> None:
    """Move the tables that only describe pictures or sounds to `side`."""
    media = [] if kind in ("series", "text") else by_format["image"] + by_format["audio"]
    for name in ("table", "maybe table"):
        if not (media and (files := by_format[name])):
            continue
        stems, few = {file.stem for file in media}, len(files) <= min(STRAY_TABLES, len(media))
        beside = [file for file in files if few or _is_named_after(file, stems)]
        if name == "table" and sum(map(_may_be_log, some_of(beside, 9))) > min(len(beside), 9) / 2:
            beside = [file for file in beside if not _may_be_log(file)]
        aside = set(beside)
        by_format[name] = [file for file in files if file not in aside]
        by_format["side"] += beside
    if len(by_format["maybe table"]) > sum(len(by_format[name]) for name in (*MEDIA, "table", "array")):
        by_format["table"] = sorted(by_format["table"] + by_format.pop("maybe table"), key=lambda file: file.name)


def _is_named_after(file: File, stems: set[str]) -> bool:
    base = file.name.rpartition("/")[2]
    return any(base[: mark.start()] in stems for mark in re.finditer(r"[._ -]", base))


def _head(file: File) -> list[bytes]:
    with suppress(OSError), file.path.open("rb") as stream:
        return stream.read(1 << 16).replace(b"\0", b"").splitlines() or [b""]
    return [b""]


def _is_span_table(file: File) -> bool:
    return bool(MAYBE_ANNOTATIONS.search(file.stem) and SPAN_HEADER.search(_head(file)[0]))


def _may_be_log(file: File) -> bool:
    """Captions, boxes and label tracks are short, or plain text, or tables of spans."""
    if file.suffix not in (".csv", ".tsv"):
        return file.suffix not in (".txt", ".jsonl", ".xlsx")
    lines = _head(file)
    return len(lines) >= LOG_LINES and not SPAN_HEADER.search(lines[0])


def _nothing_in(source: Path, others: list[File]) -> SparringError:
    for file in others:
        if reason := why_unread(file):
            return SparringError(f"Cannot read {file.name}: {reason}.")
    return SparringError(
        f"Found no images, audio, sensor data, text or arrays in {source}"
        + (f", only {some(file.name for file in others)}." if others else ".")
        + " For a table with another ending, give --kind series or --kind text."
        * (len(others) == 1 and source.is_file())
    )


def _main_format(source: Path, by_format: ByFormat, kind: str | None, report: Notes) -> str:
    present = {name: files for name, files in by_format.items() if name and files}
    fitting = [name for name in FORMATS_OF_KIND.get(kind or "", []) if name in present]
    main = max(present, key=lambda name: len(present[name]))
    if fitting and not (
        main == "audio" and kind == "series" and len(present[fitting[0]]) <= STRAY_TABLES < len(present[main])
    ):
        main = max(fitting, key=lambda name: len(present[name]))
    count = len(present[main])
    for name, files in present.items():
        if name == main:
            continue
        beside = name in ("table", "array") and len(files) <= min(STRAY_TABLES, count / 2)
        if not (beside or (fitting and name not in fitting)) and len(files) > STRAY_SHARE * count:
            kinds = " and ".join(f"{len(of)} {form} (such as {of[0].name})" for form, of in present.items())
            flags = dict.fromkeys(f"--kind {form if form in FORMATS_OF_KIND else 'series'}" for form in present)
            choice = f", or choose with {' or '.join(flags)}" if len(flags) > 1 and not kind else ""
            raise SparringError(f"{source} mixes kinds of file: {kinds}. Give a folder of one kind{choice}.")
        report.note(f"Passed over {name} files among the {main} files", *(file.name for file in files))
    return main


def _readable(files: list[File], report: Notes) -> list[File]:
    unread = Notes([(file.name, reason) for file in files if (reason := why_unread(file))])
    if not unread.skipped:
        return files
    unread.refuse_if_mostly_skipped(len(files) - len(unread.skipped))
    report.include(vars(unread))
    return [file for file in files if file.suffix not in UNREAD]
