"""Audio files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.audio.pieces import LOWEST_RATE, choose_spec, mono, padded, piece_count
from sparring.data.cache import Writer
from sparring.data.draws import some_of
from sparring.data.parallel import decode_each, survey
from sparring.data.request import Decoded, Request
from sparring.data.spec import InputSpec
from sparring.data.values import MUCH_LOST
from sparring.errors import SparringError

MAX_HOURS = 24
SURVEYED = 4096
LOUDEST = 1e10
SILENT_POWER = 1e-8


@dataclass
class Clip:
    digest: str
    pictures: list[np.ndarray] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)


def read(request: Request) -> Decoded:
    request.expect("audio")
    jobs = [(file.name, file.path) for file in request.files]

    def choose() -> InputSpec:
        rates, lengths = zip(*survey(some_of(jobs, SURVEYED), _rate_and_length), strict=True)
        return choose_spec(list(rates), list(lengths), request.reading.rate, request.paper)

    spec = request.spec_or(choose)

    def build(writer: Writer) -> dict[str, Any]:
        from sparring.data.audio.log_mel import LogMel

        log_mel = LogMel(spec)
        names: list[str] = []
        content = hashlib.sha256()
        # Long clips would wait in memory, a message's worth at a time.
        short = len(jobs) * ((spec.span or 5) < 5)
        clips = decode_each(jobs, lambda path: _decode(path, spec, log_mel), writer.report, count=short)
        for position, name, clip in clips:
            writer.append("pictures", np.stack(clip.pictures))
            writer.append("spans", np.array([(len(names), *span) for span in clip.spans], np.float64))
            names.append(name)
            content.update(clip.digest.encode())
            for note in sorted(clip.notes):
                writer.report.note(note, name)
            request.progress(position, len(jobs))
        request.progress(len(jobs), len(jobs))
        return {"names": names, "content": content.hexdigest()}

    entry = request.cached(["audio", spec.layout()], build)
    windows = pd.DataFrame(entry.arrays["spans"], columns=["item", "start", "end"])
    names = entry.facts["names"]
    ends = windows.groupby("item")["end"].max().to_numpy()
    table = pd.DataFrame({"id": names, "file": names, "start": 0.0, "end": ends})
    return Decoded(spec, lambda rows: entry.arrays["pictures"][rows], table, entry.facts["content"], windows=windows)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    class Sequential(soundfile.SoundFile):
        def seekable(self) -> bool:
            """Otherwise soundfile seeks after every read, and MP3 decoding resumes with a dropout."""
            return False

    if not path.stat().st_size:
        raise SparringError("it is empty")
    try:
        with path.open("rb") as stream, Sequential(stream) as sound:
            if not sound.frames:
                raise SparringError("it holds no sound")
            if sound.samplerate < LOWEST_RATE:
                raise SparringError(f"its rate is {sound.samplerate} Hz; the lowest is {LOWEST_RATE}")
            if sound.frames > MAX_HOURS * 3600 * sound.samplerate:
                raise SparringError(f"it is longer than the limit of {MAX_HOURS} hours, or states no length")
            yield sound
    except soundfile.LibsndfileError:
        raise SparringError(
            f"this {path.suffix} file is damaged, or not in a supported format (WAV, FLAC, OGG, Opus, MP3)"
        ) from None


def _rate_and_length(path: Path) -> tuple[int, float]:
    with _opened(path) as sound:
        return sound.samplerate, sound.frames / sound.samplerate


def _power(wave: np.ndarray) -> float:
    centred = wave - wave.sum() / max(len(wave), 1)
    return float(np.einsum("i,i", centred, centred)) / max(len(wave), 1)


def _decode(path: Path, spec: InputSpec, log_mel: Any) -> Clip:
    """Only one piece of the sound is in memory at a time."""
    import soxr
    import torch

    with path.open("rb") as stream:  # spectrograms differ in their last bits between machines; files do not
        clip = Clip(hashlib.file_digest(stream, "sha256").hexdigest())
    rate = spec.rate or 0
    energy = kept = 0.0
    with _opened(path) as sound:
        own_rate = sound.samplerate
        count = piece_count(sound.frames / own_rate, spec)
        for start, end in pairwise(sound.frames * piece // count for piece in range(count + 1)):
            block = sound.read(end - start, dtype="float32", always_2d=True)
            if not len(block):
                break
            if not -LOUDEST < block.min() <= block.max() < LOUDEST:
                block[~(np.abs(block) < LOUDEST)] = 0
                clip.notes.add("NaN and infinite samples are replaced by silence")
            wave = mono(block)
            if own_rate != rate:
                energy += _power(wave) * len(wave)
                wave = soxr.resample(wave, own_rate, rate)
                kept += _power(wave) * len(block)
            clip.pictures.append(log_mel(torch.from_numpy(padded(wave, spec))[None])[0].numpy())
            clip.spans.append((start / own_rate, (start + len(block)) / own_rate))
    if not clip.pictures:
        raise SparringError("it holds no sound")
    audible = clip.spans[-1][1] > 0.05 and energy > SILENT_POWER * clip.spans[-1][1] * own_rate
    if own_rate > rate and audible and kept < (1 - MUCH_LOST) * energy:
        clip.notes.add(f"Resampling to {rate:g} Hz discards much of the signal (pretrain with a higher --rate)")
    return clip
