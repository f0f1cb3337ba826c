"""Label columns as runs of rows, and from those the labels of windows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparring.data.overlaps import window_labels
from sparring.data.request import Decoded, Request
from sparring.data.sensors.logs import GROUP
from sparring.data.sensors.streams import Streams
from sparring.data.sensors.stretches import Stretch, clock_times
from sparring.data.targets import settle

_PLACE = 5
_SHORT_RUN, _MANY_VALUES = 8, 20


def roles(parsed: Streams) -> list[str]:
    return list(dict.fromkeys(role for stream in parsed.streams for role in stream.marks if role != GROUP))


def in_stretch(stretch: Stretch, roles: list[str], first_step: int, number: int) -> np.ndarray:
    """A row for each run: its stretch, its start and end in steps and in seconds, and each role's value."""
    part = next((part for part in stretch.parts if part.stream.marks.keys() & roles), None)
    if part is None:
        return np.empty((0, _PLACE + len(roles)))
    marks, rows = [part.stream.marks.get(role) for role in roles], part.rows
    edges = np.unique(np.concatenate([runs.starts for runs in marks if runs]))
    if isinstance(rows, range):
        at = np.append(0, edges[slice(*np.searchsorted(edges, (rows.start + 1, rows.stop)))] - rows.start)
    else:
        at = np.flatnonzero(np.diff(np.searchsorted(edges, rows, "right"), prepend=-1))
    first_rows = at + rows.start if isinstance(rows, range) else rows[at]
    values = np.stack([runs.at(first_rows) if runs else np.full(len(at), np.nan) for runs in marks], axis=1)
    changed = np.diff(np.nan_to_num(values, nan=-np.pi), axis=0, prepend=np.nan).any(axis=1)
    seconds = np.append(part.times(at[changed]), stretch.length / stretch.rate).clip(0, stretch.length / stretch.rate)
    steps, times = first_step + (seconds * stretch.rate).round(2), clock_times(stretch.start, seconds, stretch.setbacks)
    columns = [
        np.full(changed.sum(), number),
        steps[:-1],
        steps[1:],
        times[:-1],
        np.maximum(times[:-1], times[1:]),
        values[changed],
    ]
    return np.column_stack(columns)


def labelled(
    decoded: Decoded,
    runs: np.ndarray,
    roles: list[str],
    texts: dict[str, list[str]],
    stretches: pd.DataFrame,
    windows: tuple[np.ndarray, np.ndarray],
    request: Request,
) -> Decoded:
    """`windows` are their first and last steps. Steps count on through all stretches, so no two runs overlap."""
    columns = {}
    for role, values in zip(roles, runs[:, _PLACE:].T, strict=True):
        codes = np.nan_to_num(values, nan=-1).astype(int)
        columns[role] = np.array([*texts[role], None], object)[codes] if role in texts else values
    # A whole number that keeps changing, as a remaining life does, is a quantity.
    distinct = len(texts[roles[0]]) if roles[0] in texts else np.inf
    lengths = runs[:, 2] - runs[:, 1]
    changing = distinct > _MANY_VALUES and len(runs) > 0 and np.median(lengths) < _SHORT_RUN
    task, labels = settle(pd.DataFrame(columns), request, changing=bool(changing))
    files = stretches["file"].array.take(runs[:, 0].astype(int))
    spans = pd.DataFrame({"file": files, "start": runs[:, 3], "end": runs[:, 4]}).join(labels)
    annotated = decoded.table["file"].isin(spans["file"][spans["label"].notna()].unique()).to_numpy()
    in_steps = labels.assign(start=runs[:, 1], end=runs[:, 2])
    own = window_labels(
        windows[0], windows[1] + 1.0, in_steps, task, 1.0, request.report, request.background, annotated
    )
    found = replace(decoded.found, label_column=",".join(role.partition(":")[2] for role in roles))
    return replace(decoded, table=decoded.table.join(own), spans=spans, task=task, found=found)
