"""One audio file, or its bytes, to blocks of samples."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile

from sparring.errors import SparringError
from sparring.extras import need

MAX_HOURS = 24
BLOCK_FRAMES = 1 << 18
# Naming the containers keeps FFmpeg from following a playlist that poses as sound.
CONTAINERS = "mov,mp3,aac,asf,amr,matroska,ogg,wav,flac,caf,aiff,ac3,wv"

Source = str | bytes


class Sound(NamedTuple):
    rate: int
    channels: int
    frames: int | None
    """None where only decoding tells."""
    blocks: Callable[[int], Iterator[np.ndarray]]
    """Float32 (frames, channels) from a given frame on. It can be called once."""


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, and a lossy decoder resumes with a dropout."""
        return False


def open_bytes(source: Source) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(source)


@contextmanager
def opened(source: Source) -> Iterator[Sound]:
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(source))
        start = stream.read(4)
        if not start:
            raise SparringError("it is empty")
        stream.seek(0)
        # libsndfile guesses an MP3's length from its first frame, and stops reading there.
        is_mp3 = start[:3] == b"ID3" or start[0] == 0xFF
        sound = (None if is_mp3 else _with_libsndfile(stream, stack)) or _with_ffmpeg(stream, stack)
        _check_length(sound.frames or 0, sound.rate)
        yield sound


def measure(source: Source, most_seconds: float = np.inf) -> tuple[int, int, int]:
    """The rate, channels and frames. Where that takes decoding, counting stops after `most_seconds`."""
    with opened(source) as sound:
        frames = sound.frames or 0
        for block in () if frames else sound.blocks(0):
            if (frames := frames + len(block)) > most_seconds * sound.rate:
                break
        return sound.rate, sound.channels, frames


def part_of(source: Source, start: float, end: float) -> tuple[np.ndarray, int]:
    """The (frames, channels) between two times in seconds, and their rate."""
    with opened(source) as sound:
        blocks, wanted = [np.empty((0, sound.channels), np.float32)], round((end - start) * sound.rate)
        for block in sound.blocks(round(start * sound.rate)):
            blocks.append(block)
            if sum(map(len, blocks)) >= wanted:
                break
        return np.concatenate(blocks)[:wanted], sound.rate


def _check_length(frames: int, rate: int) -> None:
    if frames > MAX_HOURS * 3600 * rate:
        raise SparringError(f"it is longer than the limit of {MAX_HOURS} hours")


def _with_libsndfile(stream: IO[bytes], stack: ExitStack) -> Sound | None:
    try:
        # Given a name, libsndfile reads without calling back into Python.
        file = _Sequential(stream if isinstance(stream, io.BytesIO) else stream.name)
    except soundfile.LibsndfileError, UnicodeError:
        return None
    stack.enter_context(file)
    if not 0 < file.frames < 2**62 or file.format == "MP3":  # one that was written to a pipe states no length
        return None

    def read(frames: int) -> np.ndarray:
        if file.subtype == "PCM_16":  # NumPy scales these several times faster than libsndfile
            return file.read(frames, "int16", always_2d=True) * np.float32(2**-15)
        return file.read(frames, "float32", always_2d=True)

    def blocks(first: int) -> Iterator[np.ndarray]:
        if first:
            file.seek(min(first, file.frames))
        while first < file.frames and len(block := read(min(BLOCK_FRAMES, file.frames - first))):
            first += len(block)
            yield block

    return Sound(file.samplerate, file.channels, file.frames, blocks)


def _with_ffmpeg(stream: IO[bytes], stack: ExitStack) -> Sound:
    av = need("av", "formats")
    stream.seek(0)
    try:
        options = {"format_whitelist": CONTAINERS}
        container = stack.enter_context(av.open(stream, "r", container_options=options))
    except av.FFmpegError, OSError:
        raise SparringError("its content is not WAV, FLAC, OGG, MP3, M4A or other sound that can be read") from None
    frames = _decoded(av, container)
    if (head := next(frames, None)) is None:
        raise SparringError("it holds no sound")
    rate, channels = head.sample_rate, head.layout.nb_channels

    def blocks(first: int) -> Iterator[np.ndarray]:
        start, rest, done = head, frames, 0
        if first > 2 * rate and head.time is not None:
            rest = _decoded(av, container, head.time + first / rate - 1)
            if (start := next(rest, None)) is None:
                return
            done = round((start.time - head.time) * rate)
        converter = av.AudioResampler("flt", head.layout, rate, frame_size=BLOCK_FRAMES // 4)
        for frame in chain([start], rest, [None]):
            for converted in converter.resample(frame):
                block = converted.to_ndarray().reshape(-1, channels)
                _check_length(done := done + len(block), rate)
                if done > first:
                    yield block[max(first - done, -len(block)) :]

    return Sound(rate, channels, None, blocks)


def _decoded(av: Any, container: Any, since: float = -np.inf) -> Iterator[Any]:
    """Earlier packets are passed over undecoded, since seeking is inexact where a file has no index."""
    for packet in container.demux(audio=0) if container.streams.audio else ():
        if packet.pts is not None and packet.pts * packet.time_base < since:
            continue
        try:
            yield from packet.decode()
        except av.InvalidDataError:  # a tag between frames, or a last frame that was cut off
            continue
