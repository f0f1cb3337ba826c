"""Models and runs of format 1. If a change breaks these, migrate; never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparring

STORED = Path(__file__).with_name("1")
EXPECTED = np.load(STORED / "expected.npz")
DATA = {
    "sensors": "series.npz",
    "run": "series.npz",
    "images": "images.npz",
    "audio": "clips",
    "student": "lines.txt",
    "autoencoder": "lines.txt",
}


def distance(model, data, name):
    return np.linalg.norm(sparring.embed(model, STORED / data)[:4] - EXPECTED[name]) / np.linalg.norm(EXPECTED[name])


@pytest.mark.parametrize("name", DATA)
def test_a_model_gives_what_it_gave(name):
    assert distance(STORED / name, DATA[name], name) < 1e-3


def test_classes_and_writers_survive():
    assert set(sparring.predict(STORED / "sensors", STORED / "series.npz")["class"]) <= {0, 1}
    assert [len(sparring.text.sample(STORED / name, 3)) for name in ("gan", "autoencoder")] == [3, 3]


def test_a_stopped_run_goes_on_and_is_reported(tmp_path):
    run, data = shutil.copytree(STORED / "run", tmp_path / "run"), STORED / "series.npz"
    assert sparring.load(run).info["steps"] == 3
    model = sparring.resume(run, data)
    assert model.info["finished"] and model.info["steps"] == 6
    assert distance(model, data, "resumed") < distance(model, data, "run") / 2
    assert sparring.report(run, data)["out"].exists()


@pytest.mark.parametrize(
    "name", ["train", "distill", "inversion", "belief", "degan", "text-student", "autoencoder", "gan", "translation"]
)
def test_a_stopped_run_of_each_job_goes_on(name, tmp_path):
    run, series = shutil.copytree(STORED / "stopped" / name, tmp_path / "run"), dict(np.load(STORED / "series.npz"))
    texts = (STORED / "lines.txt").read_text("utf-8").split("\n")
    data = {"train": series, "text-student": None, "autoencoder": texts, "gan": texts, "translation": [texts] * 3}.get(
        name, series["x"]
    )
    teacher = f"hf:{STORED / 'stopped' / 'bert'}" if name == "text-student" else STORED / "sensors"
    assert sparring.load(run).info["steps"] == 3
    assert sparring.resume(run, data, teacher=teacher).info["finished"]
    assert sparring.load(run).info["steps"] >= 6


def test_a_run_on_a_resampled_table_goes_on_unless_the_table_changed(tmp_path):
    run, table = shutil.copytree(STORED / "stopped" / "table", tmp_path / "run"), pd.read_csv(STORED / "uneven.csv")
    table.assign(x=table["x"] + 0.1).to_csv(tmp_path / "uneven.csv", index=False)
    with pytest.raises(sparring.SparringError, match="has changed"):
        sparring.resume(run, tmp_path / "uneven.csv")
    assert sparring.resume(run, STORED / "uneven.csv").info["steps"] == 6
