"""Opening any table (delimited text, Parquet, XLSX, JSON Lines) as named columns that come in blocks."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from sparring.data import records
from sparring.data.delimited import DELIMITERS, Dialect, Rows, as_utf8, find_delimiter, split, whole_lines
from sparring.data.formats import is_parquet
from sparring.data.notes import Notes
from sparring.data.parallel import in_order
from sparring.errors import SparringError
from sparring.settings import Reading

Columns = dict[str, pa.ChunkedArray]

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MOST_COLUMNS = 32_768
FIRST_BLOCK, BLOCK = 1 << 20, 1 << 22
HEAD_LINES = 600
_FEW_LINES = 48
_HEAD_BYTES = 1 << 18
_PARQUET_ROWS = 1 << 16
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_FENCE = re.compile(rb"\A```\w*(?=\n)|(?<=\n)```\s*\Z")


class Header(NamedTuple):
    names: list[str]
    first_row: int
    """Where the data starts, among the rows that were looked at."""
    row: int | None = None
    """The row that holds the names."""
    units: tuple[str, ...] = ()


FindHeader = Callable[[Rows], Header]


@dataclass(frozen=True)
class Table:
    sample: Columns
    """The first block. The cells of delimited text are text, so that nothing is guessed yet."""
    rest: Callable[..., Iterator[Columns]]
    """The other blocks, once. It takes the types that columns are expected to have, a decimal mark and threads."""
    above: Rows = field(default_factory=list)
    """The rows above the data."""
    units: dict[str, str] = field(default_factory=dict)
    found: Reading = field(default_factory=Reading)

    def whole(self) -> Columns:
        blocks = [self.sample, *self.rest({})]
        return {
            name: pa.chunked_array([c for block in blocks for c in block[name].chunks], cells.type)
            for name, cells in self.sample.items()
        }


def open_table(path: Path, find_header: FindHeader, reading: Reading, notes: Notes, prose: bool = False) -> Table:
    """A table of `prose` is never cut at spaces, and comes as one block."""
    if is_parquet(path):
        return _parquet(path)
    blocks, made_here = text_blocks(path, reading, notes, prose)
    if path.suffix.lower() in JSON_SUFFIXES:
        return parse_table(blocks, first_row_header, Reading(delimiter=","), notes, shown=False)
    reading = replace(reading, delimiter=",") if made_here else reading
    return parse_table(blocks, find_header, reading, notes, DELIMITERS[:-1] if prose else DELIMITERS, not made_here)


def text_blocks(path: Path, reading: Reading, notes: Notes, prose: bool = False) -> tuple[Iterator[bytes], bool]:
    """Whole lines of UTF-8, and whether they are CSV that stands for another format."""
    suffix = path.suffix.lower()
    if suffix == ".xls":
        raise SparringError("the old Excel format is not supported; save it as XLSX or CSV")
    if suffix in (".xlsx", ".xlsm"):
        return records.from_workbook(path, reading.sheet), True
    blocks = _lines_of(path, notes, prose)
    return (records.from_json(blocks, notes), True) if suffix in JSON_SUFFIXES else (blocks, False)


def _lines_of(path: Path, notes: Notes, prose: bool) -> Iterator[bytes]:
    encodings: list[str] = []
    with path.open("rb") as file:
        raw = chain([file.read(FIRST_BLOCK)], iter(partial(file.read, BLOCK), b""))
        blocks = whole_lines(as_utf8(raw, encodings, prose))
        if prose or path.stat().st_size <= FIRST_BLOCK:
            yield _FENCE.sub(b"", whole) if (whole := b"".join(blocks)).startswith(b"```") else whole
        yield from blocks
    if prose and encodings and not encodings[0].startswith("utf"):
        notes.note(f"Not UTF-8, so read as {encodings[0]}; if accents look wrong, save as UTF-8", path.name)


def first_row_header(rows: Rows) -> Header:
    return Header(rows[0], 1, 0)


def numbered(width: int) -> list[str]:
    """The names of columns that have none."""
    return [str(column + 1) for column in range(width)]


def head_lines(block: bytes, count: int = HEAD_LINES) -> list[str]:
    end = block.find(b"\n", _HEAD_BYTES) + 1 or len(block)
    lines = block[:end].decode().split("\n", count)[:-1]
    return lines if len(lines) > 8 else [line.decode() for line in block.split(b"\n", 9)[:-1]]


def _shape(line: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"[-\d.]+", "0", line[:500]))


def delimiter_of(lines: list[str], reading: Reading, candidates: str) -> str:
    if reading.delimiter is None:
        stated = re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" "))  # as Excel reads it
        return (
            stated[1]
            if stated
            else find_delimiter(
                lines,
                candidates.replace(",", "") if reading.decimal == "comma" and '"' not in lines[-1] else candidates,
            )
        )
    delimiter = _NAMED_DELIMITERS.get(reading.delimiter, reading.delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise SparringError(f"--delimiter is one character, or tab or space, not {delimiter!r}")
    return delimiter


def parse_table(
    blocks: Iterator[bytes],
    find_header: FindHeader,
    reading: Reading,
    notes: Notes,
    delimiters: str = DELIMITERS,
    shown: bool = True,
) -> Table:
    """`blocks` are whole lines of UTF-8. The header and the delimiter count as found only if they are to be `shown`."""
    first = next(blocks, b"")
    lines = head_lines(first, HEAD_LINES + (reading.header_row or 0))
    if not any(line.strip() for line in lines):
        raise SparringError("the file is empty")
    if (
        not reading.header_row
        and len({_shape(line) for line in (*lines[_FEW_LINES // 2 : _FEW_LINES : 8], lines[-1])}) == 1
    ):
        lines = lines[:_FEW_LINES]  # the data has begun, so a long preamble need not be looked for
    if shown and " " in delimiters and records.holds_pairs(lines):
        pairs = records.from_pairs(chain([first], blocks), notes)
        return parse_table(pairs, first_row_header, Reading(delimiter=","), notes, shown=False)
    if shown and " " in delimiters and records.has_arrival_times(lines):
        blocks = records.with_arrival_column(
            chain([first], blocks), lines, partial(find_delimiter, candidates=delimiters)
        )
        lines = head_lines(first := next(blocks))
    delimiter = delimiter_of(lines, reading, delimiters)
    rows, starts = _head_rows(lines, delimiter)
    if (widest := max(map(len, rows))) > MOST_COLUMNS:
        raise SparringError(f"it has {widest:,} columns; the limit is {MOST_COLUMNS:,}")
    header = find_header(rows) if reading.header_row is None else _stated_header(rows, starts, reading, find_header)
    widths = [len(row) for row in rows[header.first_row :] if any(row)]
    if not widths:
        raise SparringError("it has no rows below its header")
    names = _distinct(header.names)
    dialect = Dialect(delimiter, min(statistics.mode(widths), len(names)), len(names))
    if not any(any(row[len(names) :]) for row in rows[header.first_row :]):
        dialect = replace(dialect, width=statistics.mode(widths))

    def parse(types: Mapping[str, pa.DataType], decimal: str, block: bytes) -> Columns:
        by_position = {position: types[name] for position, name in enumerate(names) if name in types}
        columns, damaged = dialect.parse(block, by_position, decimal)
        if damaged:
            notes.note("Left out damaged lines", *damaged[:4])
        return dict(zip(names, columns, strict=True))

    def rest(types: Mapping[str, pa.DataType], decimal: str = ".", threads: int = 1) -> Iterator[Columns]:
        work = partial(parse, types, decimal)
        return in_order(work, blocks, threads) if threads > 1 else map(work, blocks)

    offset = sum(len(line.encode()) + 1 for line in lines[: starts[header.first_row]])
    found = Reading(
        header_row=0 if header.row is None else starts[header.row] + 1,
        delimiter={"\t": "tab", " ": "space"}.get(delimiter, delimiter) if len(names) > 1 else None,
    )
    units = dict(zip(names, header.units, strict=False))
    return Table(parse({}, ".", first[offset:]), rest, rows[: header.first_row], units, found if shown else Reading())


def read_cells(path: Path, reading: Reading) -> Rows:
    """Every row as text, with no decision about a header. For tables that are small beside their data."""
    if is_parquet(path):
        columns = _parquet(path).whole()
        cells = zip(*(column.to_pylist() for column in columns.values()), strict=True)
        return [list(columns), *([_as_cell(cell) for cell in row] for row in cells)]
    blocks, made_here = text_blocks(path, reading, Notes())
    lines = b"".join(blocks).decode().split("\n")[:-1]
    if not any(line.strip() for line in lines):
        raise SparringError("the file is empty")
    rows = _head_rows(lines, "," if made_here else delimiter_of(lines[:HEAD_LINES], reading, DELIMITERS[:-1]))[0]
    if any(cell.count("\n") > 50 for row in rows for cell in row) or (
        rows[-1] and "\n" in rows[-1][-1] and "".join(lines).count('"') % 2
    ):
        raise SparringError("a quote is left open")
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _as_cell(value: object) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value)) or ";"
    return "" if value is None else str(value).strip()


def _head_rows(lines: list[str], delimiter: str) -> tuple[Rows, list[int]]:
    """The rows, and the line on which each starts."""
    lone_quotes = delimiter == "\t" and len({line.count("\t") for line in lines if line.count('"') % 2}) == 1
    reader = split(
        (line.replace("\t", " ") for line in lines) if delimiter == " " else lines, delimiter, not lone_quotes
    )
    rows, starts = [], [0]
    for row in reader:
        rows.append([cell.strip(' "') for cell in row] if lone_quotes else list(map(str.strip, row)))
        starts.append(reader.line_num)
    return rows, starts


def _stated_header(rows: Rows, starts: list[int], reading: Reading, find_header: FindHeader) -> Header:
    line = (reading.header_row or 0) - 1
    if line >= 0 and line not in starts[:-1]:
        raise SparringError(f"--header-row {reading.header_row}: no row starts on that line")
    row = starts.index(line) if line >= 0 else None
    try:
        guess = find_header(rows)
    except SparringError:
        guess = Header([], 0)
    if guess.names and guess.row == row:  # with its units, and without the settings above it
        return guess
    if row is None:
        return Header(numbered(max(map(len, rows))), guess.first_row if guess.row else 0)
    return Header(rows[row], row + 1, row)


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for position, name in enumerate(names, start=1):
        name = " ".join(unicodedata.normalize("NFC", name).split()) or f"unnamed {position}"
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return result


def _parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    def blocks() -> Iterator[Columns]:
        with pq.ParquetFile(path) as file:
            if not file.metadata.num_rows:
                raise SparringError("it has no rows")
            for batch in file.iter_batches(_PARQUET_ROWS):
                table = pa.Table.from_batches([batch]).flatten()
                plain = (c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns)
                yield dict(zip(_distinct(table.column_names), plain, strict=True))

    each = blocks()
    return Table(next(each), lambda *_: each)
