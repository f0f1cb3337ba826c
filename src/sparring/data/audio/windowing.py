"""Sound at any rate to mono windows at a model's rate, the same from a file and from a live stream."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import soxr

from sparring.data.audio.pieces import PAPER_SAMPLES, window_samples
from sparring.data.spec import InputSpec
from sparring.errors import SparringError

LOUDEST = 1e10
OPPOSED = -0.2
# A tail this short, such as an encoder's padding, gets no window of its own.
SLACK_SECONDS = 0.02


class Windows(NamedTuple):
    waves: np.ndarray
    """(count, samples) of float32, for `front_end`."""
    starts: np.ndarray
    ends: np.ndarray
    """Seconds from the first sample. The silence that fills a last window does not count."""


class Windower:
    """Cuts a window every `spec.stride` seconds from chunks of any size, in constant memory."""

    def __init__(self, spec: InputSpec, rate: float) -> None:
        assert spec.rate, "an audio spec"
        self._spec, self._rate, self._source_rate = spec, spec.rate, rate
        self._size = window_samples(spec)
        self._stride = spec.stride or self._size / spec.rate
        self._resampler: soxr.ResampleStream | None = None
        self._held: list[np.ndarray] = []
        self._channels = self._heard = self._cut = 0
        self._first = self._end = 0  # the place of the held samples in the resampled sound

    def push(self, chunk: np.ndarray) -> Windows:
        """The windows that this chunk of (frames,) or (frames, channels) completes."""
        self._take(as_block(chunk), last=False)
        waves: list[np.ndarray] = []
        while self._start(self._cut + len(waves)) + self._size <= self._end:
            waves.append(self._wave(self._cut + len(waves)))
        return self._release(waves)

    def finish(self) -> Windows:
        """The windows that are left when the sound ends, filled up with silence."""
        if self._channels:
            self._take(np.empty((0, self._channels), np.float32), last=True)
        waves: list[np.ndarray] = []
        while self._is_needed(number := self._cut + len(waves)):
            wave = self._wave(number)
            waves.append(np.pad(wave, (0, self._size - len(wave))) if number else padded(wave, self._spec))
        return self._release(waves)

    def _take(self, block: np.ndarray, last: bool) -> None:
        if not self._channels:
            self._channels = block.shape[1]
            if self._source_rate != self._rate:
                self._resampler = soxr.ResampleStream(self._source_rate, self._rate, self._channels)
        if block.shape[1] != self._channels:
            raise SparringError(f"The sound had {self._channels} channel(s), and now has {block.shape[1]}.")
        self._heard += len(block)
        # The copy is for a caller that fills the same buffer again.
        self._held.append(self._resampler.resample_chunk(block, last) if self._resampler else block.copy())
        self._end += len(self._held[-1])

    def _start(self, number: int) -> int:
        return round(number * self._stride * self._rate)

    def _is_needed(self, number: int) -> bool:
        if not number:
            return self._heard > 0
        covered = self._start(number - 1) + self._size + SLACK_SECONDS * self._rate
        return self._start(number) + self._size <= self._end or max(covered, self._start(number)) < self._end

    def _wave(self, number: int) -> np.ndarray:
        if len(self._held) > 1:
            self._held = [np.concatenate(self._held)]
        start = self._start(number) - self._first
        return mono(self._held[0][start : start + self._size])

    def _release(self, waves: list[np.ndarray]) -> Windows:
        starts = np.arange(self._cut, self._cut + len(waves)) * self._stride
        self._cut += len(waves)
        if waves:
            first = min(self._start(self._cut), self._end)
            self._held, self._first = [self._held[0][first - self._first :]], first
        ends = np.minimum(starts + self._size / self._rate, self._heard / self._source_rate)
        return Windows(np.array(waves, np.float32).reshape(-1, self._size), starts.round(6), ends.round(6))


def on_grid(blocks: Iterable[np.ndarray], rate: float, spec: InputSpec) -> Iterator[Windows]:
    windower = Windower(spec, rate)
    yield from (windows for windows in map(windower.push, blocks) if len(windows.waves))
    if len((rest := windower.finish()).waves):
        yield rest


def equal_pieces(blocks: Iterable[np.ndarray], frames: int, rate: float, spec: InputSpec) -> Iterator[Windows]:
    """For a spec without a stride: as many equal pieces as the sound is windows long. Their length varies."""
    seconds = frames / rate
    count = round(seconds / spec.span) if spec.span else math.ceil(seconds * (spec.rate or 1) / PAPER_SAMPLES - 1e-9)
    count = max(count, 1)
    remaining = map(as_block, blocks)
    held: list[np.ndarray] = []
    for start, end in pairwise(frames * piece // count for piece in range(count + 1)):
        while sum(map(len, held)) < end - start and (block := next(remaining, None)) is not None:
            held.append(block)
        if not any(len(block) for block in held):
            return
        piece, rest = np.split(np.concatenate(held) if len(held) > 1 else held[0], [end - start])
        held = [rest]
        wave = mono(piece) if rate == spec.rate else soxr.resample(mono(piece), rate, spec.rate)
        yield Windows(padded(wave, spec)[None], np.array([start / rate]), np.array([(start + len(piece)) / rate]))


def windows_of(sound: np.ndarray, rate: float, spec: InputSpec) -> Iterator[Windows]:
    """The windows of a whole sound in memory, just as a file of it would give them."""
    return on_grid([sound], rate, spec) if spec.stride else equal_pieces([sound], len(sound), rate, spec)


def as_block(chunk: np.ndarray) -> np.ndarray:
    """Finite float32 (frames, channels). Integers are scaled as in a WAV file."""
    chunk = np.asarray(chunk)
    if chunk.dtype.kind not in "iuf" or chunk.ndim not in (1, 2):
        raise SparringError(
            f"Sound is numbers shaped (frames,) or (frames, channels), not {chunk.dtype} {chunk.shape}."
        )
    block = np.ascontiguousarray(chunk[:, None] if chunk.ndim == 1 else chunk, np.float32)
    if chunk.dtype.kind != "f":
        return block / 2.0 ** (8 * chunk.itemsize - 1) - (chunk.dtype.kind == "u")
    return block if is_finite(block) else np.where(np.abs(block) < LOUDEST, block, 0)


def is_finite(block: np.ndarray) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.vdot(block, block) < LOUDEST**2)


def mono(block: np.ndarray) -> np.ndarray:
    """The mean of (frames, channels), with those channels inverted that would cancel the loudest."""
    frames, channels = block.shape
    if channels == 1 or not frames:
        return block[:, 0]
    rows = np.ascontiguousarray(block.T)
    sums = rows.sum(axis=1).astype(float)
    powers = np.maximum([np.dot(row, row) for row in rows] - sums**2 / frames, 0)
    loudest = powers.argmax()
    opposed = rows @ rows[loudest] - sums * sums[loudest] / frames < OPPOSED * np.sqrt(powers * powers.max())
    # The first channel keeps its sign, so that equally loud ones give the same wave whichever wins.
    return np.where(opposed == opposed[0], 1 / channels, -1 / channels).astype(np.float32) @ rows


def padded(wave: np.ndarray, spec: InputSpec) -> np.ndarray:
    """A short clip in the middle of a window of silence; others' front ends expect it first."""
    missing = max(window_samples(spec) - len(wave), 0)
    before = 0 if spec.span is None or spec.fft is None else missing // 2
    return np.pad(wave, (before, missing - before)) if missing else wave
