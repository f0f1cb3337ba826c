"""Giving each item its label and its group."""

import re
import unicodedata
from typing import Any

import pandas as pd

from sparring.data.annotations import outside_labels
from sparring.data.folders import pattern_values
from sparring.data.report import Report, some
from sparring.data.request import Request
from sparring.data.values import as_text
from sparring.errors import SparringError

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def label_and_group(table: pd.DataFrame, request: Request, spanned: bool = False) -> pd.DataFrame:
    """The reader's table in its final form."""
    reading = request.reading
    whole = table.get("recording", table["id"])
    found = {role: table[role] for role in ("label", "group", "split") if role in table}
    found |= outside_labels(table, request, spanned)
    found.setdefault("label", pd.Series([None] * len(table), dtype=object))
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
    return table.filter(["id", "file", "start", "end"]).assign(label=label, group=group, split=found.get("split"))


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


def _pattern_groups(files: pd.Series, pattern: str) -> pd.Series:
    groups = pattern_values(files, pattern, "--group-pattern")
    if groups.isna().any():
        raise SparringError(f"--group-pattern {pattern} finds no group in {some(files[groups.isna()].unique())}.")
    return groups


def _note_near_twins(labels: pd.Series, report: Report) -> None:
    first_spelling: dict[str, str] = {}
    for label in map(str, labels.dropna().unique()):
        first = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            report.note("Labels that are spelled nearly alike count as different classes", f"{first} / {label}")
