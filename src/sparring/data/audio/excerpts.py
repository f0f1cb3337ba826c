"""A short piece of a recording, to play in a page."""

import io
from pathlib import Path

import soundfile
import soxr

from sparring.data.audio.pieces import mono

_RATE, _MOST_SECONDS = 16_000, 5


def excerpt(path: Path, start: float, end: float) -> bytes | None:
    """As mono MP3, at a level that can be heard; None if the file cannot be read any more."""
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as sound:
            sound.seek(int(start * sound.samplerate))
            block = sound.read(int(min(end - start, _MOST_SECONDS) * sound.samplerate), "float32", always_2d=True)
            wave = soxr.resample(mono(block), sound.samplerate, _RATE)
        peak = abs(wave).max(initial=1e-6)
        if not peak < float("inf"):
            return None
        soundfile.write(content := io.BytesIO(), 0.7 * wave / peak, _RATE, format="MP3")
    except (OSError, soundfile.LibsndfileError):
        return None
    return content.getvalue()
