"""All sensor files parsed once into the cache, each as one stream of rows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.data.cache import Entry, Writer
from sparring.data.parallel import THREADS, decode_each
from sparring.data.report import some
from sparring.data.request import Request
from sparring.data.sensors.logs import NOT_CHANNELS, Log, read_log
from sparring.data.sensors.timing import native_period
from sparring.errors import SparringError

BIG_FILE = 1 << 26
UNMARKED = -1


@dataclass(frozen=True)
class Stream:
    file: str
    channels: dict[str, np.ndarray]
    empty: list[str]
    """Channels without a single value."""
    origin: float
    seconds: np.ndarray | None
    period: float | None
    marks: dict[str, np.ndarray]
    """For `label` and `group`: each row's position among that column's texts, or UNMARKED."""

    def __len__(self) -> int:
        return len(next(iter(self.channels.values())))


def marked_columns(request: Request) -> dict[str, str]:
    reading = request.reading
    marked = {"label": None if reading.labels else reading.label_column, "group": reading.group_column}
    return {role: name for role, name in marked.items() if name is not None}


def read_streams(request: Request) -> tuple[list[Stream], dict[str, list[str]]]:
    """The streams, and the texts of the labels and groups in them."""
    marked = marked_columns(request)
    entry = request.cached(["streams", marked], lambda writer: _build(writer, marked, request))
    stored = entry.facts["streams"]
    present = Counter(name for facts in stored for name in facts["channels"])
    label_like = Counter(name for facts in stored for name in facts["label_like"])
    known = request.spec.channels if request.spec else ()
    labels = [name for name, count in label_like.items() if count > present[name] / 2 and name not in known]
    if labels:
        request.report.note(NOT_CHANNELS, *labels)
    streams = [_stream(facts, entry, labels) for facts in stored if facts["channels"].keys() - set(labels)]
    return streams, entry.facts["texts"]


def _build(writer: Writer, marked: dict[str, str], request: Request) -> dict[str, Any]:
    jobs = [(file.name, file.path) for file in request.files]
    # Arrow parses a big file on every core, and several at once would only multiply the memory.
    threads = 1 if any(path.stat().st_size > BIG_FILE for _, path in jobs) else THREADS
    codes: dict[str, dict[str, int]] = {}
    streams, columns = [], []
    for position, name, log in decode_each(jobs, lambda path: read_log(path, marked), writer.report, threads=threads):
        streams.append(_store(name, log, codes, writer))
        writer.report.include(vars(log.report))
        columns = log.columns
        request.progress(position, len(jobs))
    request.progress(len(jobs), len(jobs))
    for role, name in marked.items():
        if role not in codes and not (role == "group" and request.reading.labels):
            raise SparringError(f"--{role}-column {name}: there is no such column, only {some(columns, 12)}.")
    return {"streams": streams, "texts": {role: list(texts) for role, texts in codes.items()}}


def _store(name: str, log: Log, codes: dict[str, dict[str, int]], writer: Writer) -> dict[str, Any]:
    marks = {}
    for role, (rows, texts) in log.marks.items():
        known = codes.setdefault(role, {})
        shared = [UNMARKED if text is None else known.setdefault(text, len(known)) for text in texts]
        marks[role] = writer.append("marks", np.array(shared, np.int32)[rows])
    return {
        "file": name,
        "rows": len(next(iter(log.channels.values()))),
        "channels": {channel: writer.append("values", values) for channel, values in log.channels.items()},
        "label_like": log.label_like,
        "empty": [channel for channel, values in log.channels.items() if np.isnan(values).all()],
        "origin": log.clock.origin if log.clock else 0.0,
        "seconds": log.clock and writer.append("seconds", log.clock.seconds),
        "period": log.clock and native_period(log.clock.seconds[_largest_group(log)]),
        "marks": marks,
    }


def _largest_group(log: Log) -> np.ndarray | slice:
    """The rows to measure the rate on, since groups may take turns."""
    if "group" not in log.marks:
        return slice(None)
    codes = log.marks["group"][0]
    return codes == np.bincount(codes).argmax()


def _stream(facts: dict[str, Any], entry: Entry, labels: list[str]) -> Stream:
    def column(array: str, start: int) -> np.ndarray:
        return entry.arrays[array][start : start + facts["rows"]]

    return Stream(
        facts["file"],
        {name: column("values", start) for name, start in facts["channels"].items() if name not in labels},
        facts["empty"],
        facts["origin"],
        None if facts["seconds"] is None else column("seconds", facts["seconds"]),
        facts["period"],
        {role: column("marks", start) for role, start in facts["marks"].items()},
    )
