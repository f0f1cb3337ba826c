"""Giving each item its label and its group."""

from dataclasses import replace

import pandas as pd

from sparring.data.annotations import outside_labels
from sparring.data.folders import pattern_values
from sparring.data.notes import some
from sparring.data.overlaps import joined_spans, window_labels
from sparring.data.request import Decoded, Request
from sparring.data.targets import Settled, as_categories, settle
from sparring.errors import SparringError

_OVERLAP_OF_TAGS = 0.02


def label_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name in table if str(name).partition(":")[0] == "label"]


def label_and_group(decoded: Decoded, request: Request) -> Decoded:
    """With the table in its final form, and the task that its labels are for."""
    table, spans, task = decoded.table.reset_index(drop=True), decoded.spans, decoded.task
    spanned = spans is not None and not label_columns(table)
    outside = pd.DataFrame(outside_labels(table, request, spanned), table.index)
    if label_columns(outside) or not (spanned or task):
        columns = outside[label_columns(outside)] if label_columns(outside) else table[label_columns(table)]
        columns = columns if len(columns.columns) else pd.DataFrame({"label": None}, table.index)
        task, labels = settle(columns, request, names=not label_columns(table) and _are_in_paths(columns, table))
        spans = None
    elif spans is not None and spanned:
        task, labels, spans = _from_spans(table, spans.reset_index(drop=True), request)
    else:
        labels = table[label_columns(table)]
    given = table.assign(**outside.drop(columns=label_columns(outside)))
    found = decoded.found
    if found.group_column and not request.reading.group_column and not _can_split(given["group"], labels["label"]):
        given, found = given.drop(columns="group"), replace(found, group_column=None)
    group = _groups(given, request)
    others = given.drop(columns=[*label_columns(given), "group"], errors="ignore")
    first = [name for name in ("id", "file", "start", "end") if name in others]
    table = others[first].assign(label=labels["label"], group=group).join(others.drop(columns=first))
    return replace(decoded, table=table.join(labels.drop(columns="label")), spans=spans, task=task, found=found)


def _are_in_paths(columns: pd.DataFrame, table: pd.DataFrame) -> bool:
    known = columns.iloc[:, 0].dropna().head(50)
    return all(f"/{label}/" in f"/{file}" for label, file in zip(known, table["file"][known.index], strict=True))


def _from_spans(
    table: pd.DataFrame, spans: pd.DataFrame, request: Request
) -> tuple[Settled | None, pd.DataFrame, pd.DataFrame]:
    task, labels = settle(spans[label_columns(spans)], request)
    spans = spans[["file", "start", "end"]].join(labels)
    if task == "classes" and request.task == "auto" and _overlap(spans.dropna()):
        task, spans = "tags", spans.astype({"label": "string"})
    # The files are laid end to end on one axis.
    files = table.groupby("file").agg(start=("start", "min"), end=("end", "max"))
    shift = (files["end"] - files["start"] + 1).cumsum() - files["end"]
    own = spans[spans["file"].isin(files.index)]
    if task == "tags":
        own = pd.concat([own, files.loc[own["file"].unique()].reset_index().assign(label="")], ignore_index=True)
    low, high, moved = (column[own["file"]].to_numpy() for column in (files["start"], files["end"], shift))
    placed = own.drop(columns="file").assign(
        start=own["start"].clip(low, high) + moved, end=own["end"].clip(low, high) + moved
    )
    placed = placed[(own["end"] >= low) & (own["start"] <= high)]
    starts, ends = (table[side].to_numpy(float) + shift[table["file"]].to_numpy() for side in ("start", "end"))
    annotated = table["file"].isin(spans["file"][spans["label"].notna()]).to_numpy()
    return task, window_labels(starts, ends, placed, task, 1e-4, request.report, request.background, annotated), spans


def _overlap(spans: pd.DataFrame) -> bool:
    """Whether different labels hold at once, beyond the slips of a hand that marks boundaries."""
    apart, together = (joined_spans(spans, keys) for keys in (["file", "label"], ["file"]))
    each, either = ((part["end"] - part["start"]).sum() for part in (apart, together))
    return bool(each > (1 + _OVERLAP_OF_TAGS) * either)


def _groups(table: pd.DataFrame, request: Request) -> pd.Series:
    reading, whole = request.reading, table.get("recording", table["id"])
    if reading.group_pattern is not None:
        groups = pattern_values(table["file"], reading.group_pattern, "--group-pattern")
        if len(unmatched := table["file"][groups.isna()].unique()):
            raise SparringError(f"--group-pattern {reading.group_pattern} finds no group in {some(unmatched)}.")
        return as_categories(groups)
    if reading.group_column == "none":
        return whole
    pattern = reading.group_column is None and table["file"].notna().all() and request.remembered.group_pattern
    if pattern and (groups := pattern_values(table["file"], pattern, "--group-pattern")).notna().all():
        return as_categories(groups)
    if "group" not in table:
        if reading.group_column is not None:
            raise SparringError(
                f"--group-column {reading.group_column}: this data has no such column. Give its table with --labels."
            )
        return whole
    groups = as_categories(table["group"])
    if groups.isna().any():
        request.report.note("Samples without a group are grouped by file or row")
        return groups.astype("string").fillna("ungrouped " + whole)
    return groups


def _can_split(groups: pd.Series, labels: pd.Series) -> bool:
    """Not by one group, nor by groups that are the classes themselves."""
    pairs = pd.DataFrame({"group": groups, "label": labels}).dropna().drop_duplicates()
    are_classes = 0 < len(pairs) == pairs["group"].nunique() == pairs["label"].nunique()
    return bool(groups.nunique() > 1 and not are_classes)
