"""A short piece of a recording, to play in a page."""

import io
from pathlib import Path

import soundfile
import soxr

from sparring.data.audio.decoding import part_of
from sparring.data.audio.windowing import as_block, mono
from sparring.errors import SparringError

_RATE, _MOST_SECONDS = 16_000, 5


def excerpt(path: Path, start: float, end: float) -> bytes | None:
    """As mono MP3, at a level that can be heard; None if the file cannot be read any more."""
    try:
        sound, rate = part_of(str(path), start, min(end, start + _MOST_SECONDS))
        wave = soxr.resample(mono(as_block(sound)), rate, _RATE)
        peak = abs(wave).max(initial=1e-6)
        soundfile.write(content := io.BytesIO(), 0.7 * wave / peak, _RATE, format="MP3")
    except (OSError, SparringError, soundfile.LibsndfileError):
        return None
    return content.getvalue()
