"""The commands and examples that the docs show are run."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import soundfile
from PIL import Image

from sparring.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))
TRAINING = ("pretrain", "train", "distill", "autoencoder", "gan", "lewis", "translation")


def blocks(language, *pages):
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands_of(*pages):
    lines = "".join(blocks("bash", *pages)).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sparring ")]


def test_commands(tmp_path, monkeypatch, rng, reviews):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    for person in range(3):
        table = pd.DataFrame({"time": np.arange(512) / 50, "x": rng.normal(size=512)})
        table.assign(activity=np.repeat(["sit", "run"], 256)).to_csv(f"logs/{person}.csv", index=False)
    for name in ("reviews.txt", "negative.txt", "positive.txt", "train.fr", "train.en", "train.de"):
        Path(name).write_text("\n".join(reviews["x"][:60]))
    first = ["README.md", *(f"docs/{page}.md" for page in ("pretraining", "classifiers"))]
    commands = commands_of(*dict.fromkeys([*first, *PAGES]))
    for command in commands:
        trains = command[command[0] == "text"] in TRAINING
        command = command[: command.index("--minutes")] if "--minutes" in command else command
        main(command + ["--minutes", "0.001"] * trains + ["--overwrite"] * ("--out" in command))
    assert len(commands) >= 30
    assert set(pd.read_csv("predictions.csv")["class"]) <= {"sit", "run"}


@pytest.mark.parametrize("kind", ["images", "audio"])
def test_the_readme_on_class_folders(kind, tmp_path, monkeypatch, stripes):
    monkeypatch.chdir(tmp_path)
    for index, (x, y) in enumerate(zip(stripes["x"], stripes["y"], strict=True)):
        (folder := Path("logs", ["low", "high"][y])).mkdir(parents=True, exist_ok=True)
        if kind == "images":
            Image.fromarray(x.transpose(1, 2, 0)).save(folder / f"{index}.png")
        else:
            soundfile.write(folder / f"{index}.wav", np.sin(np.arange(2000) * (0.3 + y + index / 99)) / 2, 8000)
    for command in commands_of("README.md"):
        command = [word for word in command if word not in ("--label-column", "activity")]
        main(command + ["--steps", "4"] * (command[0] in TRAINING))
    said = pd.read_csv("predictions.csv")
    assert (said["class"] == said["label"]).mean() > 0.9
    assert json.loads(onnxruntime.InferenceSession("tiny.onnx").get_modelmeta().custom_metadata_map["classes"]) == [
        "high",
        "low",
    ]


def test_links_lead_somewhere():
    for page in ["README.md", *PAGES]:
        prose = "".join((ROOT / page).read_text(encoding="utf-8").split("```")[::2])
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("python", *PAGES):
        exec(example, names)
    assert names["result"]["accuracy"] > 95
    assert names["mixed"].shape[0] == 16
