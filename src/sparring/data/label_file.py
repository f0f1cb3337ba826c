"""The `--labels` table, and matching its rows to items."""

import posixpath
import unicodedata
from collections import defaultdict
from pathlib import Path

import pandas as pd

from sparring.data.labels import as_text
from sparring.data.output import unescape
from sparring.data.report import some
from sparring.data.request import Request
from sparring.data.tables import Header, Rows, find_column, name_key, read_columns
from sparring.errors import SparringError

FILE_COLUMNS = ("file", "filename", "filepath", "path", "fname", "image", "imageid", "audio", "name", "id")
LABEL_COLUMNS = ("label", "labels", "class", "category", "target")


def read_label_file(table: pd.DataFrame, request: Request) -> dict[str, pd.Series]:
    """Each item's `label`, and its `group` if the file has the column that was asked for."""
    reading = request.reading
    path = Path(reading.labels or "").expanduser()
    if not path.is_file():
        raise SparringError(f"The labels file {path} does not exist.")
    try:
        columns = {name: cells.to_pylist() for name, cells in read_columns(path, _header, ",;\t").items()}
        names, label_name = _file_and_label_columns(list(columns), reading.label_column)
        wanted = {"label": label_name}
        if reading.group_column is not None and "group" not in table:
            wanted["group"] = find_column(columns, reading.group_column)
        targets = _targets(table, request)
        # The first column that names anything decides; `id` is finer than `file`, so it goes first.
        for name in names:
            keys = [_path_key(cell) for cell in columns[name]]
            if any(key in targets for key in keys):
                break
        else:
            listed = some(filter(None, keys)) or "nothing"
            raise SparringError(f"it lists {listed}, but the data has {some(table['id'])}")
        if unknown := [key for key in keys if key and key not in targets]:
            request.report.note(f"{path.name} lists files that are not in the data", *unknown)
        return {role: _assign(keys, columns[name], targets, table) for role, name in wanted.items()}
    except (SparringError, OSError, ValueError) as error:
        raise SparringError(f"Cannot use the labels in {path}: {str(error).rstrip('.')}.") from error


def _header(rows: Rows) -> Header:
    known = [len({name_key(cell) for cell in row} & {*FILE_COLUMNS, *LABEL_COLUMNS}) for row in rows]
    if max(known):
        line = known.index(max(known))
        return Header(rows[line], line + 1)
    return Header(["file", "label"], 0)


def _file_and_label_columns(names: list[str], label_column: str | None) -> tuple[list[str], str]:
    by_key = {name_key(name): name for name in names}
    files = [by_key[key] for key in dict.fromkeys(("id", *FILE_COLUMNS)) if key in by_key]
    labels = [by_key[key] for key in LABEL_COLUMNS if key in by_key]
    if label_column is not None:
        labels = [find_column(names, label_column)]
    if len(names) == 2:
        files = files or [name for name in names if name not in labels]
        labels = labels or [name for name in names if name not in files]
    if not files or not labels:
        raise SparringError(
            f"it needs the columns file and label (or --label-column), but has {some(names, 8)}"
        )
    return files, labels[0]


def _path_key(cell: object) -> str:
    text = unicodedata.normalize("NFC", unescape(str(cell or "") if cell != 0 else "0")).strip()
    return posixpath.normpath(text.replace("\\", "/")) if text else ""


def _targets(table: pd.DataFrame, request: Request) -> dict[str, list[list[int]]]:
    """For each way to write a name, the rows of every file that it could mean."""
    loose: dict[str, list[list[int]]] = defaultdict(list)
    exact = {_path_key(name): [[row]] for row, name in enumerate(table["id"])}
    paths = {file.name: _path_key(file.path) for file in request.files}
    for name, positions in table.groupby("file").indices.items():
        rows = list(positions)
        exact[_path_key(name)] = [rows]
        parts = paths.get(str(name), _path_key(name)).split("/")
        endings = {"/".join(parts[start:]) for start in range(len(parts))}
        for ending in endings | {posixpath.splitext(ending)[0] for ending in endings}:
            loose[ending].append(rows)
    return dict(loose) | exact


def _assign(
    keys: list[str], cells: list[object], targets: dict[str, list[list[int]]], table: pd.DataFrame
) -> pd.Series:
    values: list[str | None] = [None] * len(table)
    for key, cell in zip(keys, cells, strict=True):
        value = as_text(unescape(cell) if isinstance(cell, str) else cell)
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
