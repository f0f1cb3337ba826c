"""Generated inputs. Each function writes one at the path that it is given."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import soundfile
from PIL import Image

_CLASSES, _SOUND_RATE, _SENSOR_RATE = 5, 44_100, 50
_SYLLABLES = [consonant + vowel for consonant in "bdhlmnst" for vowel in "aeiou"]
_WORDS = "the a food film staff room was is not very quite and but great awful dull kind slow fresh really"


def _in_class_folder(path: Path, index: int, suffix: str) -> Path:
    (folder := path / f"class {index % _CLASSES}").mkdir(parents=True, exist_ok=True)
    return folder / f"{index}{suffix}"


def pictures(path: Path, count: int, size: tuple[int, int]) -> None:
    rng = np.random.default_rng(0)
    # Grain gives a file the size, and so the decoding time, of a photograph.
    grain = rng.integers(12, size=(size[1], size[0], 1), dtype=np.uint8)
    for index in range(count):
        coarse = rng.integers(200, size=(4, 4, 3), dtype=np.uint8)
        coarse[:, index % _CLASSES % 4, index % _CLASSES % 3] += 40
        smooth = np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR))
        Image.fromarray(smooth + grain).save(_in_class_folder(path, index, ".jpg"), quality=90)


def sounds(path: Path, count: int, seconds: int, channels: int) -> None:
    rng, times = np.random.default_rng(0), np.arange(_SOUND_RATE) / _SOUND_RATE
    hiss = rng.normal(0, 0.01, (_SOUND_RATE, channels))
    for index in range(count):
        with soundfile.SoundFile(_in_class_folder(path, index, ".wav"), "w", _SOUND_RATE, channels) as file:
            for pitch in rng.normal(300 + 100 * (index % _CLASSES), 60, seconds):
                file.write(0.2 * np.sin(2 * np.pi * pitch * times)[:, None] + hiss)


def logs(path: Path, count: int, rows: int) -> None:
    rng, steps = np.random.default_rng(0), np.arange(rows)
    path.mkdir()
    for index in range(count):
        activity = (steps // 500 + index) % _CLASSES
        axes = {name: (np.sin(steps * (activity + 1) / 9) + rng.normal(size=rows)).round(4) for name in "xyz"}
        names = pyarrow.array(["sit", "stand", "walk", "run", "cycle"]).take(activity)
        table = pyarrow.table({"time": steps / _SENSOR_RATE, **axes, "activity": names})
        pyarrow.csv.write_csv(table, path / f"{index}.csv", pyarrow.csv.WriteOptions(quoting_style="none"))


def lines(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    words = np.array(_WORDS.split() * 200 + [first + second for first in _SYLLABLES for second in _SYLLABLES])
    rows = zip(rng.choice(words, (count, 12)).tolist(), rng.integers(3, 13, count), strict=True)
    path.mkdir()
    (path / "lines.txt").write_text("".join(" ".join(row[:length]) + "\n" for row, length in rows), "utf-8")


INPUTS: dict[str, Callable[[Path], None]] = {
    "100 images": partial(pictures, count=100, size=(24, 24)),
    "100,000 images": partial(pictures, count=100_000, size=(24, 24)),
    "100 12-megapixel JPEGs": partial(pictures, count=100, size=(4000, 3000)),
    "100 clips": partial(sounds, count=100, seconds=1, channels=1),
    "10,000 clips": partial(sounds, count=10_000, seconds=1, channels=1),
    "an hour of audio": partial(sounds, count=1, seconds=3600, channels=2),
    "100 logs": partial(logs, count=100, rows=1000),
    "10 million rows": partial(logs, count=1, rows=10_000_000),
    "100 lines": partial(lines, count=100),
    "a million lines": partial(lines, count=1_000_000),
}
