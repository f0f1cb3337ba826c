"""Recordings that are not text: EDF, WFDB, arrays, multichannel WAV, and Edge Impulse's JSON."""

import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from sparring.data.formats import FORMAT_OF
from sparring.errors import SparringError
from sparring.extras import need
from sparring.settings import Reading

WFDB_ANNOTATORS = ("atr", "ann")


@dataclass(frozen=True)
class Signal:
    columns: dict[str, np.ndarray]
    """Of one length. Without a `rate`, one of them may be the time."""
    rate: float | None
    origin: float = 0.0
    """The first step's seconds since 1970, if the file says."""
    label: str | None = None
    spans: list[tuple[float, float, str]] = field(default_factory=list)
    """Annotations, in seconds from the first step."""


def is_signal(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".json":
        with path.open("rb") as stream:
            return b'"interval_ms"' in stream.read(1 << 16)
    return suffix in (".edf", ".bdf", ".hea") or FORMAT_OF.get(suffix) in ("array", "audio")


def read_signal(path: Path, reading: Reading) -> Signal:
    suffix = path.suffix.lower()
    if FORMAT_OF.get(suffix) == "array":
        from sparring.data.stores.opening import open_store
        from sparring.data.stores.recordings import recording_in

        with open_store(path) as store:
            return Signal(*recording_in(store, reading))
    return {".edf": _edf, ".bdf": _edf, ".hea": _wfdb, ".json": _sampled_json}.get(suffix, _sound)(path)


def _on_one_clock(names: list[str], channels: list[np.ndarray], rates: list[float]) -> dict[str, np.ndarray]:
    """Slower channels are interpolated to the rate of the fastest. A name that repeats is numbered."""
    if not channels:
        raise SparringError("it holds no signals")
    fastest, steps = max(rates), max(map(len, channels))
    columns = {}
    for number, (name, values, rate) in enumerate(zip(names, channels, rates, strict=True), 1):
        if rate != fastest:
            values = np.interp(np.arange(steps) * (rate / fastest), np.arange(len(values)), values)
        columns[name if name and name not in columns else f"{name or ''} {number}".strip()] = values.astype(np.float32)
    return columns


def _edf(path: Path) -> Signal:
    edfio = need("edfio", "formats")
    with warnings.catch_warnings(action="ignore"):  # of a last record that was cut off, which is left out
        edf = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path, header_encoding="latin-1")
    if not edf.is_continuous:
        raise SparringError("EDF+ with pauses is not supported; export each unbroken part as EDF")
    signals = [signal for signal in edf.signals if signal.label != "Status"]  # BioSemi's trigger bits
    rates = [signal.sampling_frequency for signal in signals]
    columns = _on_one_clock([signal.label for signal in signals], [signal.data for signal in signals], rates)
    origin = 0.0
    with suppress(ValueError):  # the date is withheld
        origin = datetime.combine(edf.startdate, edf.starttime, UTC).timestamp()
    spans = [(note.onset, note.onset + note.duration, note.text) for note in edf.annotations if note.duration]
    return Signal(columns, max(rates), origin, spans=spans)


def _wfdb(path: Path) -> Signal:
    wfdb = need("wfdb", "formats")
    name = str(path.absolute().with_suffix(""))
    read = wfdb.read_record(name, layout="expanded")
    record, signals = read.metadata, read.signals
    rates = [float(record.fs * samples) for samples in signals.samples_per_frame]
    columns = _on_one_clock([channel.logical.name for channel in record.channels], list(signals.values), rates)
    origin = record.base_datetime.replace(tzinfo=UTC).timestamp() if record.base_datetime else 0.0
    spans = []
    if annotator := next((each for each in WFDB_ANNOTATORS if Path(f"{name}.{each}").is_file()), None):
        # A rhythm, written like `(AFIB`, lasts until the next. Marks on single beats are no spans.
        marks = wfdb.read_annotations(name, annotator=annotator)
        rhythms = [
            (at / record.fs, text.strip("(\0 "))
            for at, text in zip(marks.sample, marks.aux_note, strict=True)
            if text.startswith("(")
        ]
        ends = [start for start, _ in rhythms[1:]] + [record.n_frames / record.fs]
        spans = [(start, end, text) for (start, text), end in zip(rhythms, ends, strict=False)]
    return Signal(columns, max(rates), origin, spans=spans)


def _sampled_json(path: Path) -> Signal:
    """`interval_ms`, `sensors` and `values`. An export names such a file `LABEL.ID.json`."""
    content = json.loads(path.read_bytes())
    payload = content.get("payload", content)
    names = [sensor["name"] for sensor in payload["sensors"]]
    values = np.array(payload["values"], np.float32).reshape(len(payload["values"]), len(names))
    rate = 1000 / payload["interval_ms"]
    named = re.fullmatch(r"([^.]+)\..+", path.stem)
    return Signal(_on_one_clock(names, list(values.T), [rate] * len(names)), rate, label=named and named[1])


def _sound(path: Path) -> Signal:
    from sparring.data.audio.decoding import opened

    with opened(str(path)) as sound:
        values = np.concatenate(list(sound.blocks(0)))
    return Signal({str(number): column for number, column in enumerate(values.T, 1)}, float(sound.rate))
