"""What a reader is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from sparring.data.cache import Build, Cache, Entry
from sparring.data.formats import File
from sparring.data.notes import Notes
from sparring.data.spec import KIND_NAMES, InputSpec, Kind
from sparring.errors import SparringError
from sparring.settings import Reading

Progress = Callable[[int, int], None]
Task = Literal["auto", "classes", "tags", "number", "anomaly"]


@dataclass(frozen=True)
class Request:
    reading: Reading
    spec: InputSpec | None
    paper: bool
    progress: Progress
    files: list[File] = field(default_factory=list)
    cache: Cache = field(default_factory=Cache)
    report: Notes = field(default_factory=Notes)
    task: Task = "auto"
    side: list[File] = field(default_factory=list)
    """Annotation files that lie beside the data."""
    kind: Kind | None = None
    """Of the data, once it has been read."""

    @property
    def remembered(self) -> Reading:
        """How the model's own data was read. A part applies only where `reading` is silent and it fits the data."""
        return self.spec.reading if self.spec else Reading()

    @property
    def background(self) -> str | None:
        return self.reading.background or self.remembered.background

    def cached(self, settings: Any, build: Build) -> Entry:
        """A cache entry, whose skipped files and notes are reported again each time."""
        entry = self.cache.get(settings, build)
        self.report.include(entry.report)
        return entry

    def expect(self, kind: Kind, hint: str = "") -> None:
        if self.spec and self.spec.kind != kind:
            raise SparringError(
                f"The model takes {KIND_NAMES[self.spec.kind]}, but the data holds {KIND_NAMES[kind]}.{hint}"
            )

    def spec_or(self, choose: Callable[[], InputSpec]) -> InputSpec:
        """The model's spec, or else the one that suits the data, which is chosen only once."""
        if self.spec:
            return self.spec
        settings = ["spec", self.paper, self.reading.size, self.reading.rate, self.reading.window, self.reading.hop]
        return InputSpec.from_json(self.cached(settings, lambda _: choose().to_json()).facts)


@dataclass(frozen=True)
class Decoded:
    spec: InputSpec
    fetch: Callable[[np.ndarray], np.ndarray]
    """A fresh float32 array of these windows, with NaN where a value is missing."""
    table: pd.DataFrame
    """One row an item: `id` and `file`, and any of `start`, `end`, `label`, `group` and `recording`.

    Several label columns are called `label:NAME`. Other columns reach `Samples.table` as they are.
    """
    content: Any
    """Digests of the values, for the fingerprint."""
    complete: bool = True
    """Whether no value is missing."""
    windows: pd.DataFrame | None = None
    """`item`, `start` and `end` of each window, where an item can have several."""
    lengths: Callable[[np.ndarray], np.ndarray] | None = None
    """Text: the tokens in each of these items. A batch is int64, and as long as its longest."""
    texts: list[str] = field(default_factory=list)
    class_order: tuple[str, ...] = ()
    """The class names by index, where the files store indices and name them."""
    file_count: int | None = None
    """How many files were read, where the table does not name them all."""
    spans: pd.DataFrame | None = None
    """`file`, `start`, `end` and `label`, where the files label stretches of time."""
    task: Literal["classes", "tags", "number"] | None = None
    """Set once the labels are in their final form."""
    zone: str | None = None
    """If `start` and `end` count from 1970: "UTC", or "" for a clock that names no zone."""
    raw: Callable[[np.ndarray], np.ndarray] | None = None
    """Series: like `fetch`, but the steps from before the paper preset's spectrograms."""
    original: Callable[[int], Any] | None = None
    """A window as its file holds it: a Pillow image, or a waveform and its rate."""
    found: Reading = field(default_factory=Reading)
    """The parts of the reading that the reader worked out, for `check` to show and the model to store."""
