"""Small models of each kind with their data and their exported files, made once."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import sparring


class Case(NamedTuple):
    model: sparring.Model
    data: Path
    file: Path


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SPARRING_CACHE", str(folder / "cache"))
        yield folder


def case_of(data, **reading):
    model = sparring.probe(sparring.pretrain(data, steps=0, **reading), data, **reading).classifier
    sparring.export(model, data.with_suffix(".onnx"), standalone=True)
    return Case(model, data, data.with_suffix(".onnx"))


@pytest.fixture(scope="package")
def sensors(folder):
    """Six logs at 50 Hz, each of which sits for 8 s, runs for 8 s, and does both again."""
    rng, time = np.random.default_rng(0), np.arange(1600) / 50
    (folder / "logs").mkdir()
    running = time % 16 >= 8
    for number in range(6):
        x, y = rng.normal(0, 0.1, (2, 1600)) + running * np.sin([14 * time, 14 * time + 1])
        table = pd.DataFrame({"time": time, "x": x, "y": y + 1, "activity": np.where(running, "run", "sit")})
        table.round(4).to_csv(folder / "logs" / f"{number}.csv", index=False)
    return case_of(folder / "logs", label_column="activity", window=64)


@pytest.fixture(scope="package")
def noise_with():
    def sound(seconds, tones, rate=8000, seed=0):
        """Quiet noise with a tone for each (start, end, hertz)."""
        time = np.arange(round(seconds * rate)) / rate
        wave = np.random.default_rng(seed).normal(0, 0.003 * (rate / 8000) ** 0.5, len(time))
        for start, end, hertz in tones:
            wave += 0.2 * np.sin(2 * np.pi * hertz * time) * ((start <= time) & (time < end))
        return wave.astype(np.float32)

    return sound


@pytest.fixture(scope="package")
def sounds(folder, noise_with):
    """Clips of one second, with a low tone, a high one or none at some time in them."""
    rng = np.random.default_rng(0)
    for name, hertz in {"low": 400, "high": 2000, "background": 0}.items():
        (folder / "clips" / name).mkdir(parents=True)
        for number in range(24):
            start = max(rng.uniform(-0.8, 0.85), 0)
            wave = noise_with(1, [(start, start + rng.uniform(0.15, 1.6), hertz)], seed=number + hertz)
            soundfile.write(folder / "clips" / name / f"{number}.wav", wave, 8000)
    return case_of(folder / "clips")


@pytest.fixture(scope="package")
def pictures(folder):
    """Stripes of two directions, in pictures of many sizes."""
    rng = np.random.default_rng(0)
    for number in range(40):
        rows, columns = np.meshgrid(*(np.linspace(0, 16, side) for side in rng.integers(12, 70, 2)), indexing="ij")
        bands = np.sin((rows if number % 2 else columns) + rng.uniform(0, 6))[..., None]
        pixels = (80 * bands + rng.normal(128, 10, (*rows.shape, 3))).clip(0, 255).astype(np.uint8)
        (place := folder / "pictures" / ["upright", "lying"][number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(place / f"{number}.png")
    return case_of(folder / "pictures", size=16)
