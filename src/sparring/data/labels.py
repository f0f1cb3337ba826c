"""Giving each item its label and its group."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.report import Report, some
from sparring.data.request import Request
from sparring.errors import SparringError

NO_LABEL = {"", "nan", "n/a", "#n/a", "<na>"}
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
WHOLE_DECIMAL = re.compile(r"(0|-?[1-9][0-9]*)[.,]0")
SPLIT_FOLDERS = {
    "train",
    "training",
    "test",
    "testing",
    "val",
    "valid",
    "validation",
    "dev",
    "labelled",
    "labeled",
}
UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}


def label_and_group(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The reader's table in its final form."""
    reading = request.reading
    whole = table.get("recording", table["id"])
    found = {role: table[role] for role in ("label", "group") if role in table}
    if reading.labels:
        from sparring.data.label_file import read_label_file

        found |= read_label_file(table, request)
    elif "label" not in found:
        _refuse_unused("--label-column", reading.label_column)
        found["label"] = _folder_labels(table.get("recording", table["file"]))
    if reading.group_pattern is not None:
        found["group"] = _pattern_groups(table["file"], reading.group_pattern)
    elif "group" not in found:
        _refuse_unused("--group-column", reading.group_column)
    group = as_categories(found["group"]) if "group" in found else whole
    if group.isna().any():
        request.report.note("Samples without a group are grouped by file or row")
        group = group.astype("string").fillna("ungrouped " + whole)
    label = as_categories(found["label"])
    _note_near_twins(label, request.report)
    return table.filter(["id", "file", "start", "end"]).assign(label=label, group=group)


def as_text(value: Any) -> str | None:
    """One spelling for a class or a group, however a file stores it."""
    text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text).strip()
    if whole := WHOLE_DECIMAL.fullmatch(text):  # a column with empty cells is often saved as floats
        return whole[1]
    return None if value is None or text.casefold() in NO_LABEL else text


def as_categories(values: pd.Series) -> pd.Series:
    """Integers if every value is written as one, and text otherwise, so that "01" is never 1."""
    codes, distinct = pd.factorize(values)
    texts = [as_text(value) for value in distinct]
    if any(texts) and all(text is None or PLAIN_INTEGER.fullmatch(text) for text in texts):
        names: Any = pd.array([None if text is None else int(text) for text in texts], dtype="Int64")
    else:
        names = pd.array(texts, dtype="string")
    return pd.Series(names.take(codes, allow_fill=True))


def _refuse_unused(option: str, column: str | None) -> None:
    if column is not None:
        raise SparringError(f"{option} {column}: this data has no columns. Give the table with --labels FILE.csv.")


def _folder_labels(names: pd.Series) -> pd.Series:
    """The highest folder at which paths differ, train/test folders aside."""
    codes, paths = pd.factorize(names)
    folders = _without_split_folders([path.split("/")[:-1] for path in paths])
    labels: list[str | None] = [None] * len(paths)
    for depth in range(max(map(len, folders), default=0)):
        level = [parts[depth] if len(parts) > depth else None for parts in folders]
        if len(set(level) - {None}) > 1:
            labels = [None if name and name.lower() in UNLABELLED_FOLDERS else name for name in level]
            break
    return pd.Series(np.array([*labels, None], dtype=object)[codes])


def _without_split_folders(folders: list[list[str]]) -> list[list[str]]:
    """`train` is a split beside `test`, or above the classes; beside `bus` and `car` it is a class."""
    depth = 0
    while deepest := {parts[depth]: len(parts) for parts in sorted(folders, key=len) if len(parts) > depth}:
        splits = {name for name in deepest if name.lower() in SPLIT_FOLDERS}
        others = [levels for name, levels in deepest.items() if name.lower() not in SPLIT_FOLDERS | UNLABELLED_FOLDERS]
        if splits and (len(splits) > len(others) or max(deepest[name] for name in splits) > max(others)):
            folders = [[part for i, part in enumerate(parts) if i != depth or part not in splits] for parts in folders]
        else:
            depth += 1
    return folders


def _pattern_groups(files: pd.Series, pattern: str) -> pd.Series:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SparringError(f"--group-pattern {pattern} is not a regular expression: {error}.") from error
    if files.isna().any():
        raise SparringError("--group-pattern needs file names. For arrays, give `groups` beside `x`.")
    matches = {name: compiled.search(name.rpartition("/")[2]) or compiled.search(name) for name in files.unique()}
    groups = {name: match and match[min(compiled.groups, 1)] for name, match in matches.items()}
    if unmatched := [name for name, group in groups.items() if not group]:
        raise SparringError(f"--group-pattern {pattern} finds no group in {some(unmatched)}.")
    return files.map(groups)


def _note_near_twins(labels: pd.Series, report: Report) -> None:
    first_spelling: dict[str, str] = {}
    for label in map(str, labels.dropna().unique()):
        first = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            report.note("Labels that are spelled nearly alike count as different classes", f"{first} / {label}")
