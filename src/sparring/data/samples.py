"""A data set as windows, with a table that says where each came from."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.cache import digest_of
from sparring.data.draws import seeded_rows
from sparring.data.report import Report
from sparring.data.request import Decoded
from sparring.settings import Reading


class Samples:
    """Made by `load`. An item is one output row; only an audio clip can have several windows."""

    def __init__(self, decoded: Decoded, report: Report, source: Any, reading: Reading) -> None:
        self.spec = decoded.spec
        self.source = source
        self.reading = reading
        self.skipped = report.skipped
        self.class_order = decoded.class_order
        self.lengths, self.texts = decoded.lengths, decoded.texts
        self.notes = report.notes()
        self.fingerprint = digest_of(decoded.content, decoded.spec.layout())
        windows = decoded.windows
        items = np.arange(len(decoded.table)) if windows is None else windows["item"].to_numpy()
        self.items: np.ndarray = items.astype(np.int64)
        self._decoded = decoded

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"Samples({len(self)} {self.spec.kind} windows of shape {self.spec.shape})"

    def batch(self, rows: np.ndarray | slice) -> np.ndarray:
        """A fresh, finite float32 array of these windows, not standardised."""
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        if not len(rows):
            return np.empty((0, *self.spec.shape), np.float32)
        values = np.ascontiguousarray(self._decoded.fetch(rows))
        if not self._decoded.complete:
            mean = np.array(self.spec.mean, np.float32).reshape(-1, *[1] * (values.ndim - 2))
            np.copyto(values, mean, where=~np.isfinite(values))
        return values

    def table(self, per_window: bool = False) -> pd.DataFrame:
        """One row an item, or a window: `id`, `file`, `start` and `end` if timed, `label`, `group`."""
        table, windows = self._decoded.table, self._decoded.windows
        if not per_window or windows is None:
            return table.copy()
        table = table.iloc[self.items].reset_index(drop=True).assign(start=windows["start"], end=windows["end"])
        return table.assign(id=span_ids(table))

    def at_most(self, count: int, among: np.ndarray | None = None, windows: int | None = None) -> "Samples":
        """A seeded draw of up to `count` items, or of those `among`, each with up to `windows` of its windows."""
        decoded = self._decoded
        items = np.arange(len(decoded.table)) if among is None else among
        items = np.sort(items[seeded_rows(len(items), count)])
        rows = np.flatnonzero(np.isin(self.items, items))
        if windows:
            rows = rows[rows - np.searchsorted(self.items, self.items[rows]) < windows]
        spans = None if decoded.windows is None else decoded.windows.iloc[rows].reset_index(drop=True)
        part = replace(
            decoded,
            fetch=lambda wanted: decoded.fetch(rows[wanted]),
            table=decoded.table.iloc[items].reset_index(drop=True),
            lengths=None if decoded.lengths is None else decoded.lengths[items],
            texts=decoded.texts and [decoded.texts[item] for item in items],
            windows=None if spans is None else spans.assign(item=np.searchsorted(items, self.items[rows])),
        )
        return Samples(part, Report(), self.source, self.reading)

    def summary(self) -> dict[str, Any]:
        table = self._decoded.table
        counts = table["label"].value_counts().sort_index()
        return {
            "kind": self.spec.kind,
            "files": self._decoded.file_count or int(table["file"].nunique()),
            "items": len(table),
            "windows": len(self),
            "shape": [] if self.texts else list(self.spec.shape),
            "rate": self.spec.rate,
            "channels": list(self.spec.channels),
            "labels": {str(label): int(count) for label, count in counts.items()},
            "unlabelled": int(table["label"].isna().sum()),
            "groups": int(table["group"].nunique()),
            "skipped": [{"file": file, "reason": reason} for file, reason in self.skipped],
            "notes": list(self.notes),
        }


def span_ids(table: pd.DataFrame) -> pd.Series:
    """`file@start-end`, numbered where a span occurs again, as after a clock restarts."""
    spans = zip(table["file"], table["start"], table["end"], strict=True)
    ids = pd.Series([f"{file}@{start:.3f}-{end:.3f}" for file, start, end in spans])
    repeat = ids.groupby(ids).cumcount()
    return ids.where(repeat == 0, ids + "#" + (repeat + 1).astype(str))
