"""Reading text: a sentence a line, or a column of a table."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.data.files import File, is_parquet
from sparring.data.report import some
from sparring.data.request import Request
from sparring.data.tables import as_utf8, check_file, find_column, name_key
from sparring.errors import SparringError

TEXT_COLUMNS = ("text", "sentence", "review", "comment", "message", "question", "tweet", "content", "body", "caption")
LABEL_COLUMNS = ("label", "class", "category", "target", "sentiment", "intent")
LONGEST_TEXT = 10_000
_DELIMITERS = "\t;,"
_TITLE_ROWS = 10
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_LINE_END = re.compile(r"\r\n|\r|\n")


def looks_like_text(file: File) -> bool:
    """Whether letters far outnumber digits below its first rows, as they never do in a sensor log."""
    if is_parquet(file.path):
        return False
    with file.path.open("rb") as stream:
        lines = stream.read(1 << 16).replace(b"\0", b"").splitlines()[1:]
    body = b"".join(lines[len(lines) // 2 :])
    digits, letters = (len(re.findall(pattern, body)) for pattern in (rb"[0-9]", rb"[A-Za-z\x80-\xff]"))
    return letters > 8 * digits


def from_strings(texts: Iterable[str], labels: Iterable[object] | None = None) -> pd.DataFrame:
    """Every string is kept, so that rows line up with them."""
    texts = list(texts)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise SparringError("Text in memory is a list of strings, with at least one.")
    table = pd.DataFrame({"id": np.arange(len(texts)).astype(str), "file": None, "text": list(map(_clean, texts))})
    if labels is not None:
        if len(labels := list(labels)) != len(texts):
            raise SparringError(f"There are {len(texts)} texts but {len(labels)} labels.")
        table["label"] = pd.Series(labels, dtype=object)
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
    return unicodedata.normalize("NFC", " ".join(text[:LONGEST_TEXT].split())).encode("utf-8", "replace").decode()


def _read(file: File, request: Request) -> pd.DataFrame:
    reading = request.reading
    check_file(file.path)
    wanted = {name_key(reading.text_column)} if reading.text_column else set(TEXT_COLUMNS)
    table = pd.read_parquet(file.path).reset_index(drop=True) if is_parquet(file.path) else _parsed(file.path, wanted)
    if isinstance(table, list):
        return pd.DataFrame({"text": table})
    names = {name_key(str(name)): name for name in reversed(table.columns)}
    text = reading.text_column or next((names[key] for key in TEXT_COLUMNS if key in names), None)
    if text is None:
        raise SparringError(
            f"its first row is {some(table.columns, 6)}, which names no text column. Give --text-column, "
            "add a header such as text,label, or save plain lines as .txt"
        )
    label = reading.label_column or next((names[key] for key in LABEL_COLUMNS if key in names), None)
    roles = {"text": text, "label": None if reading.labels else label, "group": reading.group_column}
    return pd.DataFrame({role: table[find_column(table.columns, name)] for role, name in roles.items() if name})


def _parsed(path: Path, wanted: set[str]) -> pd.DataFrame | list[str]:
    """A table if one of the first lines is a header that names the text, and else the lines."""
    content = as_utf8(path.read_bytes()).decode().removeprefix("\ufeff")
    if "\0" in content:
        raise SparringError("it is not a text file")
    lines, is_table = _LINE_END.split(content.rstrip()), path.suffix.lower() in (".csv", ".tsv", ".tab")
    for index, line in enumerate(lines[: _TITLE_ROWS if is_table else 1]):
        delimiter = max(_DELIMITERS if is_table else "\t", key=line.count)
        header = [name.strip(' "') for name in line.split(delimiter)]
        if wanted & set(map(name_key, header)) and (is_table or len(header) > 1):
            return _table(header, lines[index + 1 :], delimiter, index + 1)
    if not is_table or not content.strip():
        return lines
    return pd.DataFrame(columns=lines[0].split(max(_DELIMITERS, key=lines[0].count)))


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
