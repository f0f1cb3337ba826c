"""Telling measurements from counters, flags, codes and ids, by how their values behave."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparring.data.column_names import is_called, owner_columns, words
from sparring.data.notes import some
from sparring.data.sensors.names import sensor_in
from sparring.data.tables import Columns
from sparring.data.values import Unclear, as_text
from sparring.errors import SparringError

_TARGET = "labels?|class|target|annotation|category"
_CODE_WORDS = {"label", "class", "activity", "act", "gesture", "target", "id", "session", "trial", "recording", "exp"}
_CODE_WORDS |= {"anomaly", "changepoint", "fault", "failure", "attack", "alarm", "outlier", "flag", "marker", "event"}
_RUN = "session|trial|recording|run|exp|experiment|series|sequence|measurement|id"
_MOST_CODES = 64
_SELDOM = 0.05


@dataclass
class Behaviour:
    """What the values of one column of one file do. Only whole numbers are followed closely."""

    rows: int = 0
    known: int = 0
    whole: bool = True
    changes: int = 0
    ups: int = 0
    """Changes by one."""
    downs: int = 0
    values: list[float] = field(default_factory=list)
    """The lowest distinct values."""

    def watch(self, values: np.ndarray) -> None:
        self.rows += len(values)
        missing = np.isnan(values)
        known = values[~missing] if missing.any() else values
        self.known += len(known)
        self.whole = self.whole and bool((known == known.round()).all())
        if self.whole:
            steps = np.diff(known)
            self.changes += int(np.count_nonzero(steps))
            self.ups += int(np.count_nonzero(steps == 1))
            self.downs += int(np.count_nonzero(steps == -1))
            if len(self.values) <= _MOST_CODES:
                self.values = np.union1d(self.values, known)[: _MOST_CODES + 1].tolist()

    def counts(self) -> bool:
        """Whether it numbers rows or packets, or counts down the rows that are left."""
        if not self.whole or self.changes < 5:
            return False
        each_row = max(self.ups, self.downs) > 0.9 * self.changes and self.changes > self.known / 4
        return each_row or (self.ups > 0.95 * self.changes and self.values[0] in (0, 1))


def why_no_channel(name: str, files: Sequence[Behaviour]) -> str | None:
    """What a column holds if not a measurement, given its behaviour in each file."""
    files = [each for each in files if each.known]
    if is_called(name, _TARGET):
        return "labels"
    if not files or not all(each.whole for each in files):
        return None
    if 2 * sum(each.counts() for each in files) > sum(each.changes > 0 for each in files):
        return "a counter"
    changes, values = sum(each.changes for each in files), sorted({value for each in files for value in each.values})
    if changes > _SELDOM * sum(each.rows for each in files):
        return "an id" if name.startswith("unnamed ") or words(name)[-1:] == ["id"] else None
    if _CODE_WORDS.intersection(words(name)) or owner_columns([name]):
        return "codes"
    if len(values) == 1:  # a dead sensor reads zero, or has a name
        return "an id" if name.isdigit() and values[0] else None
    if not changes:
        return "an id"
    if values[0] in (-1, 0, 1) and values[-1] <= 2 * len(values) <= 2 * _MOST_CODES:
        return "a flag" if len(values) == 2 else "codes"
    return None


def coded(cells: pa.ChunkedArray) -> tuple[np.ndarray, list[str | None]]:
    """Each row's position among the distinct cells, and their texts."""
    if pa.types.is_list(cells.type):
        cells = pc.binary_join(cells.cast(pa.list_(pa.string())), ";")
    cells = cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells
    found = cells.dictionary_encode().combine_chunks()
    texts = [as_text(value) for value in found.dictionary.to_pylist()] + [None] * bool(found.null_count)
    return found.indices.fill_null(len(texts) - 1).to_numpy(), texts


def find_owner(sample: Columns, counters: list[np.ndarray]) -> str | None:
    """The column that says whose rows these are: named so, or changing just where a clock or a counter restarts."""
    for name in owner_columns(sample):
        texts = coded(sample[name])[1]
        if any(texts) and len(texts) <= max(len(sample[name]) / 8, 1) and not any(map(_is_fraction, texts)):
            return name
    restarts = [np.flatnonzero(np.diff(values) < 0) for values in counters]
    restarts = [rows for rows in restarts if 0 < len(rows) < len(counters[0]) / 8]
    for name, cells in sample.items():
        is_run = is_called(name, _RUN)
        if is_run or (
            restarts and not _CODE_WORDS.intersection(words(name)[:1]) and not pa.types.is_nested(cells.type)
        ):
            codes, texts = coded(cells)
            changes = np.flatnonzero(np.diff(codes))
            in_turn = is_run and 1 < len(texts) <= len(codes) / 8 and not any(map(_is_fraction, texts))
            if in_turn or (len(changes) == len(texts) - 1 and any(np.array_equal(changes, rows) for rows in restarts)):
                return name
    return None


def _is_fraction(text: str | None) -> bool:
    return "." in (text or "") and (text or "").lstrip("-").replace(".", "", 1).isdigit()


def refuse_interleaved(name: str, cells: pa.ChunkedArray, seconds: np.ndarray | None, grouped: bool) -> None:
    """A table with a row for each sensor or device in turn would read as one wildly jumping signal."""
    if pa.types.is_nested(cells.type):
        return
    codes, texts = coded(cells)
    if not 1 < len(texts) <= min(len(codes) / 4, 100) or is_called(name, _TARGET):
        return
    turns = np.mean(np.diff(codes) != 0)
    sensors = {sensor_in(text)[0] for text in texts if text} - {""}
    if len(sensors) > 1 and (turns > 0.1 or "sensor" in words(name)):
        raise SparringError(
            f"column {name} shows that its rows come from different sensors ({some(sorted(sensors))}); "
            "give each sensor its own columns or its own file"
        )
    in_turn = np.mean(codes[len(texts) :] == codes[: -len(texts)]) > 0.9
    same_times = seconds is not None and np.mean(np.diff(seconds) == 0) > 0.4 and np.all(np.diff(seconds[codes == 0]))
    named = in_turn and all(text and not text.lstrip("-").isdigit() for text in texts)
    if turns > 0.25 and not grouped and (same_times or named or is_called(name, "sensor|channel|node|tag")):
        raise Unclear(
            f"its rows alternate between values of {name}. Give --group-column {name} to read each as a recording of "
            f"its own, or --ignore-columns {name} to read the rows as one signal. Different sensors need a column each"
        )
