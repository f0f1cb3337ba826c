"""One sound to the network's inputs. Worker processes import this, so it stays clear of pandas."""

import hashlib
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparring.data.audio import pieces
from sparring.data.audio.decoding import Source, measure, open_bytes, opened
from sparring.data.audio.log_mel import front_end
from sparring.data.audio.windowing import Windows, as_block, equal_pieces, is_finite, on_grid
from sparring.data.cache import Cache, Writer
from sparring.data.parallel import in_order
from sparring.data.spec import InputSpec
from sparring.data.values import MUCH_LOST
from sparring.errors import SparringError

SILENT_POWER = 1e-8
BYTES_IN_MEMORY = 1 << 25


@dataclass
class Clip:
    digest: str = ""
    rate: int = 0
    inputs: list[np.ndarray] = field(default_factory=list)
    spans: list[np.ndarray] = field(default_factory=list)
    frames: int = 0
    notes: set[str] = field(default_factory=set)


def read_clip(source: Source, spec: InputSpec, threads: int) -> Clip:
    """Only a few blocks of the sound are in memory at a time."""
    if threads == 1:
        return replace(_windows(source, spec, 1), digest=_digest(source))
    with ThreadPoolExecutor(1) as beside:
        digest = beside.submit(_digest, source)
        return replace(_windows(source, spec, 2), digest=digest.result())


def _digest(source: Source) -> str:
    """Spectrograms differ in their last bits between machines; files do not."""
    with open_bytes(source) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _windows(source: Source, spec: InputSpec, threads: int) -> Clip:
    clip = Clip()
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
        _gather(in_order(inputs_of, cut, threads), clip)
    if not clip.spans:
        raise SparringError("it holds no sound")
    if clip.rate < 0.9 * rate:
        clip.notes.add(f"Files recorded below {rate:g} Hz lack the highest bands, by which a model can tell them apart")
    if len(loudest[1]) > 0.05 * clip.rate and _much_lies_above(loudest[1], rate / clip.rate):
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


def _much_lies_above(block: np.ndarray, band: float) -> bool:
    """Whether much of the power lies above this fraction of the spectrum, judged by frames spread over the block."""
    part = block[:: max(len(block) // 2048, 1), 0]
    steps = block[1 :: max(len(block) // 2048, 1), 0][: len(part) - 1] - part[:-1]
    if np.dot(steps, steps) < MUCH_LOST * (1 - math.cos(math.pi * band)) * part.var() * len(steps):
        return False  # power up there would make neighbouring samples differ more
    size = min(256, len(block))
    frames = block[: len(block) // size * size].reshape(-1, size, block.shape[1])
    frames = frames[:: max(len(frames) // 16, 1)].swapaxes(1, 2)
    power = (np.abs(np.fft.rfft((frames - frames.mean(2, keepdims=True)) * np.hanning(size))) ** 2).sum((0, 1))
    return bool(power[int(band * len(power)) + 1 :].sum() > MUCH_LOST * power.sum())
