"""The `--labels` table, and matching its rows to items."""

import csv
import posixpath
import unicodedata
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

import pandas as pd

from sparring.data.files import is_parquet
from sparring.data.formulas import unescape
from sparring.data.labels import as_text
from sparring.data.notes import some
from sparring.data.request import Request
from sparring.data.tables import LABEL_COLUMNS, Header, Rows, find_column, name_key, read_columns
from sparring.errors import SparringError

FILE_COLUMNS = ("file", "filename", "filepath", "path", "fname", "image", "imageid", "audio", "name", "id")
Targets = dict[str, list[list[int]]]


def read_label_file(table: pd.DataFrame, request: Request) -> dict[str, pd.Series]:
    """Each item's `label`, and its `group` if the file has the column that was asked for."""
    reading = request.reading
    path = Path(reading.labels or "").expanduser()
    if not path.is_file():
        raise SparringError(f"The labels file {path} does not exist.")
    try:
        targets = _targets(table, request)
        found = read_columns(path, lambda rows: _header(rows, targets, reading.label_column), ",;\t")
        columns = {name: cells.to_pylist() for name, cells in found.items()}
        if not is_parquet(path):
            columns = {name: [cell and unescape(cell) for cell in cells] for name, cells in columns.items()}
        names, label_name = _file_and_label_columns(list(columns), reading.label_column)
        wanted = {"label": label_name}
        if reading.group_column is not None and "group" not in table:
            wanted["group"] = find_column(columns, reading.group_column)
        # Our own ids are finer than file names; any other `id` column is the last resort.
        if "id" in names and table["id"].isin(columns["id"]).any():
            names.insert(0, "id")
        for name in names:
            keys = [_path_key(cell) for cell in columns[name]]
            if any(key in targets for key in keys):
                break
        else:
            listed = some(filter(None, keys)) or "nothing"
            raise SparringError(f"it lists {listed}, but the data has {some(table['id'])}")
        spans = [column for column in columns if name_key(column).startswith(("start", "end", "onset", "offset"))]
        if len(spans) > 1 and "recording" in table and name != "id":
            raise SparringError(
                f"its columns {some(spans)} suggest time spans, but a row labels a whole file. "
                "Put the labels in a column of the recordings, or remove those columns"
            )
        if unknown := [key for key in keys if key and key not in targets]:
            request.report.note(f"{path.name} lists files that are not in the data", *unknown)
        return {role: _assign(keys, columns[name], targets, table) for role, name in wanted.items()}
    except (SparringError, OSError, ValueError, csv.Error) as error:
        raise SparringError(f"Cannot use the labels in {path}: {str(error).rstrip('.')}.") from error


def _header(rows: Rows, targets: Targets, label_column: str | None) -> Header:
    """The row with the most familiar column names, above the first that names a file."""
    familiar = {*FILE_COLUMNS, *LABEL_COLUMNS, name_key(label_column or "label")}
    above = takewhile(lambda row: not (row and _path_key(unescape(row[0])) in targets), rows)
    known = [len(familiar.intersection(map(name_key, row))) for row in above]
    if not any(known):
        return Header(["file", "label"], 0)
    line = known.index(max(known))
    return Header(rows[line], line + 1)


def _file_and_label_columns(names: list[str], label_column: str | None) -> tuple[list[str], str]:
    by_key = {name_key(name): name for name in names}
    files = [by_key[key] for key in FILE_COLUMNS if key in by_key]
    labels = [by_key[key] for key in LABEL_COLUMNS if key in by_key]
    if label_column is not None:
        labels = [find_column(names, label_column)]
    if len(names) == 2:
        files = files or [name for name in names if name not in labels]
        labels = labels or [name for name in names if name not in files]
    if not files or not labels:
        raise SparringError(f"it needs the columns file and label (or --label-column), but has {some(names, 8)}")
    return files, labels[0]


def _path_key(cell: object) -> str:
    text = unicodedata.normalize("NFC", "" if cell is None else str(cell)).strip()
    return posixpath.normpath(text.replace("\\", "/")) if text else ""


def _targets(table: pd.DataFrame, request: Request) -> Targets:
    """For each way to write a name, the rows of every file that it could mean."""
    loose: Targets = defaultdict(list)
    exact = {_path_key(name): [[row]] for row, name in enumerate(table["id"])}
    paths = {file.name: _path_key(file.path) for file in request.files}
    for name, positions in table.groupby("file").indices.items():
        rows = [int(position) for position in positions]
        exact[_path_key(name)] = [rows]
        parts = paths.get(str(name), _path_key(name)).split("/")
        endings = {"/".join(parts[start:]) for start in range(len(parts))}
        for ending in endings | {posixpath.splitext(ending)[0] for ending in endings}:
            loose[ending].append(rows)
    return dict(loose) | exact


def _assign(keys: list[str], cells: list[object], targets: Targets, table: pd.DataFrame) -> pd.Series:
    values: list[str | None] = [None] * len(table)
    for key, cell in zip(keys, cells, strict=True):
        value = as_text(cell)
        if value is None or key not in targets:
            continue
        if len(targets[key]) > 1:
            meanings = some(table["file"].iloc[rows[0]] for rows in targets[key])
            raise SparringError(f"{key} could mean {meanings}; write its folder too")
        for row in targets[key][0]:
            if values[row] not in (None, value):
                raise SparringError(f"{key} is listed as both {values[row]} and {value}")
            values[row] = value
    return pd.Series(values, dtype=object)
