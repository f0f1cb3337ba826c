"""Long recordings with known events, mixed from a folder of labelled clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

RATE, SECONDS, EVENTS = 16_000, 300, 40
BACKGROUND_LEVEL = 0.005
DECIBELS_ABOVE = (6, 24)


def background(rng: np.random.Generator, seconds: float) -> np.ndarray:
    """Noise between pink and brown, which swells and fades."""
    count = round(seconds * RATE)
    spectrum = np.fft.rfft(rng.normal(size=count)) / np.maximum(np.fft.rfftfreq(count, 1 / RATE), 40) ** rng.uniform(
        0.5, 1
    )
    noise = np.fft.irfft(spectrum, count)
    swell = np.interp(
        np.arange(count) / RATE / 10, np.arange(seconds / 10 + 2), rng.uniform(0.7, 1.4, int(np.ceil(seconds / 10 + 2)))
    )
    return BACKGROUND_LEVEL * swell * noise / noise.std()


def sounding(path: Path) -> np.ndarray:
    """The clip at unit loudness, without its silent ends."""
    wave = soundfile.read(path)[0]
    loud = np.flatnonzero(np.abs(wave) > 0.02 * np.abs(wave).max())
    wave = wave[loud[0] : loud[-1] + 1]
    return wave / wave.std()


def write_mixes(clips: Sequence[Path], folder: Path, count: int, seed: int) -> pd.DataFrame:
    """Clips fall at random times, so some overlap. Returns `file`, `start`, `end` and `label`, a clip's folder."""
    rng, spans = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    order = np.resize(rng.permutation(len(clips)), (count, EVENTS))
    for number, chosen in enumerate(order):
        mix, name = background(rng, SECONDS), f"mix{number}.wav"
        for clip in (clips[index] for index in chosen):
            wave = sounding(clip) * BACKGROUND_LEVEL * 10 ** (rng.uniform(*DECIBELS_ABOVE) / 20)
            start = rng.integers(len(mix) - len(wave))
            mix[start : start + len(wave)] += wave
            spans.append((name, start / RATE, (start + len(wave)) / RATE, clip.parent.name))
        soundfile.write(folder / name, mix, RATE, "FLOAT")
    return pd.DataFrame(spans, columns=["file", "start", "end", "label"]).sort_values(["file", "start"])
