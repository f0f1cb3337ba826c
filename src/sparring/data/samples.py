"""A data set as windows, with a table that says where each came from."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.cache import digest_of
from sparring.data.draws import seeded_rows
from sparring.data.ids import span_ids
from sparring.data.labels import label_columns
from sparring.data.moments import measured
from sparring.data.notes import Notes
from sparring.data.overlaps import joined_spans, single_tags
from sparring.data.request import Decoded
from sparring.data.spec import InputSpec
from sparring.data.targets import TAG_MARK
from sparring.settings import Reading

log = logging.getLogger("sparring")


class Samples:
    """Made by `load`. An item is one output row; only an audio clip can have several windows."""

    def __init__(self, decoded: Decoded, report: Notes, source: Any, reading: Reading) -> None:
        self.spec = decoded.spec
        self.source = source
        self.reading = reading
        self.task = decoded.task
        """What the labels are: "classes", "tags" or "number". None without any."""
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

    def window_rows(self, items: np.ndarray | None) -> np.ndarray:
        """The rows of these items' windows, or of all."""
        return np.arange(len(self)) if items is None else np.flatnonzero(np.isin(self.items, items))

    def steps(self, rows: np.ndarray) -> np.ndarray:
        """Series: like `batch`, but before any spectrogram, and with NaN for what is missing."""
        return (self._decoded.raw or self._decoded.fetch)(np.asarray(rows))

    def original(self, row: int) -> Any:
        """A window as its file holds it: a Pillow image, or a waveform and its rate. None for other data."""
        return self._decoded.original(row) if self._decoded.original else None

    def table(self, per_window: bool = False) -> pd.DataFrame:
        """One row an item, or a window: `id`, `file`, `start` and `end` if timed, `label` and `group`.

        Some data adds `split`, a text's `source_id`, or `start_date` and `end_date`.
        """
        table, windows = self._decoded.table, self._decoded.windows
        table = table.drop(
            columns=[name for name in (*label_columns(table), "recording") if name != "label"], errors="ignore"
        )
        if not per_window or windows is None:
            return self.with_dates(table)
        table = table.iloc[self.items].reset_index(drop=True).assign(start=windows["start"], end=windows["end"])
        return table.assign(id=span_ids(table))

    def with_dates(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For a dated log, a copy with its `start` and `end` also as `start_date` and `end_date`."""
        if (zone := self._decoded.zone) is None:
            return frame
        millis = {
            side: (frame[side].to_numpy(float) * 1000).round().astype("datetime64[ms]") for side in ("start", "end")
        }
        return frame.assign(**{f"{side}_date": pd.DatetimeIndex(own, tz=zone or None) for side, own in millis.items()})

    def quantities(self) -> pd.DataFrame:
        """For the task "number": a column of floats for each quantity, and a row an item."""
        table = self._decoded.table
        names = label_columns(table)
        return table[names[1:] or names].rename(columns=lambda name: name.partition(":")[2] or name)

    def spans(self) -> pd.DataFrame:
        """The labelled stretches of time, as `file`, `start`, `end` and `label`; a row for each tag. May be empty."""
        columns, spans = ["file", "start", "end", "label"], self._decoded.spans
        if spans is None:
            return pd.DataFrame(columns=columns).astype({"start": float, "end": float})
        spans = spans[spans["label"].notna() & spans["file"].isin(self._decoded.table["file"].unique())][columns]
        if self.task == "tags":
            spans = single_tags(spans)
            spans = joined_spans(spans[spans["label"] != ""], ["file", "label"])
        return spans.sort_values(["file", "start"], kind="stable", ignore_index=True)[columns]

    def measured_spec(self) -> InputSpec:
        """The spec with these samples' own means and deviations."""
        return measured(self._decoded)

    def tokenised(self, spec: InputSpec) -> Samples:
        """The same texts, in the tokens of `spec`."""
        from sparring.data.text.tokens import tokens_of

        tokens = tokens_of(self.texts, self._decoded.table["id"], spec, report := Notes())
        decoded = replace(self._decoded, spec=spec, fetch=tokens.padded, lengths=tokens.lengths)
        for note in report.notes():
            log.warning("%s", note)
        return Samples(decoded, report, self.source, self.reading)

    def for_fitting(self) -> Samples:
        """Without the items that lie in a validation or test folder beside others."""
        table = self._decoded.table
        held_out = table["split"].isin(["val", "test"]).to_numpy() if "split" in table else np.zeros(len(table), bool)
        if held_out.all() or not held_out.any():
            return self
        log.warning("Left out the %d samples in validation and test folders.", held_out.sum())
        return self.at_most(len(table), np.flatnonzero(~held_out))

    def at_most(self, count: int, among: np.ndarray | None = None, windows: int | None = None) -> Samples:
        """A seeded draw of up to `count` items, or of those `among`, each with up to `windows` of its windows."""
        decoded = self._decoded
        items = np.arange(len(decoded.table)) if among is None else among
        items = np.sort(items[seeded_rows(len(items), count)])
        rows = self.window_rows(items)
        if windows:
            rows = rows[rows - np.searchsorted(self.items, self.items[rows]) < windows]
        spans = None if decoded.windows is None else decoded.windows.iloc[rows].reset_index(drop=True)
        part = replace(
            decoded,
            fetch=lambda wanted: decoded.fetch(rows[wanted]),
            raw=(raw := decoded.raw) and (lambda wanted: raw(rows[wanted])),
            original=(original := decoded.original) and (lambda row: original(int(rows[row]))),
            table=decoded.table.iloc[items].reset_index(drop=True),
            lengths=(lengths := decoded.lengths) and (lambda wanted: lengths(rows[wanted])),
            texts=decoded.texts and [decoded.texts[item] for item in items],
            windows=None if spans is None else spans.assign(item=np.searchsorted(items, self.items[rows])),
        )
        return Samples(part, Notes(), self.source, self.reading)

    def summary(self) -> dict[str, Any]:
        table = self._decoded.table
        labels = table["label"].dropna()
        names = labels.str.split(TAG_MARK).explode() if self.task == "tags" else labels
        counts = (names[:0] if self.task == "number" else names).value_counts().drop("", errors="ignore").sort_index()
        ranges = self.quantities().agg(["min", "max"]) if self.task == "number" else pd.DataFrame()
        dates = None
        if self._decoded.zone is not None:
            ends = self.with_dates(table.agg({"start": ["min"], "end": ["max"]}).bfill().ffill())
            dates = [ends[f"{side}_date"].iloc[0].isoformat(" ") for side in ("start", "end")]
        return {
            "kind": self.spec.kind,
            "files": self._decoded.file_count or int(table["file"].nunique()),
            "items": len(table),
            "windows": len(self),
            "shape": [] if self.texts else list(self.spec.shape),
            "rate": self.spec.rate,
            "channels": list(self.spec.channels),
            "dates": dates,
            "task": self.task,
            "quantities": {str(name): ends.tolist() for name, ends in ranges.items()},
            "labels": {str(label): int(count) for label, count in counts.items()},
            "unlabelled": int(table["label"].isna().sum()),
            "groups": int(table["group"].nunique()),
            "reading": (self._decoded.found.chosen() | self.reading.chosen()),
            "skipped": [{"file": file, "reason": reason} for file, reason in self.skipped],
            "notes": list(self.notes),
        }
