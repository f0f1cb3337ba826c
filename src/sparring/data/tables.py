"""Reading a delimited or Parquet file as named columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sparring.data.files import is_parquet
from sparring.data.report import some
from sparring.errors import SparringError

MAX_COLUMNS = 4096
MAX_GIGABYTES = 4
HEAD_BYTES = 1 << 20
HEAD_LINES = 200
SNIFFED_LINES = 12
# What Windows and spreadsheets write. Given rarer ones too, the detector misreads a lone µ or °.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1250", "cp1251", "cp1252"]
ENCODINGS += ["cp932", "cp949", "gb18030", "big5"]

LABEL_COLUMNS = ("label", "labels", "finelabel", "class", "category", "target")

Rows = list[list[str]]


class Header(NamedTuple):
    names: list[str]
    first_row: int
    """Where the data starts, among the rows that were looked at."""


def name_key(name: str) -> str:
    """What is left of a column name when case, spacing and punctuation do not count."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def find_column(names: Iterable[str], wanted: str) -> str:
    names = list(names)
    found = [name for name in names if name == wanted] or [n for n in names if name_key(n) == name_key(wanted)]
    if not found:
        raise SparringError(f"there is no column {wanted}; the columns are {some(names, 12)}")
    return found[0]


def usual_column(names: Iterable[str], keys: Iterable[str]) -> str | None:
    """The name that fits the earliest of these `name_key`s."""
    by_key = {name_key(str(name)): name for name in names}
    return next((by_key[key] for key in keys if key in by_key), None)


def read_columns(path: Path, find_header: Callable[[Rows], Header], delimiters: str) -> dict[str, pa.ChunkedArray]:
    """The columns by name. Those of a delimited file are text, so that nothing is guessed yet."""
    check_file(path)
    if is_parquet(path):
        import pyarrow.parquet as pq

        with pq.ParquetFile(path) as file:
            _check_width(len(file.schema_arrow))
            table = file.read()
        return _named(table.column_names, table.columns)
    content = path.read_bytes()
    content = (content if content.isascii() else content.decode(encoding_of(content)).encode()).replace(
        b"\0", b""
    )  # loggers that lose power leave NULs
    lines = content[:HEAD_BYTES].splitlines(keepends=True)[:HEAD_LINES]
    if len(content) > HEAD_BYTES and len(lines) < HEAD_LINES:
        lines.pop()
    texts = [line.decode() for line in lines]
    if not any(text.strip() for text in texts):
        raise SparringError("the file is empty" if len(content) <= HEAD_BYTES else "its first line is too long")
    delimiter = _delimiter(texts, delimiters)
    reader = csv.reader((text.strip(" \r\n") for text in texts), delimiter=delimiter, skipinitialspace=True)
    rows, starts = [], [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        starts.append(reader.line_num)
    _check_width(max(map(len, rows)))
    names, first_row = find_header(rows)
    if not any(map(any, rows[first_row:])):
        raise SparringError("it has no rows below its header")
    width = max(len(names), *map(len, rows[first_row:]))
    cells = _parse(content, lines[: starts[first_row]], delimiter, width)
    for row in rows[first_row:]:
        if any(row[len(names) :]):
            raise SparringError(f"its header has {len(names)} columns, but this row has more: {some(row, 12)}")
    return _named(names, cells[: len(names)])


def check_file(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise SparringError("a spreadsheet is not supported; save it as CSV")
    if path.stat().st_size > MAX_GIGABYTES * 10**9:
        raise SparringError(f"it is larger than the limit of {MAX_GIGABYTES} GB for one table; split it")


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise SparringError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def encoding_of(content: bytes, any_script: bool = False) -> str:
    """Prose gives the detector enough to choose among all encodings."""
    if content.isascii() and b"\0" not in content[:2]:
        return "ascii"
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content), include_encodings=None if any_script else ENCODINGS)
    if encoding["encoding"] is None:
        raise SparringError("it is not a text file")
    return encoding["encoding"].lower()


def _delimiter(lines: list[str], delimiters: str) -> str:
    import clevercsv

    # The last lines are data, whatever titles the file starts with.
    filled = (line.strip(" \r\n") for line in reversed(lines) if re.search(r"\w", line))
    sample = "\n".join(line[:2000] for line in islice(filled, SNIFFED_LINES))
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(delimiters))
    return (dialect and dialect.delimiter) or ","


def _parse(content: bytes, skipped: list[bytes], delimiter: str, width: int) -> list[pa.ChunkedArray]:
    names = [str(column) for column in range(width)]
    offset = sum(map(len, skipped))
    if delimiter != " " and b'%s "' % delimiter.encode() not in content[:HEAD_BYTES]:
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(content)[offset:]),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in content),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
                ),
            ).columns
        except pa.ArrowInvalid:
            pass
    # Arrow is several times faster, but only pandas reads short rows and columns lined up with spaces.
    frame = pd.read_csv(
        io.BytesIO(b"\n" * len(skipped) + content[offset:]),  # keeps the line numbers in its errors right
        sep=r"\s+" if delimiter == " " else delimiter,
        names=names,
        index_col=False,
        dtype=str,
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
    )
    return [pa.chunked_array(pa.table({name: frame[name]})[name].cast(pa.string())) for name in names]


def _named(names: list[str], columns: list[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    named = {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
        name = unicodedata.normalize("NFC", name).strip()
        if name in named:
            raise SparringError(f"two columns are called {name}")
        if name or column.null_count < len(column):
            named[name or f"unnamed {position}"] = column
    return named
