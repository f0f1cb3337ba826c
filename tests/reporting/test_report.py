import base64
import html
import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import soundfile
from PIL import Image

import sparring
from sparring.analysis.neighbours import neighbours
from sparring.cli import main

HOSTILE = "<img src=x onerror=alert(1)> $a_ 猫"


def page(run):
    return (run / "report.html").read_text("utf-8")


def test_pretrain_ends_with_a_page_that_needs_nothing_else(stripes, tmp_path, closing_report):
    for index, (x, y) in enumerate(zip(stripes["x"], stripes["y"], strict=True)):
        (folder := tmp_path / "data" / [HOSTILE, "_plain"][y]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(x.transpose(1, 2, 0)).save(folder / f"secret{index}.png")
    sparring.pretrain(tmp_path / "data", run := tmp_path / "run", steps=12, views="learned", tensorboard=True)
    text = page(run)
    titles = re.findall("<h2>(.*)</h2>", text)[1:]
    assert titles == [
        "What was learned about the views",
        "Views",
        "Training",
        "Spectrum",
        "Map",
        "Nearest neighbours",
        "Outliers",
        "Near-duplicates",
        "Probe",
    ]
    assert "Untrained encoder" in text and "secret" in text and "Budget" in text
    assert HOSTILE not in text and "<script" not in text and str(tmp_path) not in text
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.{5})', text))
    drawings = [ET.fromstring(base64.b64decode(each)) for each in re.findall(r"svg\+xml;base64,([^\"]*)", text)]
    words = [word for drawing in drawings for word in drawing.itertext()]
    assert "_plain" in words and any(word.endswith("$a_ 猫") for word in words)
    assert list((run / "tensorboard").iterdir())

    sparring.report(run, no_samples=True)
    assert "image/png" not in page(run) and "secret" not in page(run) and "Spectrum" in page(run)


def test_audio_has_clips_that_play(tmp_path, rng):
    (tmp_path / "data").mkdir()
    for index in range(8):
        soundfile.write(tmp_path / "data" / f"{index}.wav", np.sin(np.arange(2400) * (index + 1) / 9) / 2, 8000)
    sparring.pretrain(tmp_path / "data", tmp_path / "run", steps=2)
    sparring.report(tmp_path / "run")
    clip = html.unescape(re.search(r'audio/mpeg;base64,([^"]*)', page(tmp_path / "run"))[1])
    (tmp_path / "clip.mp3").write_bytes(base64.b64decode(clip))
    wave, rate = soundfile.read(tmp_path / "clip.mp3")
    assert len(wave) / rate == pytest.approx(0.3, abs=0.1) and wave.std() > 0.3


@pytest.mark.parametrize(
    ("options", "level", "words"),
    [
        ({"steps": 0}, "unsure", "untrained"),
        ({"steps": 40}, "good", "learned"),
        ({"steps": 30, "views": "noise", "budget": 100}, "bad", "collapsed"),
    ],
)
def test_the_verdict_follows_the_run(rng, tmp_path, options, level, words):
    x = np.sin(np.arange(40) * rng.uniform(0.1, 1.5, (48, 3, 1)) + rng.uniform(0, 6, (48, 3, 1))).astype(np.float32)
    sparring.pretrain(x, tmp_path / "run", **options)
    found = sparring.report(tmp_path / "run", x)
    assert found["level"] == level and words in found["verdict"]


def test_copies_and_outliers_are_found(rng):
    z = rng.normal(size=(1200, 16)) * 0.3 + np.eye(16)[np.arange(1200) % 3] * 3
    z[900], z[7] = z[40] + 1e-3, -np.eye(16)[9] * 3
    near = neighbours(z)
    assert near.near_duplicates() == [(40, 900)]
    assert near.outliers()[0] == 7


def test_compare_draws_three_maps_and_both_spectra(waves_file, tmp_path, capsys):
    for seed in (0, 1):
        sparring.pretrain(waves_file, tmp_path / f"run{seed}", steps=0, seed=seed)
    main(
        list(
            map(
                str,
                ["compare", tmp_path / "run0", tmp_path / "run1", waves_file, "--out", tmp_path / "c.html", "--json"],
            )
        )
    )
    found = json.loads(capsys.readouterr().out)
    assert found["cka"]["layers"][0][0] == "encoder.layers.0" and found["cka"]["layers"][0][-1] == "head"
    between = np.array(found["cka"]["between"])
    assert between.shape == (6, 6) and 0.5 < between[0, 0] < 0.999
    assert set(found["spectra"][1]) == {"backbone", "head"}
    assert (tmp_path / "c.html").read_text("utf-8").count("<img") == 5


def test_an_image_classifier_is_compared_by_the_layers_that_give_a_row_a_sample(rng):
    pictures = {"x": rng.integers(256, size=(12, 3, 24, 24), dtype="uint8"), "y": [0, 1] * 6}
    found = sparring.compare(sparring.pretrain(pictures, steps=0), sparring.train(pictures, steps=0), pictures)
    assert found["cka"]["layers"][1][-1] == "classifier"
