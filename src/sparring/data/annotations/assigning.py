"""Giving items the labels, groups and splits that tables beside the data, or its paths, hold."""

from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from sparring.data.annotations.listing import Listing, choose_label_columns, flags_of
from sparring.data.annotations.matching import WINDOW_ID, Names, only, path_key
from sparring.data.annotations.sources import blaming, file_column, listings_of, unmatched_error, window_ids
from sparring.data.annotations.spans import span_columns
from sparring.data.column_names import find_column, name_key, owner_columns
from sparring.data.folders import pattern_values, read_paths
from sparring.data.request import Request
from sparring.data.stored_columns import with_stored_columns
from sparring.data.values import as_text
from sparring.errors import SparringError
from sparring.settings import Reading


def outside_labels(table: pd.DataFrame, request: Request, spanned: bool = False) -> dict[str, pd.Series]:
    """Any of `label` or `label:NAME`, `group` and `split` for each item. If it is `spanned`, the spans label it."""
    reading = request.reading
    found: dict[str, pd.Series] = {}
    own = any(str(name).partition(":")[0] == "label" for name in table)
    listings = listings_of(request) if reading.labels or not own else []
    names = Names(table, request.files) if listings else None
    for listing in listings:
        assert names
        own_request = with_stored_columns(request, listing.columns)
        with blaming(listing.file):
            for role, values in _assigned(listing, table, names, own_request, spanned).items():
                found[role] = found[role].where(values.isna(), values) if role in found else values
    if reading.label_pattern is not None:
        found["label"] = pattern_values(table["file"], reading.label_pattern, "--label-pattern")
        if len(unmatched := table["file"][found["label"].isna()].unique()):
            request.report.note("--label-pattern leaves these without a label", *unmatched)
    paths = read_paths(table.get("recording", table["file"]))
    if not (own or spanned or any(role.startswith("label") for role in found)):
        if reading.label_column is not None:
            raise SparringError(
                f"--label-column {reading.label_column}: this data has no such column. Give its table with --labels."
            )
        found["label"] = _from_paths(table["file"], paths["label"], request)
        if found["label"].isna().all() and (unused := [file.name for file in request.side]):
            request.report.note("Tables beside the data are not read (--labels FILE reads one as labels)", *unused)
    if "group" not in table and not reading.group_column and paths["fold"].nunique() > 1:
        found["group"] = paths["fold"]
    if "split" not in table and paths["split"].notna().any():
        found["split"] = paths["split"]
    return found


def _from_paths(files: pd.Series, folders: pd.Series, request: Request) -> pd.Series:
    """By the model's own pattern if it fits every file, or else the folders, which may be no quantities."""
    if pattern := request.remembered.label_pattern:
        with suppress(SparringError):
            matched = pattern_values(files, pattern, "--label-pattern")
            if matched.notna().all() and (matched.nunique() > 1 or folders.isna().all()):
                return matched
    if request.task == "number" and pd.to_numeric(folders.dropna(), errors="coerce").isna().any():
        return pd.Series([None] * len(files), dtype=object)
    return folders


def _assigned(
    listing: Listing, table: pd.DataFrame, names: Names, request: Request, spanned: bool
) -> dict[str, pd.Series]:
    reading, columns = request.reading, listing.columns
    wants_group = reading.group_column not in (None, "none") and "group" not in table
    owners = [] if reading.group_column or reading.group_pattern or "group" in table else owner_columns(columns)
    if spanned and not (wants_group or owners):
        return {}
    if not (found := _rows(listing, table, names, request)):
        if not listing.asked or (spanned and not wants_group):
            return {}
        if any(map(any, columns.values())):
            raise unmatched_error(listing, table)
        return {"label": pd.Series([None] * len(table), dtype=object)}
    key, rows = found
    wanted = {"group": find_column(columns, reading.group_column or "")} if wants_group else {}
    taken = {key, *wanted.values(), *filter(None, span_columns(columns, reading) or ())}
    # A row of totals or units names no file, and says nothing of what a column holds.
    matched = {name: list(compress(cells, rows)) for name, cells in columns.items()}
    labels = choose_label_columns(replace(listing, columns=matched), taken, reading)
    if owner := next((name for name in owners if _groups_items(name, key, labels, columns)), None):
        request.report.note(f"A split keeps each {owner} whole (--group-column none turns that off)")
        wanted["group"] = owner
    if len(labels) > 1 and all(flags_of(matched[name], reading) is not None for name in labels):
        columns = columns | {name: _plain_flags(columns[name], rows, reading) for name in labels}
    if not spanned:
        wanted |= {"label": labels[0]} if len(labels) == 1 else {f"label:{name}": name for name in labels}
        if labels and not listing.asked:
            request.report.note("Labels are read from", listing.file.name)
    if unknown := [cell for cell, items in zip(columns[key], rows, strict=True) if cell and not len(items)]:
        request.report.note(f"{listing.file.name} lists files that are not in the data", *unknown)
    return {role: _values(columns[key], rows, columns[name], len(table)) for role, name in wanted.items()}


