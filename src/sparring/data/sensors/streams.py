"""All sensor files parsed once into the cache, each as one stream of rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.data import dates
from sparring.data.cache import Entry, Writer
from sparring.data.column_names import column_called, listed, without_sensor
from sparring.data.formats import File
from sparring.data.notes import Notes, some
from sparring.data.numbers import numbers_of
from sparring.data.parallel import THREADS, decode_each
from sparring.data.request import Request
from sparring.data.sensors.clock import NO_COLUMN
from sparring.data.sensors.logs import GROUP, Block, Log, open_log
from sparring.data.sensors.roles import Behaviour, why_no_channel
from sparring.data.sensors.timing import MEASURED_ROWS, Pace, pace_of
from sparring.data.tables import BLOCK
from sparring.data.values import Unclear
from sparring.errors import SparringError
from sparring.settings import DateOrder, Reading

_MOST_PARSERS = 4


class Runs(NamedTuple):
    """A column whose value seldom changes."""

    starts: np.ndarray
    values: np.ndarray
    """A number, or a position among the column's texts. NaN is neither."""

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.starts, rows, "right") - 1]


@dataclass(frozen=True, eq=False)
class Stream:
    file: str
    values: np.ndarray
    """(rows, columns)."""
    channels: dict[str, int]
    """The column of each."""
    empty: list[str]
    """Channels without a single value."""
    origin: float
    zone: str | None
    seconds: np.ndarray | None
    stated_rate: float | None
    marks: dict[str, Runs]
    """For GROUP and each `label:NAME`."""
    spans: list[tuple[float, float, str]]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def pace(self) -> Pace | None:
        """None if it has no time. Groups may take turns, so it is measured on the first."""
        if self.seconds is None:
            return Pace(1 / self.stated_rate) if self.stated_rate else None
        rows = np.arange(min(len(self), MEASURED_ROWS))
        if GROUP in self.marks:
            groups = np.nan_to_num(self.marks[GROUP].at(rows), nan=-1).astype(int) + 1
            rows = rows[groups == np.bincount(groups).argmax()]
        pace = pace_of(self.seconds[rows])
        if pace.pause and self.stated_rate and abs(pace.period * self.stated_rate - 1) < 0.03:
            return pace._replace(period=1 / self.stated_rate)  # a short log of bursts shows its rate only roughly
        return pace

    @property
    def period(self) -> float | None:
        return self.pace and self.pace.period


class Streams(NamedTuple):
    streams: list[Stream]
    texts: dict[str, list[str]]
    """For each marked column that does not hold quantities."""
    found: Reading
    key: Any
    """All that decided them."""


def read_streams(request: Request) -> Streams:
    reading, model = request.reading, request.spec
    parsing = replace(reading, window=None, hop=None, scale=None, labels=reading.labels and Path())

    def parsed(order: DateOrder | None) -> tuple[Entry, Any]:
        known = model and (model.channels, model.rate, model.reading.chosen())
        key = ["streams", str(parsing.chosen()), str(known), order]
        return request.cache.get(key, lambda writer: _build(writer, request, order)), key

    entry, key = parsed(None)
    if order := _date_order(entry.facts["streams"], request):
        entry, key = (
            parsed(order)
            if any(facts["order"] not in (None, order) for facts in entry.facts["streams"])
            else (entry, key)
        )
    request.report.include(entry.report)
    stored, texts = entry.facts["streams"], entry.facts["texts"]
    _refuse_absent(stored, request)
    left_out = _not_channels(stored, request)
    quantities = {role for facts in stored for role in facts["marks"] if role not in facts["coded"]}
    numbers = {role: _as_numbers(role, texts.pop(role), reading) for role in quantities & texts.keys()}
    streams = [_stream(facts, entry, left_out, numbers) for facts in stored]
    if not (streams := [stream for stream in streams if stream.channels]):
        raise SparringError(
            f"No column holds measurements, so the data is text or labels; it has {some(stored[0]['names'], 12)}."
        )
    shared = {
        part: value
        for part, value in stored[0]["found"].items()
        if all(f["found"].get(part, value) == value for f in stored)
    }
    return Streams(streams, texts, Reading(**shared, date_order=order), key)


