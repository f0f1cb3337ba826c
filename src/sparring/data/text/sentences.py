"""Reading text: a sentence a line, or a column of a table."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.column_names import (
    LABEL_COLUMNS,
    column_called,
    find_column,
    find_columns,
    is_called,
    listed,
    name_key,
    owner_columns,
)
from sparring.data.delimited import Rows
from sparring.data.formats import File, is_parquet
from sparring.data.notes import Notes, some
from sparring.data.numbers import is_text
from sparring.data.request import Request
from sparring.data.signals import is_signal
from sparring.data.tables import (
    JSON_SUFFIXES,
    Header,
    Table,
    first_row_header,
    head_lines,
    numbered,
    open_table,
    parse_table,
    text_blocks,
)
from sparring.errors import SparringError
from sparring.settings import Reading

TEXT_COLUMNS = ("text", "sentence", "review", "comment", "message", "question", "tweet", "content", "body", "caption")
TEXT_LABEL_COLUMNS = (*LABEL_COLUMNS, "sentiment", "intent", "tags")
LONGEST_TEXT = 10_000
MAX_GIGABYTES = 4
_DELIMITERS = "\t;,|"
_TITLE_ROWS = 20
_NOT_PLAIN = (*JSON_SUFFIXES, ".xlsx", ".xlsm", ".parquet", ".pq")
_NOT_WORDS = re.compile(rb"[\w-]*\d[\w-]*|true|false|nan|null|none|inf|[^a-z\x80-\xff]")


def looks_like_text(file: File, reading: Reading) -> bool:
    """Whether its lines have words that keep changing, unlike a sensor log's activity names, ids and NaNs."""
    try:
        if is_signal(file.path):
            return False
        if is_parquet(file.path):
            sample = open_table(file.path, first_row_header, reading, Notes()).sample
            columns = [
                [name, *cells[:200].fill_null("").to_pylist()] for name, cells in sample.items() if is_text(cells)
            ]
            head = "\n".join(map(",".join, zip(*columns, strict=True))).encode()
        else:
            head = next(text_blocks(file.path, reading, Notes())[0])
    except Exception:  # whatever is wrong with it is named when it is read
        return False
    lines = head[: 1 << 16].lower().splitlines()
    names = set(map(name_key, re.split("[,;\t]", b"".join(lines[:1]).decode(errors="replace"))))
    if names & set(TEXT_COLUMNS) and (len(lines) < 8 or (len(names) < 4 and "text" in names)):
        return True
    lines = [line for line in lines[len(lines) // 2 :][-100:] if line.strip()]
    wordings = {_NOT_WORDS.sub(b"", line[:1000]) for line in lines}
    return sum(len(words) >= 8 for words in wordings) > max(len(lines) / 4, 1)


def from_memory(source: Any, request: Request) -> pd.DataFrame:
    """Strings, a mapping or a table. Every string is kept, so that rows line up with them."""
    if isinstance(source, pd.DataFrame):
        table = _by_role(source.reset_index(drop=True).rename(columns=str), request)
        texts = [_clean(str(text)) for text in table["text"].fillna("")]
        return table.assign(id=np.arange(len(texts)).astype(str), file=None, text=texts)
    given = source if isinstance(source, Mapping) else {"x": source}
    texts = list(given["x"])
    if not texts or not all(isinstance(text, str) for text in texts):
        raise SparringError("Text in memory is a list of strings, with at least one.")
    table = pd.DataFrame({"id": np.arange(len(texts)).astype(str), "file": None, "text": list(map(_clean, texts))})
    for role, name in (("label", "y"), ("group", "groups")):
        if given.get(name) is not None:
            if len(values := list(given[name])) != len(texts):
                raise SparringError(f"There are {len(texts)} texts but {len(values)} {role}s.")
            table[role] = pd.Series(values, dtype=object)
    return table


def from_files(request: Request) -> pd.DataFrame:
    """A row for each text that is not empty, with its file and its line or row number in `id`."""
    tables = []
    for file in request.files:
        try:
            table = _read(file, request)
        except (SparringError, OSError, ValueError) as error:
            request.report.skip(file.name, str(error))
            continue
        numbers = pa.array(np.arange(1, len(table) + 1)).cast(pa.string())
        ids = pc.binary_join_element_wise(file.name, numbers, ":").to_pandas()
        table = table.assign(text=_cleaned(pa.array(table["text"])).to_pandas(), id=ids, file=file.name)
        if (empty := table["text"] == "").all():
            request.report.skip(file.name, "it holds no text")
            continue
        if empty.any():
            request.report.note("Passed over empty lines", *table["id"][empty])
        tables.append(table[~empty] if empty.any() else table)
    request.report.refuse_if_mostly_skipped(len(tables))
    table = pd.concat(tables, ignore_index=True)
    table.attrs = tables[0].attrs
    return table


def _cleaned(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Most lines are clean already, which Arrow sees far sooner than Python."""
    texts = pa.chunked_array(cells).combine_chunks().cast(pa.large_string()).fill_null("")
    long = pc.greater(pc.binary_length(texts), LONGEST_TEXT)
    untidy = pc.or_(long, pc.invert(pc.match_substring_regex(texts, r"^(?:[!-~]+ )*[!-~]+$")))
    tidied = pa.array(map(_clean, texts.filter(untidy).to_pylist()), pa.large_string())
    return pc.replace_with_mask(texts, untidy, tidied)


def _clean(text: str) -> str:
    text = " ".join(text[:LONGEST_TEXT].split())
    return text if text.isascii() else unicodedata.normalize("NFC", text).encode("utf-8", "replace").decode()


def _read(file: File, request: Request) -> pd.DataFrame:
    if file.path.stat().st_size > MAX_GIGABYTES * 10**9:
        raise SparringError(f"it is larger than the limit of {MAX_GIGABYTES} GB for one file of text; split it")
    reading = request.reading
    asked = reading.text_column or request.remembered.text_column
    wanted = {name_key(asked)} if reading.text_column and asked else {*TEXT_COLUMNS, name_key(asked or "text")}
    find_header = partial(_header, wanted)
    if file.suffix in _NOT_PLAIN:
        return _from_table(open_table(file.path, find_header, reading, request.report, prose=True), request)
    content = b"".join(text_blocks(file.path, reading, request.report, prose=True)[0])
    head = head_lines(content, 1000)
    is_table = file.suffix in (".csv", ".tsv", ".tab") or any(
        (reading.delimiter, reading.header_row, reading.text_column)
    )
    delimiter = _header_delimiter(head[: _TITLE_ROWS if is_table else 1], wanted, is_table)
    tabs = {line.strip().count("\t") for line in head if line.strip()}
    if not (delimiter or (content.strip() and (is_table or (len(tabs) == 1 and 0 not in tabs)))):
        return pd.DataFrame(
            {"text": pc.split_pattern(pa.array([content.rstrip()], pa.large_string()), "\n").values.to_pandas()}
        )
    reading = replace(reading, delimiter=reading.delimiter or delimiter)
    return _from_table(
        parse_table(iter([content.rstrip() + b"\n"]), find_header, reading, request.report, _DELIMITERS), request
    )


def _header_delimiter(lines: list[str], wanted: set[str], is_table: bool) -> str | None:
    """A header that names the text shows the delimiter better than prose does."""
    for line in lines:
        delimiter = max(_DELIMITERS[2:3] + _DELIMITERS, key=line.count)
        names = line.split(delimiter)
        is_header = is_table or (len(names) > 1 and all(len(name.split()) <= 2 for name in names))
        if is_header and any(name_key(name) in wanted and not name.strip().isdigit() for name in names):
            return delimiter
    return None


def _header(wanted: set[str], rows: Rows) -> Header:
    if any(map(str.isdigit, wanted)) and not any(all(map(str.isdigit, row)) for row in rows[:1]):
        return Header(numbered(max(map(len, rows))), 0)
    top = rows[:_TITLE_ROWS]
    named = [line for line, row in enumerate(top) if wanted & set(map(name_key, row))]
    width = min(max(sum(map(bool, row)) for row in top), 2)
    wide = [line for line, row in enumerate(top) if sum(map(bool, row)) >= width]
    # Right below a full row, a cell such as "question" is data.
    first = next(
        (line for line in named if not (line and all(top[line - 1]) and len(top[line - 1]) == len(top[line]) > 1)), None
    )
    labelled = [line for line in named if set(TEXT_LABEL_COLUMNS) & set(map(name_key, top[line]))]
    line = next(iter(labelled), wide[0]) if first is None else first
    return Header(rows[line], line + 1, line)


def _from_table(table: Table, request: Request) -> pd.DataFrame:
    frame = _by_role(pd.DataFrame({name: cells.to_pandas() for name, cells in table.whole().items()}), request)
    frame.attrs = table.found.chosen() | frame.attrs
    return frame


def _by_role(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Its `attrs` are the parts of the reading that were found."""
    reading, remembered, names = request.reading, request.remembered, list(table.columns)

    def usual(keys: tuple[str, ...], among: Iterable[str], before: str | None, option: str) -> str | None:
        if before and all(column_called(names, name) for name in listed(names, before)):
            return before
        found = [name for key in keys for name in among if name_key(name) == key]
        if len(found) > 1:
            request.report.note(f"Of the columns {some(found)}, the first is used; {option} picks another")
        return next(iter(found), None)

    worded = [name for name in names if not _is_numbers(table[name])]
    text = (
        reading.text_column
        or usual(TEXT_COLUMNS, worded, remembered.text_column, "--text-column")
        or _prose(table[worded])
    )
    if text is None:
        raise SparringError(
            f"its first row is {some(names, 6)}, which names no text column. Give --text-column with a name or, "
            "without a header, a number; add a header such as text,label; or save plain lines as .txt"
        )
    text = find_column(names, text)
    if f"{text} #2" in names:
        raise SparringError(f"two columns are called {text}; --text-column '{text} #2' reads the second")
    label = reading.label_column or usual(TEXT_LABEL_COLUMNS, names, remembered.label_column, "--label-column")
    labels = find_columns(names, label) if label and not reading.labels else []
    free = [name for name in names if name not in (text, *labels)]
    if reading.group_column is None:
        owners = [*filter(None, [column_called(free, remembered.group_column or "")]), *owner_columns(free)]
        group = next(
            (name for name in owners if table[name].dropna().duplicated().any() and name_key(name) != "subject"), None
        )
    else:
        absent = reading.group_column == "none" or (reading.labels and not column_called(names, reading.group_column))
        group = None if absent else find_column(names, reading.group_column)
    ids = [name for name in free if is_called(name, r"id|uu?id|guid|key|\w+ id") and name != group]
    own_id = next((name for name in ids if name_key(name) == "id" or table[name].dropna().is_unique), None)
    roles = {"text": text, "group": group, "source_id": own_id} | {f"label:{name}": name for name in labels}
    frame = pd.DataFrame({role: table[name] for role, name in roles.items() if name})
    frame.attrs = {"text_column": text, "label_column": ",".join(labels) or None, "group_column": group}
    return frame


def _prose(table: pd.DataFrame) -> str | None:
    """The one column of sentences, below a name that is none."""
    lengths = {name: cells.head(200).dropna().astype(str).str.count(r"\S+").mean() for name, cells in table.items()}
    long = [str(name) for name, words in lengths.items() if words >= 4]
    return long[0] if len(long) == 1 and len(table) >= 5 and re.fullmatch(r"\w+( \w+)?", long[0]) else None


def _is_numbers(column: pd.Series) -> bool:
    return len(column) > 0 and bool(column.head(100).astype(str).str.fullmatch(r"[-+\d.,]+").all())
