"""Reading text: a sentence a line, or a column of a table."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.files import File, is_parquet
from sparring.data.report import some
from sparring.data.request import Request
from sparring.data.tables import LABEL_COLUMNS, check_file, encoding_of, find_column, name_key
from sparring.errors import SparringError

TEXT_COLUMNS = ("text", "sentence", "review", "comment", "message", "question", "tweet", "content", "body", "caption")
TEXT_LABEL_COLUMNS = (*LABEL_COLUMNS, "sentiment", "intent")
LONGEST_TEXT = 10_000
_DELIMITERS = "\t;,"
_TITLE_ROWS = 10
_JSON = (".jsonl", ".ndjson", ".json")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_NOT_WORDS = re.compile(rb"true|false|nan|null|none|inf|[^a-z\x80-\xff]")


def looks_like_text(file: File) -> bool:
    """Whether its lines have words that keep changing, unlike a sensor log's activity names and NaNs."""
    if file.path.suffix.lower() in _JSON:
        return True
    if is_parquet(file.path):
        return False
    with file.path.open("rb") as stream:
        lines = stream.read(1 << 16).replace(b"\0", b"").lower().splitlines()
    lines = [line for line in lines[len(lines) // 2 :] if line.strip()]
    wordings = {_NOT_WORDS.sub(b"", line) for line in lines}
    return sum(len(words) >= 8 for words in wordings) > max(len(lines) / 4, 1)


def from_memory(source: Any, request: Request) -> pd.DataFrame:
    """Strings, a mapping or a table. Every string is kept, so that rows line up with them."""
    if isinstance(source, pd.DataFrame):
        table = _by_role(source, request)
        source = {"x": table["text"].fillna(""), "y": table.get("label"), "groups": table.get("group")}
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
        except (SparringError, OSError, ValueError, csv.Error) as error:
            request.report.skip(file.name, str(error))
            continue
        table["text"] = [_clean(text) if isinstance(text, str) else "" for text in table["text"].tolist()]
        table = table.assign(id=f"{file.name}:" + (table.index + 1).astype(str), file=file.name)
        if (empty := table["text"] == "").all():
            request.report.skip(file.name, "it holds no text")
            continue
        if empty.any():
            request.report.note("Passed over empty lines", *table["id"][empty])
        tables.append(table[~empty])
    request.report.refuse_if_mostly_skipped(len(tables))
    return pd.concat(tables, ignore_index=True)


def _clean(text: str) -> str:
    text = " ".join(text[:LONGEST_TEXT].split())
    return text if text.isascii() else unicodedata.normalize("NFC", text).encode("utf-8", "replace").decode()


def _read(file: File, request: Request) -> pd.DataFrame:
    reading = request.reading
    check_file(file.path)
    wanted = {name_key(reading.text_column)} if reading.text_column else set(TEXT_COLUMNS)
    table = (
        pd.read_parquet(file.path).reset_index(drop=True) if is_parquet(file.path) else _parsed(file, wanted, request)
    )
    return pd.DataFrame({"text": table}) if isinstance(table, list) else _by_role(table, request)


def _by_role(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    reading = request.reading

    def usual(keys: tuple[str, ...], names: Iterable[str], option: str) -> str | None:
        found = [name for key in keys for name in names if name_key(str(name)) == key]
        if len(found) > 1:
            request.report.note(f"Of the columns {some(found)}, the first is used; {option} picks another")
        return next(iter(found), None)

    worded = [name for name in table.columns if not _is_numbers(table[name])]
    text = reading.text_column or usual(TEXT_COLUMNS, worded, "--text-column")
    if text is None:
        raise SparringError(
            f"its first row is {some(table.columns, 6)}, which names no text column. Give --text-column, "
            "add a header such as text,label, or save plain lines as .txt"
        )
    label = (
        None if reading.labels else reading.label_column or usual(TEXT_LABEL_COLUMNS, table.columns, "--label-column")
    )
    roles = {"text": text, "label": label, "group": reading.group_column}
    return pd.DataFrame({role: table[find_column(table.columns, name)] for role, name in roles.items() if name})


def _is_numbers(column: pd.Series) -> bool:
    return len(column) > 0 and bool(column.head(100).astype(str).str.fullmatch(r"[-+\d.,]+").all())


def _parsed(file: File, wanted: set[str], request: Request) -> pd.DataFrame | list[str]:
    """A table if its header names the text, and else the lines."""
    raw, suffix = file.path.read_bytes(), file.path.suffix.lower()
    encoding = encoding_of(raw, any_script=True)
    if not encoding.startswith(("ascii", "utf")):
        request.report.note(f"Not UTF-8, so read as {encoding}; if accents look wrong, save as UTF-8", file.name)
    content = raw.decode(encoding).removeprefix("\ufeff")
    if "\0" in content:
        raise SparringError("it is not a text file")
    if suffix in _JSON:
        return pd.read_json(io.StringIO(content), lines=content.lstrip()[:1] != "[", dtype=False)
    lines = content.rstrip().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    is_table = suffix in (".csv", ".tsv", ".tab")
    for index, line in enumerate(lines[:_TITLE_ROWS]):
        delimiter = max(_DELIMITERS, key=line.count)
        header = [name.strip(' "') for name in line.split(delimiter)]
        is_header = is_table or (len(header) > 1 and not index and all(len(name.split()) <= 2 for name in header))
        if is_header and wanted & set(map(name_key, header)):
            return _table(header, lines[index + 1 :], delimiter, index + 1)
        if sum(map(bool, header)) > 1:
            break  # a title has one cell
    tabs = {line.strip().count("\t") for line in lines[:1000] if line.strip()}
    if not content.strip() or not (is_table or (len(tabs) == 1 and 0 not in tabs)):
        return lines
    return pd.DataFrame(columns=lines[0].split("\t" if "\t" in lines[0] else max(_DELIMITERS, key=lines[0].count)))


def _table(header: list[str], lines: list[str], delimiter: str, above: int) -> pd.DataFrame:
    # A tab-separated file often has bare quotes, which a CSV reader would take to swallow the lines that follow.
    bare = delimiter == "\t" and all(line.count("\t") == len(header) - 1 for line in lines[:-1] if line.strip())
    if bare and (len(header) > 1 or all(line.count('"') % 2 == 0 for line in lines)):
        cells = (line.split("\t") for line in lines)
        rows = [[m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in row] for row in cells]
    else:
        csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
        reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            rows = list(reader)
        except csv.Error as error:
            raise SparringError(f"a quote is left open near line {above + reader.line_num}") from error
    for number, row in enumerate(rows, above + 1):
        if any(cell.strip() for cell in row[len(header) :]):
            raise SparringError(f"row {number} has more cells than the header; text with '{delimiter}' needs quotes")
    table = pd.DataFrame([(row + [""] * len(header))[: len(header)] for row in rows], columns=header, dtype=object)
    if any(names := [name for name in table.columns[table.columns.duplicated()] if name]):
        raise SparringError(f"two columns are called {names[0]}")
    return table
