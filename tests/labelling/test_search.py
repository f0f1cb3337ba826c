import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import sparring
from sparring.cli import main


def test_by_id_path_or_a_file_elsewhere(pictures, tmp_path):
    model, data = pictures
    by_id = sparring.search(model, data, "red04.png", count=10)
    assert by_id["id"].str.startswith("red").all() and "red04.png" not in set(by_id["id"])
    assert by_id["similarity"].is_monotonic_decreasing
    assert sparring.search(model, data, data / "red04.png", count=10).equals(by_id)
    elsewhere = sparring.search(model, data, shutil.copy(data / "blue07.png", tmp_path / "red04.png"), count=3)
    assert elsewhere["id"][0] == "blue07.png" and elsewhere["similarity"][0] == pytest.approx(1, abs=1e-3)
    assert set(sparring.search(model, data, ["red04.png", "blue07.png"], count=30)["id"].str[:3]) == {"red", "blu"}


def test_a_span_finds_the_same_event_in_another_recording(logs, tmp_path):
    main(["search", *map(str, logs), "--like", "3.csv@20.5-23.5", "--count", "5", "--out", str(tmp_path / "found.csv")])
    found = pd.read_csv(tmp_path / "found.csv")
    assert len(found) == 5 and found["file"][0] == "5.csv" and 19 < found["start"][0] < 23
    assert not ((found["file"] == "3.csv") & (found["start"] < 23.5) & (found["end"] > 20.5)).any()


def test_a_clip_is_found_in_a_long_recording(clips, tmp_path, rng):
    wave = rng.normal(0, 0.02, 8000 * 20)
    wave[96_000:100_000] = soundfile.read(clips[1] / "high01.wav")[0]
    soundfile.write(tmp_path / "long.wav", wave, 8000)
    best = sparring.search(clips[0], tmp_path / "long.wav", clips[1] / "high03.wav").iloc[0]
    assert np.isclose([best["start"], best["end"]], [12, 12.5], atol=0.2).all()


@pytest.mark.parametrize(("like", "words"), [("nowhere", "no id of this data"), ("3.csv@900-905", "runs from 0.000")])
def test_an_example_that_is_not_there(logs, like, words):
    with pytest.raises(sparring.SparringError, match=words):
        sparring.search(*logs, like)
