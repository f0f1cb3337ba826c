import base64
import html
import json
import re
import shlex
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from PIL import Image

import sparring
from sparring.cli import main

HOSTILE = "<img src=x onerror=alert(1)> $a_ 猫"


def page(run):
    return (run / "report.html").read_text("utf-8")


def commands(run):
    return [shlex.split(html.unescape(each)) for each in re.findall("(?s)<code>(.*?)</code>", page(run))]


def test_pretrain_ends_with_a_page_that_needs_nothing_else(stripes, tmp_path, monkeypatch, closing_report):
    monkeypatch.chdir(tmp_path)
    for index, (x, y) in enumerate(zip(stripes["x"], stripes["y"], strict=True)):
        (folder := tmp_path / "data" / [HOSTILE, "_plain"][y]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(x.transpose(1, 2, 0)).save(folder / f"secret{index}.png")
    sparring.pretrain(tmp_path / "data", run := tmp_path / "run", steps=12, views="learned", tensorboard=True)
    text = page(run)
    titles = re.findall("<h2>(.*)</h2>", text)[1:]
    assert titles == [
        "What to do next",
        "Probe",
        "Map",
        "Nearest neighbours",
        "Likely label mistakes",
        "Duplicates",
        "Outliers",
        "What was learned about the views",
        "Views",
        "Training",
        "Spectrum",
    ]
    assert text.index("95% interval") < text.index("<h2>") and "hf:facebook/dinov2-small" in text
    assert "Untrained encoder" in text and "secret" in text and "Budget" in text
    assert HOSTILE not in text and "<script" not in text and str(tmp_path) not in text
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.{5})', text))
    drawings = [ET.fromstring(base64.b64decode(each)) for each in re.findall(r"svg\+xml;base64,([^\"]*)", text)]
    words = [word for drawing in drawings for word in drawing.itertext()]
    assert "_plain" in words and any(word.endswith("$a_ 猫") for word in words)
    assert list((run / "tensorboard").iterdir())

    sparring.report(run, no_samples=True)
    assert "image/png" not in page(run) and "secret" not in page(run) and "Spectrum" in page(run)
    assert commands(run)[0][:4] == ["sparring", "probe", "RUN", "DATA"]


def test_audio_has_clips_that_play(tmp_path, closing_report):
    (tmp_path / "data").mkdir()
    for index in range(8):
        soundfile.write(tmp_path / "data" / f"{index}.wav", np.sin(np.arange(2400) * (index + 1) / 9) / 2, 8000)
    sparring.pretrain(tmp_path / "data", tmp_path / "run", steps=2)
    assert commands(tmp_path / "run")[-1][:3] == ["sparring", "label", "hf:openai/whisper-tiny"]
    clip = html.unescape(re.search(r'audio/mpeg;base64,([^"]*)', page(tmp_path / "run"))[1])
    (tmp_path / "clip.mp3").write_bytes(base64.b64decode(clip))
    wave, rate = soundfile.read(tmp_path / "clip.mp3")
    assert len(wave) / rate == pytest.approx(0.3, abs=0.1) and wave.std() > 0.3


@pytest.mark.parametrize(
    ("options", "level", "words"),
    [
        ({"steps": 0}, "unsure", "untrained"),
        ({"steps": 120}, "good", "learned"),
        ({"steps": 30, "views": "noise", "budget": 100}, "bad", "collapsed"),
    ],
)
def test_the_verdict_follows_the_run(rng, tmp_path, options, level, words):
    x = np.sin(np.arange(40) * rng.uniform(0.1, 1.5, (48, 3, 1)) + rng.uniform(0, 6, (48, 3, 1))).astype(np.float32)
    sparring.pretrain(x, tmp_path / "run", **options)
    found = sparring.report(tmp_path / "run", x)
    assert found["level"] == level and words in found["verdict"]


@pytest.mark.parametrize(
    ("verb", "labels"), [("pretrain", ["sit", "run"]), ("pretrain", [0.5, 2.5]), ("train", ["a;b", "b"])]
)
def test_logs_end_with_a_page_whose_commands_run(verb, labels, tmp_path, rng, monkeypatch, closing_report):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "-my logs; $(it's)").mkdir()
    for number in range(5):
        x = np.sin(np.arange(640) * np.repeat([0.2, 0.9], 320)) + rng.normal(0, 0.3, 640)
        table = pd.DataFrame({"time": np.arange(640) / 50, "x": x, "what's on": np.repeat(labels, 320)})
        table.to_csv(data / f"{number}.csv", index=False)
    getattr(sparring, verb)(data, run := tmp_path / "a run", steps=2, label_column="what's on")
    assert 'class="trace"' in page(run) and "hf:" not in page(run)
    first = [f"./{data.name}" if word == "NEW_DATA" else word for word in commands(run)[0]]
    main(first[1:])
    assert (tmp_path / first[-1]).exists()


def test_the_report_lists_what_audit_does_and_leaves_the_callers_seeds(waves, tmp_path, monkeypatch):
    waves["x"][5], waves["x"][40], waves["y"][20] = 0, waves["x"][2], 1
    sparring.pretrain(waves, tmp_path / "run", steps=2)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("The GPUs were seeded."))
    before = torch.initial_seed()
    sparring.report(tmp_path / "run", waves)
    assert torch.initial_seed() == before
    worst = sparring.audit(tmp_path / "run", waves).query("rank == 1")
    assert worst["id"].tolist() == ["20", "40", "5"]
    assert all(f"{reason}</figcaption>" in page(tmp_path / "run") for reason in worst["reason"])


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


def test_each_compared_model_reads_the_data_as_it_remembers(rng, tmp_path):
    pd.DataFrame(rng.normal(3, 1, (600, 2)), columns=["x", "y"]).to_csv(log := tmp_path / "log.csv", index=False)
    sparring.pretrain(log, plain := tmp_path / "plain", steps=0, window=16, rate=50)
    sparring.pretrain(log, scaled := tmp_path / "scaled", steps=0, window=16, rate=50, scale=10)
    for pair in ((plain, scaled), (scaled, plain)):
        assert np.diag(sparring.compare(*pair, log)["cka"]["between"]).min() > 0.999


def test_models_that_differ_only_in_their_reading_are_each_given_their_own(rng, tmp_path):
    pd.DataFrame(rng.normal(3, 1, (600, 2)), columns=["x", "y"]).to_csv(log := tmp_path / "log.csv", index=False)
    plain, scaled = tmp_path / "plain", tmp_path / "scaled"
    spec = sparring.pretrain(log, plain, steps=0, window=16, rate=50).spec
    assert sparring.pretrain(log, scaled, steps=0, init=plain, scale=2).spec == spec
    beside_plain, alone = (sparring.compare(first, scaled, log)["spectra"][1] for first in (plain, scaled))
    assert beside_plain == alone
