"""Exported files outside a full install: in a new, light environment, and in other languages."""

import copy
import json
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import soundfile
from PIL import Image

import sparring
from sparring.modalities import modality_of
from sparring.settings import Reading

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def bare_answers(file, value):
    session = onnxruntime.InferenceSession(file)
    outputs = session.run(None, {session.get_inputs()[0].name: value})
    return {each.name: output for each, output in zip(session.get_outputs(), outputs, strict=True)}


def assert_agrees(answers, expected, tolerance):
    assert answers["class"].tolist() == expected["class"].tolist()
    for name in ("confidence", "novelty"):
        np.testing.assert_allclose(answers[name], expected[name], atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_the_graph_takes_the_bytes_of_a_picture_of_any_size(pictures, mode, tmp_path):
    for path in sorted(pictures.data.glob("*/[0-2].png")):
        picture = Image.open(path).convert(mode)
        if mode == "RGBA":
            picture.putalpha(230)
        picture.save(tmp_path / "picture.png")
        answers = bare_answers(pictures.file, np.atleast_3d(picture)[None])
        expected = pd.DataFrame([sparring.runtime.Predictor(pictures.file)(tmp_path / "picture.png")])
        assert_agrees(answers, expected, 0.05)


@pytest.mark.parametrize("seconds", [0.3, 1, 1.01, 1.2, 7])
def test_the_graph_takes_a_sound_of_any_length(sounds, noise_with, seconds, tmp_path):
    waves = np.stack([noise_with(seconds, [(0.1, 3, 400)]), noise_with(seconds, [(0.2, 6, 2000)])])
    for number, wave in enumerate(waves):
        soundfile.write(tmp_path / f"{number}.wav", wave, 8000, "FLOAT")
    answers, expected = bare_answers(sounds.file, waves), sparring.predict(sounds.model, tmp_path)
    assert_agrees(answers, expected, 2e-3)
    assert answers["unknown"].tolist() == expected["unknown"].tolist()
    np.testing.assert_allclose(answers["probabilities"], expected["p_" + answers["names"]], atol=2e-3)


def test_the_graph_scales_and_blanks_channels_as_the_reader_does(sensors, rng, tmp_path):
    spec = replace(sensors.model.spec, reading=Reading(scale=("x=0.1",), ignore_columns=("y",)))
    model = copy.copy(sensors.model)
    model.spec, model.modality = spec, modality_of(spec)
    sparring.export(model, tmp_path / "model.onnx", standalone=True)
    window = rng.normal(0, 3, (2, 64)).astype(np.float32)
    expected = sparring.predict(sensors.model, np.float32([[window[0] / 10, np.full(64, model.spec.mean[1])]]))
    assert_agrees(bare_answers(tmp_path / "model.onnx", window[None]), expected, 2e-3)
    assert_agrees(pd.DataFrame([sparring.runtime.Predictor(tmp_path / "model.onnx")(window)]), expected, 2e-3)


def test_the_metadata_lists_only_what_is_left_to_do(sounds, sensors):
    def duties(file):
        return set(json.loads(onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map["input"]))

    assert duties(sounds.file) == {"kind", "rate", "steps"}
    assert duties(sensors.file) == {"kind", "rate", "channels", "window", "hop", "steps"}


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_the_node_example(pictures, tmp_path):
    example = shutil.copytree(
        ROOT / "examples" / "node", tmp_path / "node", ignore=shutil.ignore_patterns("node_modules")
    )
    run(shutil.which("npm"), "install", "--ignore-scripts", "--no-audit", "--prefer-offline", cwd=example)
    picture = pictures.data / "lying" / "3.png"
    answer = json.loads(run("node", "classify.js", pictures.file, picture, cwd=example))
    expected = sparring.predict(pictures.model, picture).iloc[0]
    assert answer == pytest.approx(expected[list(answer)].to_dict(), abs=0.05)


def test_the_light_install(sensors, sounds, pictures, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(sys.executable, ROOT / "light" / "install.py", light := tmp_path / "light")
    command = shutil.which("sparring", path=light / ("Scripts" if sys.platform == "win32" else "bin"))
    for case in (sensors, sounds, pictures):
        run(command, "predict", case.file, case.data, "--out", out := tmp_path / f"{case.data.name}.csv")
        assert pd.read_csv(out)["class"].tolist() == sparring.predict(case.model, case.data)["class"].tolist()
    assert not list(light.rglob("torch"))
    assert sum(path.lstat().st_size for path in light.rglob("*")) < 300e6


def test_the_light_package_asks_for_the_same_versions():
    full, light = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"] for folder in (".", "light")
    )
    assert light["version"] == full["version"]
    assert light["requires-python"] == full["requires-python"]
    assert set(light["dependencies"]) - set(full["dependencies"]) == {"onnxruntime>=1.32", "protobuf"}
    assert "onnxruntime>=1.32" in full["optional-dependencies"]["onnx"]