def _build(writer: Writer, request: Request, order: DateOrder | None) -> dict[str, Any]:
    texts: dict[str, dict[str, int]] = defaultdict(dict)
    questions: dict[str, Unclear] = {}
    # Small files are parsed side by side. A big one is parsed on several threads, and stored as it comes.
    big = any(file.path.stat().st_size > 4 * BLOCK for file in request.files)

    def parse(job: tuple[str, Path]) -> Any:
        try:
            log = open_log(job[1], request.reading, request.spec, order)
            return (
                _store(job[0], log, log.blocks(min(THREADS, _MOST_PARSERS)), texts, writer)
                if big
                else (log, list(log.blocks()))
            )
        except Unclear as question:
            questions[job[0]] = Unclear(f"{job[0]}: {question}.")
            raise

    jobs, streams = [(file.name, (file.name, file.path)) for file in request.files], []
    try:
        for position, name, parsed in decode_each(jobs, parse, writer.report, threads=1 if big else THREADS):
            streams.append(parsed if big else _store(name, parsed[0], parsed[1], texts, writer))
            request.progress(position + 1, len(jobs))
    finally:
        _ask(questions, {facts["file"] for facts in streams}, request.files)
    return {"streams": streams, "texts": {role: list(known) for role, known in texts.items()}}


def _ask(questions: dict[str, Unclear], read: set[str], files: list[File]) -> None:
    """Skipping a file would lose data that a flag can save, unless it is an odd one among the recordings."""

    def opening(file: File) -> bytes:
        with file.path.open("rb") as stream:
            return stream.readline(200).translate(None, b"0123456789-.")

    usual = {opening(file) for file in files if file.name in read} if questions else set()
    for file in files:
        if file.name in questions and (2 * len(questions) >= len(read) or opening(file) in usual):
            raise questions[file.name]


def _store(name: str, log: Log, blocks: Iterable[Block], texts: dict[str, dict[str, int]], writer: Writer) -> Any:
    places: dict[str, int] = {}
    runs: dict[str, list[np.ndarray]] = {role: [] for role in log.marked}
    rows = 0
    for block in blocks:
        places.setdefault("values", writer.append("values", block.values.reshape(-1)))
        if block.seconds is not None:
            places.setdefault("seconds", writer.append("seconds", block.seconds))
        for role, (starts, values) in block.marks.items():
            runs[role].append(np.stack([starts + rows, values], axis=1))
        rows += len(block.values)
    marks = {}
    for role, parts in runs.items():
        joined = np.concatenate(parts)
        if role in log.texts:
            joined[:, 1] = _looked_up(
                [texts[role].setdefault(text, len(texts[role])) for text in log.texts[role]], joined[:, 1]
            )
        marks[role] = writer.append("marks", joined), len(joined)
    writer.report.include(vars(log.notes))
    clock = log.clock
    shown = clock and dates.order_shown(clock.written_dates)
    return {
        "file": name,
        "rows": rows,
        "places": places,
        "names": log.names,
        "words": log.words,
        "columns": {column: asdict(behaviour) for column, behaviour in log.behaviours.items()},
        "origin": clock.origin if clock else log.origin,
        "zone": clock.zone if clock else "UTC" if log.origin else None,
        "rate": log.rate,
        "order": clock.order if clock and clock.written_dates and clock.order != shown else None,
        "dates": (shown, min(clock.written_dates)) if clock and clock.written_dates else None,
        "marks": marks,
        "coded": list(log.texts),
        "spans": log.spans,
        "certain": log.is_signal,
        "found": log.found.chosen(),
    }


def _looked_up(table: Any, codes: np.ndarray) -> np.ndarray:
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]