def _plain_flags(cells: list[str], rows: list[list[int]], reading: Reading) -> list[str]:
    flags = flags_of([cell if items else "0" for cell, items in zip(cells, rows, strict=True)], reading)
    return cells if flags is None else [cell and str(int(flag)) for cell, flag in zip(cells, flags, strict=True)]


def _groups_items(owner: str, key: str, labels: list[str], columns: dict[str, list[str]]) -> bool:
    """Whether a column of people or machines has one value an item, shared by several, and is not the class."""

    def count(*names: str) -> int:
        return len(set(zip(*(columns[name] for name in names), strict=True)))

    is_class = bool(labels) and count(owner) == count(*labels) == count(owner, *labels)
    return 1 < count(owner) < count(key) == count(key, owner) and not is_class


def _rows(listing: Listing, table: pd.DataFrame, names: Names, request: Request) -> tuple[str, list[list[int]]] | None:
    """The column that names items, and the table's rows for each of its cells."""
    by_id = {path_key(name): [row] for row, name in enumerate(table["id"])}
    by_file = {name: np.asarray(rows).tolist() for name, rows in table.groupby("file").indices.items()}
    if "start" in table and (column := window_ids(listing)):
        rows = _window_rows(listing.columns[column], by_id, by_file, table, names)
        return (column, rows) if any(rows) else None
    # Our own ids are finer than file names.
    by_name = {
        name: [by_id.get(path_key(cell), []) for cell in cells]
        for name, cells in listing.columns.items()
        if name_key(name) == "id"
    }
    if not request.reading.file_column and (own := next((name for name, rows in by_name.items() if any(rows)), None)):
        return own, by_name[own]
    if found := file_column(listing, names, request):
        cells = listing.columns[found[0]]
        return found[0], [by_file.get(only(match, cell), []) for cell, match in zip(cells, found[1], strict=True)]
    first = request.reading.file_column and find_column(listing.columns, request.reading.file_column)
    for name in [first] if first else list(listing.columns)[:1]:  # the rows of an array or a text have no file
        if any(rows := [by_id.get(path_key(cell), []) for cell in listing.columns[name]]):
            return name, rows
    return None


def _window_rows(
    cells: list[str], by_id: dict[str, list[int]], by_file: dict, table: pd.DataFrame, names: Names
) -> list[list[int]]:
    """An id from another grid, or another folder, means the windows that lie within it, or else the nearest."""
    ids = [WINDOW_ID.fullmatch(cell) for cell in cells]
    matches = names.match([found[1] if found else cell for found, cell in zip(ids, cells, strict=True)])
    starts, ends = table["start"].to_numpy(float), table["end"].to_numpy(float)
    rows = []
    for cell, found, match in zip(cells, ids, matches, strict=True):
        if exact := by_id.get(path_key(cell)):
            rows.append(exact)
            continue
        own = np.array(by_file.get(only(match, cell), []), int)
        if found and len(own):
            start, end = float(found[2]), float(found[3])
            shared = np.minimum(ends[own], end) - np.maximum(starts[own], start)
            within = own[shared >= ends[own] - starts[own] - 2e-3]
            own = within if len(within) else own[[shared.argmax()]] if shared.max() > (end - start) / 2 else own[:0]
        rows.append(own.tolist())
    return rows


def _values(keys: list[str], rows: list[list[int]], cells: list[str], count: int) -> pd.Series:
    values: list[str | None] = [None] * count
    for key, items, cell in zip(keys, rows, cells, strict=True):
        if (value := as_text(cell)) is None:
            continue
        for row in items:
            if values[row] not in (None, value):
                raise SparringError(
                    f"{key} is listed as both {values[row]} and {value}. For several tags write {values[row]};{value} "
                    "in one row; for stretches of time, name their columns with --span-columns START,END"
                )
            values[row] = value
    return pd.Series(values, dtype=object)
