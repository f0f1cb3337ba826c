import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import sparring


def _untrained(data, folder):
    """Session fixtures are made before the one that gives each test a cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARRING_CACHE", str(folder / "cache"))
        sparring.pretrain(data, steps=0).save(folder / "model")
    return folder / "model", data


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """A model, and six logs that rest and walk in turn. Only `3.csv` and `5.csv` shake, from 20 to 24 s."""
    folder, draw, time = tmp_path_factory.mktemp("logs"), np.random.default_rng(0), np.arange(2560) / 50
    (folder / "logs").mkdir()
    for number in range(6):
        values = np.sin(9 * time[:, None] + np.arange(3)) * (time // 12.8 % 2)[:, None]
        if number in (3, 5):
            values[1000:1200] = 2 * np.sin(70 * time[1000:1200, None]) + draw.normal(size=(200, 3))
        table = pd.DataFrame(values + draw.normal(0, 0.1, values.shape), columns=["x", "y", "z"]).round(4)
        table.assign(time=time).to_csv(folder / "logs" / f"{number}.csv", index=False)
    return _untrained(folder / "logs", folder)


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """A model, and blotchy pictures that are reddish or bluish, as their names say."""
    folder, draw = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    (folder / "pictures").mkdir()
    for number in range(60):
        blotches = draw.integers(110, size=(10, 10, 1)) + [(70, 20, 0), (0, 20, 70)][number % 2]
        image = Image.fromarray(blotches.astype(np.uint8)).resize((40, 40), Image.Resampling.BICUBIC)
        image.save(folder / "pictures" / f"{['red', 'blue'][number % 2]}{number:02}.png")
    return _untrained(folder / "pictures", folder)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A model, and half-second tones that are low or high, as their names say."""
    folder, draw = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    (folder / "clips").mkdir()
    for number in range(30):
        wave = np.sin(np.arange(4000) * (0.3 + number % 2 + number / 300)) / 2 + draw.normal(0, 0.02, 4000)
        soundfile.write(folder / "clips" / f"{['low', 'high'][number % 2]}{number:02}.wav", wave, 8000)
    return _untrained(folder / "clips", folder)