def _as_numbers(role: str, texts: list[str], reading: Reading) -> np.ndarray:
    if (numbers := numbers_of(texts, reading)) is None:
        raise SparringError(
            f"The column {role.partition(':')[2]} holds numbers in some files, but {some(texts)} in others."
        )
    return numbers


def _date_order(stored: list[dict[str, Any]], request: Request) -> DateOrder | None:
    """Files whose dates could be read either way are read as the others show."""
    written = [facts["dates"] for facts in stored if facts["dates"]]
    if not written or request.reading.date_order:
        return request.reading.date_order
    shown = {order for order, _ in written if order}
    doubtful = [date for order, date in written if not order]
    if len(shown) > 1 and not doubtful:
        return None
    order = shown.pop() if len(shown) == 1 else dates.order_shown(doubtful) or request.remembered.date_order
    if order is None:
        raise Unclear(f"In this data, {dates.unclear_order(doubtful[0])}.")
    return order


def _refuse_absent(stored: list[dict[str, Any]], request: Request) -> None:
    reading, names = request.reading, list(dict.fromkeys(name for facts in stored for name in facts["names"]))
    group = None if reading.group_column == NO_COLUMN else reading.group_column
    asked = {} if reading.labels else {"--label-column": reading.label_column, "--group-column": group}
    for flag, wanted in asked.items():
        for name in listed(names, wanted or ()):
            if column_called(names, name) is None:
                raise SparringError(f"{flag} {name}: there is no such column, only {some(names, 12)}.")


def _not_channels(stored: list[dict[str, Any]], request: Request) -> set[str]:
    behaviours = defaultdict(list)
    for facts in stored:
        for name, behaviour in ({} if facts["certain"] else facts["columns"]).items():
            behaviours[name].append(Behaviour(**behaviour))
    wanted = [*listed(behaviours, request.reading.channels or ()), *(request.spec.channels if request.spec else ())]
    kept = {column_called(behaviours, without_sensor(name)) for name in wanted}
    reasons = {
        name: why for name, files in behaviours.items() if name not in kept and (why := why_no_channel(name, files))
    }
    if all(name in reasons or not any(each.known for each in files) for name, files in behaviours.items()):
        reasons = {name: why for name, why in reasons.items() if why == "labels"}  # switches are all that was measured
    if not (request.reading.channels or (request.spec and request.spec.channels)):
        _note_left_out(stored, reasons, request.report)
    return set(reasons)


def _note_left_out(stored: list[dict[str, Any]], reasons: dict[str, str], notes: Notes) -> None:
    named = [f"{name} ({why})" for name, why in reasons.items()]
    if named := named + [f"{name} (text)" for facts in stored for name in facts["words"]]:
        notes.note("Not channels (--channels names the channels, and --label-column the labels)", *named)


def _stream(facts: dict[str, Any], entry: Entry, left_out: set[str], numbers: dict[str, np.ndarray]) -> Stream:
    def stored(array: str, width: int = 1) -> np.ndarray:
        return entry.arrays[array][facts["places"][array] :][: facts["rows"] * width]

    columns, marks = facts["columns"], {}
    for role, (first, count) in facts["marks"].items():
        starts, values = entry.arrays["marks"][first : first + count].T
        convert = role in numbers and role in facts["coded"]
        marks[role] = Runs(starts.astype(np.int64), _looked_up(numbers[role], values) if convert else np.array(values))
    empty = [name for name, behaviour in columns.items() if not behaviour["known"]]
    unusable = {*left_out, *facts["words"], *(name for name in empty if name.startswith("unnamed "))}
    return Stream(
        facts["file"],
        stored("values", len(columns)).reshape(-1, len(columns)),
        {name: position for position, name in enumerate(columns) if name not in unusable},
        empty,
        facts["origin"],
        facts["zone"],
        stored("seconds") if "seconds" in facts["places"] else None,
        facts["rate"],
        marks,
        facts["spans"],
    )
