"""Audio files, or their bytes, to windows in the cache."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.annotations import given_spans, labelled_lengths
from sparring.data.audio import pieces
from sparring.data.audio.decoding import Source, measure, open_bytes, opened, part_of
from sparring.data.audio.log_mel import front_end
from sparring.data.audio.windowing import Windows, as_block, equal_pieces, is_finite, mono, on_grid
from sparring.data.cache import Cache, Writer
from sparring.data.draws import some_of
from sparring.data.parallel import THREADS, decode_each, in_order, survey
from sparring.data.request import Decoded, Request
from sparring.data.samples import span_ids
from sparring.data.spec import InputSpec
from sparring.data.values import MUCH_LOST
from sparring.errors import SparringError

Job = tuple[str, Source]
SURVEYED = 512
SURVEYED_SECONDS = 120
LOWEST_AUDIBLE_RATE, LOWEST_USUAL_RATE = 1000, 4000
SILENT_POWER = 1e-8
BYTES_IN_MEMORY = 1 << 25


@dataclass
class Clip:
    digest: str
    rate: int = 0
    inputs: list[np.ndarray] = field(default_factory=list)
    spans: list[np.ndarray] = field(default_factory=list)
    frames: int = 0
    notes: set[str] = field(default_factory=set)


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
    sample: Callable[[], list[Job]],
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


def _surveyed(request: Request, sample: Callable[[], list[Job]]) -> np.ndarray:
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


def _spec(request: Request, sample: Callable[[], list[Job]], window: float | None, event: float | None) -> InputSpec:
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
    many = count * (spec.fft is not None)  # waveforms are too large to send between processes
    chunk = min(max(count // 64, 1), 8)
    clips = decode_each(jobs, lambda source: _decode(source, spec, threads), writer.report, chunk=chunk, count=many)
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


def _decode(source: Source, spec: InputSpec, threads: int) -> Clip:
    """Only a few blocks of the sound are in memory at a time."""
    with open_bytes(source) as stream:  # spectrograms differ in their last bits between machines; files do not
        clip = Clip(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[arg-type]
    rate = spec.rate or 0
    loudest = (SILENT_POWER, np.empty(0))

    def checked(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        nonlocal loudest
        for block in blocks:
            if not is_finite(block):
                block = as_block(block)
                clip.notes.add("NaN and infinite samples are replaced by silence")
            clip.frames += len(block)
            if clip.rate > rate and (power := float(np.vdot(block, block)) / block.size) > loudest[0]:
                loudest = (power, block)
            yield block

    def inputs_of(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        return front_end(windows.waves, spec), np.column_stack([windows.starts, windows.ends])

    with opened(source) as sound:
        if sound.rate < pieces.LOWEST_RATE:
            raise SparringError(f"its rate is {sound.rate} Hz; the lowest for audio is {pieces.LOWEST_RATE}")
        clip.rate, blocks = sound.rate, checked(sound.blocks(0))
        if spec.stride:
            cut = on_grid(blocks, sound.rate, spec)
        else:
            cut = equal_pieces(blocks, sound.frames or measure(source)[2], sound.rate, spec)
        _gather(in_order(inputs_of, cut, min(threads, 2)), clip)
    if not clip.spans:
        raise SparringError("it holds no sound")
    if clip.rate < 0.9 * rate:
        clip.notes.add(f"Files recorded below {rate:g} Hz lack the highest bands, by which a model can tell them apart")
    if len(loudest[1]) > 0.05 * clip.rate and _share_above(loudest[1], rate / clip.rate) > MUCH_LOST:
        clip.notes.add(f"Resampling to {rate:g} Hz discards much of the signal (pretrain with a higher --rate)")
    return clip


def _gather(batches: Iterator[tuple[np.ndarray, np.ndarray]], clip: Clip) -> None:
    """What a long recording has beyond `BYTES_IN_MEMORY` waits on disk."""

    def spill(writer: Writer) -> Any:
        for inputs, spans in batches:
            writer.append("inputs", inputs)
            clip.spans.append(spans)

    size = 0
    for inputs, spans in batches:
        clip.inputs.append(inputs)
        clip.spans.append(spans)
        if (size := size + inputs.nbytes) > BYTES_IN_MEMORY:
            clip.inputs += Cache().get(None, spill).arrays.values()


def _share_above(block: np.ndarray, band: float) -> float:
    """The share of the power that lies above this fraction of the spectrum, from frames spread over the block."""
    size = min(256, len(block))
    frames = block[: len(block) // size * size].reshape(-1, size, block.shape[1])
    frames = frames[:: max(len(frames) // 16, 1)].swapaxes(1, 2)
    power = (np.abs(np.fft.rfft((frames - frames.mean(2, keepdims=True)) * np.hanning(size))) ** 2).sum((0, 1))
    return float(power[int(band * len(power)) + 1 :].sum() / max(power.sum(), 1e-30))
