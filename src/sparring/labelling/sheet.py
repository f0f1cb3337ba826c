"""An `id,label` file as rows of text. Columns and rows that are not ours are written back as they were read."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.annotations.matching import path_key
from sparring.data.column_names import name_key
from sparring.data.formulas import escape, unescape
from sparring.data.tables import read_cells
from sparring.data.values import as_text
from sparring.errors import SparringError
from sparring.settings import Reading
from sparring.storage.files import replacing

_ID_COLUMNS = ("id", "file", "filename", "path")
_NO_LABEL = ("-1", None)
_LOCK_SECONDS = 10


class Sheet:
    def __init__(self, path: Path) -> None:
        """A file that does not exist, or is empty, is a sheet without rows."""
        self.path, self.header, self.rows = path, ["id", "label"], list[list[str]]()
        try:
            if path.is_file() and path.read_bytes().strip():
                self.header, *self.rows = (row for row in read_cells(path, Reading()) if any(row))
        except (SparringError, ValueError, csv.Error) as error:
            raise SparringError(f"Cannot read the labels in {path}: {error}.") from error
        keys = list(map(name_key, self.header))
        if "label" not in keys or not (named := [key for key in _ID_COLUMNS if key in keys]):
            raise SparringError(f"{path} needs the columns id and label, for labels to be added to it.")
        self._id, self._label = keys.index(named[0]), keys.index("label")
        self._by_id: dict[str, list[list[str]]] = {}
        for row in self.rows:
            row += [""] * (len(keys) - len(row))
            self._by_id.setdefault(path_key(unescape(row[self._id])), []).append(row)

    def label(self, name: str) -> str | None:
        """Empty if the row with this id is not filled in, and None if there is no such row."""
        texts = [as_text(unescape(row[self._label])) for row in self._by_id.get(path_key(name), ())]
        return next((text for text in texts if text and text not in _NO_LABEL), "" if texts else None)

    def labels(self) -> dict[str, str]:
        """By `path_key` of the id, in the file's order, with the unfilled ones."""
        return {name: self.label(name) or "" for name in self._by_id if name}

    def add(self, cells: Mapping[str, str]) -> None:
        """A row, unless there is one with its `id`. Cells that the sheet has no column for are left out."""
        if path_key(cells["id"]) not in self._by_id:
            self.rows.append(row := [escape(cells.get(name_key(name), "")) for name in self.header])
            row[self._id] = escape(cells["id"])
            self._by_id[path_key(cells["id"])] = [row]

    def put(self, name: str, label: str) -> None:
        """An empty `label` empties the cell. The row stays, with any notes in it."""
        self.add({"id": name})
        for row in self._by_id[path_key(name)]:
            row[self._label] = escape(label)

    def write(self) -> None:
        with (
            replacing(self.path.resolve()) as partial,
            partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            csv.writer(file, lineterminator="\n").writerows([self.header, *self.rows])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Against other Sparring processes, from reading the file to writing it."""
    from filelock import FileLock

    path = path.resolve()
    with FileLock(path.with_name(f".{path.name}.lock"), _LOCK_SECONDS):
        yield


def for_sheet[Options: Reading](options: Options, path: Path | None) -> Options:
    """With `path` as the labels. If it is an `id,label` file, flags that find labels in the data do not apply to it."""
    with suppress(SparringError):
        if path and name_key(options.label_column or "") not in map(name_key, Sheet(path).header):
            options = replace(options, label_column=None)
    return replace(options, labels=path, label_pattern=None) if path else replace(options, labels=None)


def unfilled_rows(samples: Samples, items: np.ndarray) -> pd.DataFrame:
    """`id` and an empty `label`, with the text or the date where the id does not lead a person to the sample."""
    table = samples.table().iloc[items].reset_index(drop=True)
    rows = pd.DataFrame({"id": table["id"], "label": pd.array([None] * len(items), "string")})
    rows = rows.assign(text=[samples.texts[item] for item in items]) if samples.texts else rows
    return rows.assign(date=table["start_date"]) if "start_date" in table else rows


def refuse_to_lose_labels(path: Path, table: pd.DataFrame) -> None:
    """Not even --overwrite replaces a file that was filled in, unless the data has those labels too."""
    try:
        filled = {name for name, label in Sheet(path).labels().items() if label}
    except SparringError:
        return
    if lost := filled - set(table["id"][table["label"].notna()].astype(str).map(path_key)):
        raise SparringError(f"{path} holds {len(lost):,} label(s) that replacing it would lose. Choose another --out.")
