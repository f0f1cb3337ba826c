"""The labelled spans of each recording."""

from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.annotations.listing import FILE_COLUMNS, Listing, choose_label_columns, flags_of
from sparring.data.annotations.matching import WINDOW_ID, Names, only
from sparring.data.annotations.sources import blaming, file_column, listings_of, unmatched_error, window_ids
from sparring.data.annotations.spans import clock_seconds, cut_from_longer, is_time, placed, read_times, span_columns
from sparring.data.column_names import name_key
from sparring.data.request import Request
from sparring.data.stored_columns import with_stored_columns
from sparring.data.values import as_text, joined
from sparring.errors import SparringError
from sparring.settings import Reading


def given_spans(request: Request, extents: pd.DataFrame, whole_ok: bool = False) -> pd.DataFrame | None:
    """`file`, `start`, `end` and `label` on each recording's own clock, if the labels are for stretches of time.

    `extents` has a row for each recording: its `file`, `start` and `end`, and its `rate` if that is known.
    With `whole_ok`, spans that only say where a clip was cut from count as labels of whole files.
    """
    listings = [listing for listing in listings_of(request) if not window_ids(listing)]
    if not listings:
        return None
    names = Names(extents, request.files)
    by_file = extents.groupby("file").agg(
        {"start": "min", "end": "max"} | ({"rate": "first"} if "rate" in extents else {})
    )
    found, whole = [], []
    for listing in listings:
        with blaming(listing.file):
            if (read := _spans_in(listing, names, by_file, request, alone=len(listings) == 1)) is None:
                continue
            spans, attrs = read
            whole.append(whole_ok and cut_from_longer(spans, by_file))
            spans = placed(spans, by_file, attrs)
            if not whole[-1]:
                _check_inside(spans, by_file, listing, request)
            found.append(spans[spans["inside"]].drop(columns="inside"))
    if not found or all(whole):
        return None
    return pd.concat(found).drop_duplicates().sort_values(["file", "start", "end"], ignore_index=True)


def labelled_lengths(request: Request) -> tuple[float | None, float | None]:
    """The seconds in a window, if labels name windows by their ids; and in a usual span, if they give spans."""
    windows, spans = [], []
    for listing in listings_of(request):
        with blaming(listing.file):
            if column := window_ids(listing):
                ids = filter(None, map(WINDOW_ID.fullmatch, listing.columns[column]))
                windows += [round(float(found[3]) - float(found[2]), 3) for found in ids]
            elif named := span_columns(listing.columns, request.reading):
                times = read_times(listing.columns, named, request.reading)
                spans += [] if times.attrs["steps"] else (times["end"] - times["start"]).tolist()
    spans = [length for length in spans if length > 0]
    return max(windows, default=None), round(float(np.median(spans)), 2) if spans else None


def _spans_in(
    listing: Listing, names: Names, extents: pd.DataFrame, request: Request, alone: bool
) -> tuple[pd.DataFrame, dict[Any, Any]] | None:
    reading, columns = with_stored_columns(request, listing.columns).reading, listing.columns
    if not (named := span_columns(columns, reading)):
        if listing.asked and not reading.span_columns:
            _refuse_nameless_spans(listing, extents)
        return None
    times = read_times(columns, named, reading)
    others = Listing(listing.file, {name: cells for name, cells in columns.items() if name not in named}, listing.asked)
    if found := file_column(others, names, request) if _has_files(others, request) else None:
        key, matches = found
        files = [only(match, cell) for cell, match in zip(columns[key], matches, strict=True)]
        if unknown := [cell for cell, file in zip(columns[key], files, strict=True) if cell and not file]:
            request.report.note(f"{listing.file.name} lists files that are not in the data", *unknown)
    elif not listing.asked:
        return None
    elif _has_files(others, request) and any(name_key(name) in FILE_COLUMNS[:-2] for name in others.columns):
        raise unmatched_error(others, extents.reset_index())
    else:
        key, files = "", _recordings_of(listing, names, times, extents, alone)
    labels = choose_label_columns(listing, {key, reading.group_column or "", *filter(None, named)}, reading)
    if not labels or not any(files):
        return None
    spans = times.join(pd.DataFrame({"file": files, "label": _span_labels(columns, labels, reading)})).dropna(
        subset=["file", "label"]
    )
    if alone and not (key or len(spans)):
        raise SparringError("none of its spans has a label")
    untimed = spans["start"].isna()  # such a row labels its whole file
    for side in ("start", "end"):
        spans.loc[untimed, side] = extents[side].reindex(spans["file"][untimed]).to_numpy()
    return (spans[["file", "start", "end", "label"]], times.attrs) if len(spans) else None


def _has_files(listing: Listing, request: Request) -> bool:
    """In a label track, a word such as `call` is no file, even beside `call.wav`."""
    return bool(request.reading.file_column) or len(listing.columns) > 1


def _recordings_of(
    listing: Listing, names: Names, times: pd.DataFrame, extents: pd.DataFrame, alone: bool
) -> list[Any]:
    """For a table without a column of files: the one it is named after, the only one, or the one running then."""
    file = only(names.after(listing.file), listing.file.name)
    if file or not alone or len(extents) == 1:
        return [file or (extents.index[0] if alone else None)] * len(times)
    middles = (times["start"] + times["end"]).to_numpy()[:, None] / 2
    running = (extents["start"].to_numpy() <= middles) & (middles <= extents["end"].to_numpy())
    if not extents["start"].all() or running.sum(axis=1).max() != 1:
        raise SparringError(
            f"it does not say which of {len(extents)} recordings it labels. Add a column file, or name it after one; "
            "--labels also takes a folder with such a table for each"
        )
    return [extents.index[row.argmax()] if row.any() else None for row in running]


def _span_labels(columns: dict[str, list[str]], labels: list[str], reading: Reading) -> list[str | None]:
    if len(labels) == 1:
        return list(map(as_text, columns[labels[0]]))
    flags = [flags_of(columns[name], reading) for name in labels]
    if any(column is None for column in flags):
        raise SparringError("a span takes one column of labels, or several of 0 and 1")
    return [joined(compress(labels, row)) for row in zip(*flags, strict=True)]


def _refuse_nameless_spans(listing: Listing, extents: pd.DataFrame) -> None:
    """Two neighbouring columns that behave like starts and ends must not label whole files unasked."""
    longest = (extents["end"] - extents["start"]).max()
    for (first, starts), (second, ends) in pairwise(listing.columns.items()):
        if starts and all(map(is_time, starts + ends)) and not all(map(str.isdigit, starts + ends)):
            times = np.array([list(map(clock_seconds, cells)) for cells in (starts, ends)])
            if (times[0] < times[1]).all() and times[0].min() >= 0 and times[1].max() <= longest:
                raise SparringError(
                    f"its columns {first} and {second} may be times. Give --span-columns {first},{second} if they "
                    "are, or --span-columns none if a row labels a whole file"
                )


def _check_inside(spans: pd.DataFrame, extents: pd.DataFrame, listing: Listing, request: Request) -> None:
    outside = spans[~spans["inside"]]
    if len(outside) > len(spans) / 2:
        file, start, end = outside.iloc[0][["file", "start", "end"]]
        raise SparringError(
            f"most of its spans lie outside their recordings: one is from {start:.12g} to {end:.12g}, but {file} runs "
            f"from {extents['start'][file]:.12g} to {extents['end'][file]:.12g} s. Give seconds, or a unit in the "
            "columns' names such as start_ms; or --span-columns none if a row labels a whole file"
        )
    if len(outside):
        request.report.note(f"{listing.file.name} has spans that lie outside their recordings", *outside["file"])
