"""Audio files, or their bytes, to windows in the cache."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sparring.data.annotations import given_spans, labelled_lengths
from sparring.data.audio import pieces
from sparring.data.audio.decoding import Source, measure, part_of
from sparring.data.audio.inputs import read_clip
from sparring.data.audio.windowing import as_block, mono
from sparring.data.cache import Writer
from sparring.data.draws import some_of
from sparring.data.ids import span_ids
from sparring.data.parallel import THREADS, decode_each, survey
from sparring.data.request import Decoded, Request
from sparring.data.spec import InputSpec
from sparring.errors import SparringError

Job = tuple[str, Source]
SURVEYED = 512
SURVEYED_SECONDS = 120
SMALL_FILE_BYTES = 1 << 20
LOWEST_AUDIBLE_RATE, LOWEST_USUAL_RATE = 1000, 4000


def read(request: Request) -> Decoded:
    jobs: list[Job] = [(file.name, file.location) for file in request.files]
    if _holds_sensors(request, jobs):
        from sparring.data.sensors import windows

        return windows.read(request)
    names = [name for name, _ in jobs]
    table = pd.DataFrame({"id": names, "file": names})
    return read_sounds(request, jobs, lambda: some_of(jobs, SURVEYED), table, lambda row: jobs[row][1])


def read_sounds(
    request: Request,
    jobs: Iterable[Job],
    sample: Callable[[], Sequence[Job]],
    table: pd.DataFrame,
    source_at: Callable[[int], Source],
) -> Decoded:
    """`table` has a row for each job, and `source_at` finds a job again. The spec is chosen to suit a `sample`."""
    request.expect("audio")
    by_id, event = labelled_lengths(request)
    spec = _spec(request, sample, by_id, event)
    entry = request.cached(["audio", spec.layout()], lambda writer: _build(writer, request, jobs, len(table), spec))
    positions, lengths, rates = entry.arrays["files"].T
    table = table.take(positions.astype(int)).reset_index(drop=True).assign(start=0.0, end=lengths)
    windows = pd.DataFrame(entry.arrays["spans"], columns=["item", "start", "end"]).astype({"item": int})

    def original(row: int) -> tuple[np.ndarray, int]:
        item, start, end = entry.arrays["spans"][row]
        sound, rate = part_of(source_at(int(positions[int(item)])), start, end)
        return mono(as_block(sound)), rate

    def fetch(rows: np.ndarray) -> np.ndarray:
        return entry.arrays["inputs"][rows]

    spans = given_spans(request, table.assign(rate=rates), whole_ok=True)
    if spans is None and not by_id and not (spec.stride and pieces.are_recordings(lengths)):
        return Decoded(spec, fetch, table, entry.facts, windows=windows, original=original)
    table = table.iloc[windows["item"]].reset_index(drop=True).assign(start=windows["start"], end=windows["end"])
    table = table.assign(id=span_ids(table), recording=table["file"])
    if spans is not None:
        table = table.drop(columns="label", errors="ignore")
    return Decoded(spec, fetch, table, entry.facts, spans=spans, original=original)


def _surveyed(request: Request, sample: Callable[[], Sequence[Job]]) -> np.ndarray:
    """Rows of rates, channels and frames."""
    entry = request.cached("survey", lambda _: survey(sample(), lambda source: measure(source, SURVEYED_SECONDS)))
    return np.array(entry.facts).T


def _holds_sensors(request: Request, jobs: list[Job]) -> bool:
    """Loggers write WAV too, at rates that no microphone has."""
    kind = request.reading.kind or (request.spec and request.spec.kind)
    if kind not in (None, "series") or request.reading.kind:
        return kind == "series"
    rates, channels, _ = _surveyed(request, lambda: some_of(jobs, SURVEYED))
    rate = np.median(rates)
    if not kind and LOWEST_AUDIBLE_RATE <= rate < LOWEST_USUAL_RATE and np.median(channels) > 2:
        raise SparringError(
            f"{jobs[0][0]} has {channels[0]} channels at {rates[0]} Hz. Give --kind series if they are sensors, "
            "or --kind audio to mix them to one sound."
        )
    return bool(rate < (LOWEST_USUAL_RATE if kind else LOWEST_AUDIBLE_RATE))


def _spec(
    request: Request, sample: Callable[[], Sequence[Job]], window: float | None, event: float | None
) -> InputSpec:
    """Labels that name windows give the `window`; a labelled `event`'s length only bounds it.

    A model of waveforms that states no stride leaves its windows to the data, up to the length that it takes.
    """
    reading, model = request.reading, request.spec
    if model and model.fft is None and not model.stride:
        assert model.rate, "an audio spec"
        if not (window := model.span or reading.window or window):
            rates, _, frames = _surveyed(request, sample)
            window = pieces.whole_window(frames / rates, event)
        closed = pieces.waveform_spec(model.rate, min(window, model.shape[1] / model.rate), reading.hop)
        return replace(model, shape=closed.shape, span=closed.span, stride=closed.stride)
    if model and reading.hop:
        return replace(model, stride=pieces.checked_stride(reading.hop))
    if model:
        return model
    rates, _, frames = _surveyed(request, sample)
    rate = reading.rate or pieces.usual_rate(rates.tolist(), request.paper)
    if request.paper:
        return pieces.paper_spec(rate)
    window = reading.window or window or pieces.usual_window(frames / rates, event)
    return pieces.spectrogram_spec(rate, window, reading.hop)


def _build(writer: Writer, request: Request, jobs: Iterable[Job], count: int, spec: InputSpec) -> str:
    content = hashlib.sha256()
    threads = max(THREADS // count, 1)  # for one file
    # Waveforms and long recordings are too large to send between processes.
    small = all(file.path.stat().st_size < SMALL_FILE_BYTES for file in some_of(request.files, 16))
    many = count * (small and spec.fft is not None)
    chunk = min(max(count // 64, 1), 8)
    clips = decode_each(jobs, partial(read_clip, spec=spec, threads=threads), writer.report, chunk=chunk, count=many)
    for position, name, clip in clips:
        item = writer.append("files", np.array([[position, clip.frames / clip.rate, clip.rate]], np.float64))
        for inputs in clip.inputs:
            writer.append("inputs", inputs)
        for spans in clip.spans:
            writer.append("spans", np.column_stack([np.full(len(spans), item), spans]))
        content.update(clip.digest.encode())
        for note in sorted(clip.notes):
            writer.report.note(note, name)
        request.progress(position, count)
    request.progress(count, count)
    return content.hexdigest()
