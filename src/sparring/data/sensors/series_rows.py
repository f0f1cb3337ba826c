"""Tables in which each row is a whole series, as in the UCR archive."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparring.data import signals
from sparring.data.arrays import read_arrays
from sparring.data.cache import Cache
from sparring.data.column_names import LABEL_COLUMNS, column_called, find_columns, listed, owner_columns, usual_column
from sparring.data.notes import Notes, some
from sparring.data.numbers import Numbers
from sparring.data.parallel import decode_each
from sparring.data.request import Decoded, Request
from sparring.data.sensors.clock import NO_COLUMN
from sparring.data.sensors.header import find_header
from sparring.data.tables import Columns, open_table
from sparring.data.values import Unclear, as_float32
from sparring.errors import SparringError
from sparring.settings import Reading

_FEWEST_STEPS = 16
_MOST_CLASSES = 100
_STEP = re.compile(r"(\D*?)[-+]?\d+(\.\d+)?\D{0,3}")


def holds_series(request: Request) -> bool:
    """Judged on the first file, by whether its values are alike along the rows or down the columns."""
    model, file = request.spec, request.files[0]
    stated = request.reading.each_row or (model and model.channels and "step")
    if stated or request.reading.time_column or signals.is_signal(file.path):
        return stated == "series"

    def judged() -> str:
        try:
            sample = open_table(file.path, find_header, request.reading, Notes()).sample
        except Exception:  # whatever is wrong with it is named when it is read
            return "step"
        return _each_row(sample, request) if len(sample) >= _FEWEST_STEPS else "step"

    each_row = request.cached(
        ["each row", str(request.reading.chosen()), model and model.shape], lambda _: judged()
    ).facts
    if not (each_row := each_row or request.remembered.each_row):
        raise Unclear(
            f"{file.name}: each row may be a whole series, or one time step of many channels. "
            "Give --each-row series or --each-row step."
        )
    return each_row == "series"


def _each_row(sample: Columns, request: Request) -> str:
    numbers = Numbers(sample, request.reading.decimal)
    steps = _numbered(numbers.names)
    if len(steps) < _FEWEST_STEPS or not len(sample[steps[0]]):
        return "step"
    values = np.stack([numbers.of(name, sample[name]) for name in steps[1:-1]], axis=1)  # an end may be the label
    values = np.nan_to_num(values - np.nanmedian(values))
    rows, width = values.shape
    if request.spec and request.spec.shape[0] > 1:
        return "step"
    down = _alike(values - values.mean(axis=0), axis=0) if rows > 2 else 0.0
    along = _alike(values - values.mean(axis=1, keepdims=True), axis=1)
    first = np.diff(numbers.of(numbers.names[0], sample[numbers.names[0]]))
    clocked = len(numbers.names) < len(sample) - 2 or (rows > 2 and bool((first > 0).all()) and first[0] != 1)
    if clocked or (down > 0.5 and along < 0.5) or (along < 0.3 and width < 64 and rows > width):
        return "step"
    return "series" if along > 0.5 and down < 0.4 else "step" if down > 0.9 and rows > 4 * width else ""


def _alike(centred: np.ndarray, axis: int) -> float:
    """The correlation of neighbours."""
    return float(1 - np.square(np.diff(centred, axis=axis)).mean() / max(2 * np.square(centred).mean(), 1e-300))


def _numbered(names: list[str]) -> list[str]:
    """The most columns whose names differ only in a number."""
    by_stem = defaultdict(list)
    for name in names:
        if match := _STEP.fullmatch(name):
            by_stem[match[1]].append(name)
    return max(by_stem.values(), key=len, default=[])


def read(request: Request) -> Decoded:
    jobs = [(file.name, file.path) for file in request.files]
    tables, series, found = [], [], dict[str, Any]()
    for _, name, (values, marks, own) in decode_each(jobs, lambda path: _rows(path, request), request.report):
        tables.append(marks.assign(file=name, id=f"{name}:" + (marks.index + 1).astype(str)))
        series.append(values)
        found |= own
    steps = max(values.shape[1] for values in series)
    x = np.concatenate([np.pad(v, ((0, 0), (0, steps - v.shape[1])), constant_values=np.nan) for v in series])
    plain = replace(request.reading, label_column=None, group_column=None, axes="nct")
    decoded = read_arrays(x[:, None], replace(request, reading=plain, cache=Cache()))
    table = pd.concat(tables, ignore_index=True)
    return replace(decoded, table=table, found=Reading(each_row="series", **found))


def _rows(path: Path, request: Request) -> tuple[np.ndarray, pd.DataFrame, dict[str, Any]]:
    reading, remembered = request.reading, request.remembered
    columns = open_table(path, find_header, reading, request.report).whole()
    numbers = Numbers(columns, reading.decimal)
    values = {name: numbers.of(name, columns[name]) for name in numbers.names}
    steps = _numbered(numbers.names)
    steps = steps if 2 * len(steps) > len(values) else list(values)
    if reading.label_column and not reading.labels:
        labels = find_columns(columns, reading.label_column)
    else:
        ends = [name for name in (*list(columns)[:1], *list(columns)[-1:]) if _holds_classes(name, values, steps)]
        usual = usual_column(columns, LABEL_COLUMNS) or next(iter(ends), None)
        labels = [usual] if usual else []
    asked, group = reading.group_column or remembered.group_column, None
    if reading.group_column != NO_COLUMN:
        group = column_called(columns, asked) if asked else next(iter(owner_columns(columns)), None)
    left_out = {
        *labels,
        group,
        *(column_called(columns, name) for name in listed(columns, reading.ignore_columns or ())),
    }
    steps = [name for name in steps if name not in left_out and not np.isnan(values[name]).all()]
    if len(steps) < 2:
        raise SparringError(f"a row of it is no series; it has {some(columns, 8)}")
    x = as_float32(np.stack([values[name] for name in steps], axis=1))
    roles = {f"label:{name}": name for name in labels} | ({"group": group} if group else {})
    marks = pd.DataFrame({role: columns[name].to_pandas() for role, name in roles.items()}, pd.RangeIndex(len(x)))
    filled = ~np.isnan(x).all(axis=1)
    return x[filled], marks[filled], {"label_column": ",".join(labels) or None, "group_column": group}


def _holds_classes(name: str, values: dict[str, np.ndarray], steps: list[str]) -> bool:
    """Text, or a few whole numbers beside steps that are not whole."""
    if name not in values:
        return name.isdigit()
    own, others = values[name], np.stack([values[step] for step in steps[1:-1]] or [values[name]])
    whole = bool((own == own.round()).all()) and bool((np.nan_to_num(others) % 1).any())
    return whole and 1 < len(np.unique(own)) <= min(_MOST_CLASSES, len(own) / 2 + 1)
