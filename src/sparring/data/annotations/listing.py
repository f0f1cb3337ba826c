"""A labels file as named columns of text, and which of them hold the labels."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from sparring.data.annotations.matching import WINDOW_ID
from sparring.data.annotations.records import JSON_SUFFIXES, flat_rows, read_records
from sparring.data.annotations.spans import is_time, span_role
from sparring.data.column_names import LABEL_COLUMNS, find_columns, name_key, owner_columns
from sparring.data.formats import FORMAT_OF, File, is_parquet
from sparring.data.formulas import unescape
from sparring.data.notes import some
from sparring.data.numbers import numbers_of
from sparring.data.tables import read_cells
from sparring.errors import SparringError
from sparring.settings import Reading

FILE_COLUMNS = ("file", "filename", "filepath", "path", "fname", "image", "imageid", "audio", "recording", "name", "id")
CLASS_COLUMNS = (
    *LABEL_COLUMNS,
    "classname",
    "choice",
    "eventlabel",
    "event",
    "species",
    "annotation",
    "activity",
    "tags",
)
HEAD_ROWS = 200

Columns = dict[str, list[str]]


@dataclass(frozen=True)
class Listing:
    file: File
    columns: Columns
    asked: bool
    """Whether the user named it. One that merely lies in the data is used only if it plainly holds labels."""


def read_listing(file: File, stems: set[str], reading: Reading, asked: bool) -> Listing:
    """`stems` are those of the data's files, by which a first row is known to be no header."""
    if file.suffix in JSON_SUFFIXES:
        records = read_records(file.path)
    else:
        columns = _columns(read_cells(file.path, reading), stems, reading)
        if not is_parquet(file.path):
            columns = {name: list(map(unescape, cells)) for name, cells in columns.items()}
        if not any(cell.startswith(("[", "{")) for cells in columns.values() for cell in cells):
            return Listing(file, columns, asked)
        records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = [row for record in records for row in flat_rows(record)]
    names = dict.fromkeys(name for row in rows for name in row)
    return Listing(file, {name: [row.get(name, "") for row in rows] for name in names}, asked)


def _columns(rows: list[list[str]], stems: set[str], reading: Reading) -> Columns:
    rows = [row for row in rows if any(row) and row[0] != "\\"]  # Audacity puts a label's frequencies after a \
    asked = (reading.label_column, reading.file_column, reading.span_columns)
    familiar = {
        *FILE_COLUMNS,
        *CLASS_COLUMNS,
        *(name_key(name) for names in asked if names for name in names.split(",")),
    }
    familiar = {key for key in familiar if not key.isdigit()}

    def is_data(row: list[str]) -> bool:
        return any(_names_file(cell, stems) for cell in row[:1]) or sum(map(is_time, row[:2])) == 2

    above = list(takewhile(lambda row: not is_data(row), rows[:HEAD_ROWS]))
    known = [
        sum(name_key(cell) in familiar or bool(span_role(cell)) for cell in row) * (_filled(row) > 1) for row in above
    ]
    width = max(map(_filled, rows[len(above) :][:HEAD_ROWS] or rows), default=0)
    plain = [line for line, row in enumerate(above) if _filled(row) >= max(width, 2) and not any(map(_is_value, row))]
    line = known.index(max(known)) if any(known) else plain[0] if plain else None
    if line is None:
        rows = [row for number, row in enumerate(rows) if number >= len(above) or _filled(row) > 1]
        names = _names_by_values(rows, reading)
    else:
        names, rows = rows[line], [row for row in rows[line + 1 :] if row != rows[line]]
    if long := next((row for row in rows if any(row[len(names) :])), None):
        raise SparringError(f"its header has {len(names)} columns, but this row has more: {some(long, 12)}")
    columns: Columns = {}
    for place, name in enumerate(names):
        cells = [row[place] if place < len(row) else "" for row in rows]
        if name and columns.setdefault(name, cells) != cells:
            raise SparringError(f"two columns are called {name}")
        if not name and any(cells) and cells != list(map(str, range(len(cells)))):  # not a row number
            columns[str(place + 1)] = cells
    return columns


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _names_file(cell: str, stems: set[str]) -> bool:
    base = re.split(r"[\\/]", cell)[-1]
    stem, dot, suffix = base.rpartition(".")
    return base in stems or (bool(stem) and (dot + suffix).lower() in FORMAT_OF) or bool(WINDOW_ID.fullmatch(cell))


def _is_value(cell: str) -> bool:
    return _names_file(cell, set()) or (is_time(cell) and "." in cell)


def _names_by_values(rows: list[list[str]], reading: Reading) -> list[str]:
    """Without a header, columns are numbered; but a pair of times is a span, as in Audacity's label tracks."""
    width = max((place + 1 for row in rows for place, cell in enumerate(row) if cell), default=0)
    timed = [sum(is_time(row[place]) for row in rows) > len(rows) / 2 for place in range(width)]
    if not (reading.span_columns or reading.file_column or reading.label_column):
        if timed[:2] == [True, True] and (width == 3 or (width == 2 and any("." in row[0] for row in rows))):
            return ["start", "end", "label"]
        if width == 4 and timed[1] and timed[2]:
            return ["file", "start", "end", "label"]
    return [str(place + 1) for place in range(width)]


def flags_of(cells: list[str], reading: Reading) -> np.ndarray | None:
    """Which cells say yes, if each says yes, no or nothing."""
    values = numbers_of([{"true": "1", "false": "0"}.get(cell.lower(), cell) for cell in cells], reading)
    return values == 1 if values is not None and any(cells) and np.isin(np.nan_to_num(values), (0, 1)).all() else None


def choose_label_columns(listing: Listing, taken: set[str], reading: Reading) -> list[str]:
    """One column of classes, or several of flags or quantities. `taken` are those with another role."""
    columns = listing.columns
    if wanted := reading.label_column:
        return find_columns(columns, wanted)
    rest = {name: cells for name, cells in columns.items() if name not in taken}
    by_key = {name_key(name): name for name in rest}
    usual = [by_key[key] for key in CLASS_COLUMNS if key in by_key]
    if usual and (any(any(rest[name]) for name in usual) or len(rest) == len(usual) or name_key(usual[0]) == "label"):
        return [next((name for name in usual if any(rest[name]) or name_key(name) == "label"), usual[0])]
    rest = {name: cells for name, cells in rest.items() if name_key(name) not in FILE_COLUMNS or len(rest) == 1}
    flags = [name for name, cells in rest.items() if flags_of(cells, reading) is not None]
    if len(flags) > 1 and len(flags) > len(rest) / 2:
        return flags
    if not listing.asked:
        return []
    if len(left := [name for name in rest if name not in owner_columns(rest)] or list(rest)) == 1:
        return left
    raise SparringError(f"it has no column called label; name one of {some(rest or columns, 12)} with --label-column")
