"""One sensor file to its time, numbers, labels and groups, a block at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data import signals
from sparring.data.column_names import column_called, listed, without_sensor
from sparring.data.delimited import DAMAGED_SHARE
from sparring.data.notes import Notes, some
from sparring.data.numbers import Numbers, is_text
from sparring.data.sensors.clock import NO_COLUMN, Hints, find_clock
from sparring.data.sensors.header import find_header
from sparring.data.sensors.preamble import stated_clock
from sparring.data.sensors.roles import Behaviour, coded, find_owner, refuse_interleaved
from sparring.data.spec import InputSpec
from sparring.data.tables import Columns, Table, open_table
from sparring.data.values import LARGEST
from sparring.errors import SparringError
from sparring.settings import DateOrder, Reading

MOST_CHANNELS = 4096
GROUP = "group"
_MOST_CLASSES = 256
_SUMMARY = r"(?i)^\s*(grand )?(totals?|sum|summe|mean|average)\b"


class Block(NamedTuple):
    values: np.ndarray
    """(rows, columns) of float32."""
    seconds: np.ndarray | None
    marks: dict[str, tuple[np.ndarray, np.ndarray]]
    """For GROUP and each label column: the rows at which a run starts, and its number, or its text's position."""


class Log:
    """Decides from a table's first block what each column is, and then gives all `blocks`, once."""

    def __init__(
        self,
        table: Table,
        reading: Reading,
        model: InputSpec | None,
        notes: Notes,
        order: DateOrder | None = None,
        signal: signals.Signal | None = None,
    ) -> None:
        self.notes, self.names, self._table = notes, list(table.sample), table
        remembered = model.reading if model else Reading()
        self._sample = sample = _data_rows(table.sample)
        named = (*(model.channels if model else ()), *listed(sample, reading.channels or ()))
        measured = tuple(without_sensor(name) for name in named)
        self.marked = _marked(sample, reading, remembered, measured)
        free = {name: cells for name, cells in sample.items() if name not in self.marked.values()}
        self._numbers = numbers = Numbers(sample, reading.decimal, remembered.decimal)
        self.is_signal = bool(signal and signal.rate)
        """Whether the format says that every column is a measurement."""
        self.rate, self.origin = (signal.rate, signal.origin) if signal else stated_clock(table.above)
        self.spans = ([(0, LARGEST, signal.label)] if signal.label else signal.spans) if signal else []
        if (reading.time_column or remembered.time_column) == NO_COLUMN:
            self.rate = None
        rates = tuple(filter(None, (self.rate, reading.rate, model.rate if model else None)))
        others = (*measured, *listed(sample, reading.ignore_columns or ()))
        hints = Hints(reading, remembered, table.units, rates, order or remembered.date_order, others)
        self.clock, times = (None, set()) if self.is_signal else find_clock(free, numbers, hints, notes)
        self.columns = [name for name in numbers.names if name in free and name not in times]
        if len(self.columns) > MOST_CHANNELS:
            raise SparringError(f"it has {len(self.columns):,} columns of numbers; the limit is {MOST_CHANNELS:,}")
        self._first = {
            name: numbers.plain[name] if name in numbers.plain else numbers.of(name, sample[name])
            for name in self.columns
        }
        self._first_seconds = self.clock.seconds(sample) if self.clock else None
        left_out = {column_called(sample, name) for name in others}
        if not self.is_signal:
            self._look_for_owner({name: free[name] for name in free if name not in times | left_out}, reading)
        if not self.columns:
            raise SparringError(f"it has no column of measurements, so it is text or labels; it has {some(sample, 8)}")
        self.words = [name for name in free if name not in {*times, *self.columns, *self.marked.values()}]
        self.behaviours = {name: Behaviour() for name in self.columns}
        self.texts = {role: dict[str, int]() for role, name in self.marked.items() if not self._is_quantity(role, name)}
        self.found = replace(
            table.found,
            decimal=numbers.decimal,
            time_column=",".join(self.clock.columns) if self.clock else None,
            time_unit=self.clock.unit if self.clock and not self.clock.written else None,
            group_column=self.marked.get(GROUP),
        )

    def _look_for_owner(self, free: Columns, reading: Reading) -> None:
        """Among the columns of text and of whole numbers."""
        known = {name: values[np.isfinite(values)] for name, values in self._first.items() if name in free}
        whole = [name for name, values in known.items() if (values == values.round()).all()]
        counters = [
            self._first[name] for name in whole if np.count_nonzero(np.diff(known[name]) == 1) > 0.8 * len(known[name])
        ]
        candidates = {name: cells for name, cells in free.items() if name in whole or name not in self._first}
        seconds = self._first_seconds
        if GROUP not in self.marked and reading.group_column is None:
            owner = find_owner(candidates, counters if seconds is None else [seconds, *counters])
            self.marked |= {GROUP: owner} if owner else {}
            self.columns = [name for name in self.columns if name != owner]
        for name, cells in candidates.items():
            refuse_interleaved(name, cells, seconds, GROUP in self.marked)

    def _is_quantity(self, role: str, name: str) -> bool:
        """Such labels are kept as numbers, since there may be one a row."""
        return role != GROUP and name in self._numbers.names and len(self._sample[name].unique()) > _MOST_CLASSES

    def blocks(self, threads: int = 1) -> Iterator[Block]:
        yield self._block(self._sample, self._first, self._first_seconds)
        counted = self.clock.columns if self.clock and not self.clock.written else []
        types = dict.fromkeys(self.columns + counted, pa.float64())
        types |= {self.marked[role]: pa.dictionary(pa.int32(), pa.string()) for role in self.texts}
        for block in map(
            _data_rows, self._table.rest(types, "," if self._numbers.decimal == "comma" else ".", threads)
        ):
            numbers = {name: self._numbers.of(name, block[name]) for name in self.columns}
            yield self._block(block, numbers, self.clock.seconds(block) if self.clock else None)
        self._check_numbers()

    def _block(self, block: Columns, numbers: dict[str, np.ndarray], seconds: np.ndarray | None) -> Block:
        values = np.empty((len(numbers[self.columns[0]]), len(self.columns)), np.float32)
        for position, name in enumerate(self.columns):
            column = numbers[name]
            if not -LARGEST <= column.min(initial=0) <= column.max(initial=0) <= LARGEST:
                column = np.where(np.abs(column) <= LARGEST, column, np.nan)
            values[:, position] = column
            self.behaviours[name].watch(column)
        return Block(values, seconds, {role: self._runs(role, name, block[name]) for role, name in self.marked.items()})

    def _runs(self, role: str, name: str, cells: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
        if role not in self.texts:
            values = self._numbers.of(name, cells)
            starts = np.flatnonzero(np.diff(np.nan_to_num(values, nan=LARGEST), prepend=np.nan))
            return starts, values[starts]
        codes, texts = coded(cells)
        known = self.texts[role]
        shared = np.array([np.nan if text is None else known.setdefault(text, len(known)) for text in texts], float)
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        return starts, shared[codes[starts]]

    def _check_numbers(self) -> None:
        """A column that turned out to hold only text is no channel."""
        for name, behaviour in self.behaviours.items():
            odd, example = self._numbers.odd[name], self._numbers.examples.get(name)
            if odd > behaviour.known:
                self.words.append(name)
            elif odd > max(DAMAGED_SHARE * behaviour.known, 2):
                raise SparringError(f"column {name} mixes numbers with {odd} other values, such as {example!r}")
            elif odd:
                self.notes.note("Cells that are not numbers count as missing", f"{example!r} in {name}")


def open_log(path: Path, reading: Reading, model: InputSpec | None, order: DateOrder | None) -> Log:
    notes = Notes()
    if not signals.is_signal(path):
        return Log(_table(path, reading, model, notes), reading, model, notes, order)
    signal = signals.read_signal(path, reading)
    columns = {name: pa.chunked_array([pa.array(cells)]) for name, cells in signal.columns.items()}
    return Log(Table(columns, lambda *_: iter(())), reading, model, notes, order, signal)


def _table(path: Path, reading: Reading, model: InputSpec | None, notes: Notes) -> Table:
    """Laid out as the model's own data was, if that gives the model's channels."""
    if model and model.reading.header_row and reading.header_row is None:
        as_before = replace(
            reading, header_row=model.reading.header_row, delimiter=reading.delimiter or model.reading.delimiter
        )
        with suppress(SparringError):
            table = open_table(path, find_header, as_before, notes)
            if all(column_called(table.sample, without_sensor(name)) for name in model.channels):
                return table
    return open_table(path, find_header, reading, notes)


def _marked(sample: Columns, reading: Reading, remembered: Reading, measured: tuple[str, ...]) -> dict[str, str]:
    """The column for GROUP and for each `label:NAME`. A file may lack them."""
    free = [name for name in sample if column_called(measured, name) is None]
    labels, among = (reading.label_column, list(sample)) if reading.label_column else (remembered.label_column, free)
    wanted = {
        f"label:{name}": name for name in listed(sample, labels or ()) if not (reading.labels or reading.label_pattern)
    }
    found = {role: column_called(among, name) for role, name in wanted.items()}
    if (group := reading.group_column or remembered.group_column) not in (None, NO_COLUMN):
        found[GROUP] = column_called(sample if reading.group_column else free, group or "")
    return {role: name for role, name in found.items() if name}


def _data_rows(block: Columns) -> Columns:
    """Without blank rows, and without a last row of totals."""
    columns = list(block.values())
    keep = None
    if all(cells.null_count for cells in columns):
        keep = np.logical_or.reduce([cells.is_valid().to_numpy() for cells in columns])
    if is_text(columns[0]) and len(last := columns[0][-64:]) > 3:
        summaries = pc.match_substring_regex(last, _SUMMARY).fill_null(False).to_numpy()
        if 0 < summaries.sum() <= 2:
            keep = np.ones(len(columns[0]), bool) if keep is None else keep
            keep[-len(last) :] &= ~summaries
    return block if keep is None else {name: cells.filter(keep) for name, cells in block.items()}
