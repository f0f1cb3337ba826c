"""Models and a run of format 2. If a change breaks these, migrate; never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sparring

STORED = Path(__file__).with_name("2")
EXPECTED = np.load(STORED / "expected.npz")
DATA = {
    **dict.fromkeys(["sensors", "probed", "anomaly", "tags", "number", "run"], "series.npz"),
    **dict.fromkeys(["images", "pictures"], "images.npz"),
    **dict.fromkeys(["student", "public", "autoencoder"], "lines.txt"),
    "audio": "clips",
}


def distance(found, name):
    return np.linalg.norm(found - EXPECTED[name]) / np.linalg.norm(EXPECTED[name])


@pytest.mark.parametrize("name", DATA)
def test_a_model_gives_what_it_gave(name):
    model, data = sparring.load(STORED / name), STORED / DATA[name]
    assert distance(sparring.embed(model, data)[:4], name) < 2e-3
    assert model.knows_usual == (f"{name} answers" in EXPECTED)
    if model.knows_usual:
        answers = sparring.predict(model, data).select_dtypes(["float32", "float64"]).to_numpy(float)
        assert distance(answers, f"{name} answers") < 1e-2


def test_the_gan_writes():
    assert len(sparring.text.sample(STORED / "gan", 3)) == 3


def test_a_stopped_run_goes_on(tmp_path):
    run, data = shutil.copytree(STORED / "run", tmp_path / "run"), STORED / "series.npz"
    embeddings = sparring.embed(sparring.resume(run, data), data)[:4]
    assert distance(embeddings, "resumed") < distance(embeddings, "run") / 2
