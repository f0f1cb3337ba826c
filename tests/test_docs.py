"""The commands and examples that the docs show are run."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))
TRAINING = ("pretrain", "train", "distill", "autoencoder", "gan", "lewis", "translation")


def blocks(language, *pages):
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_commands(tmp_path, monkeypatch, rng, reviews):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    for person in range(3):
        table = pd.DataFrame({"time": np.arange(512) / 50, "x": rng.normal(size=512)})
        table.assign(activity=np.repeat(["sit", "run"], 256)).to_csv(f"logs/{person}.csv", index=False)
    for name in ("reviews.txt", "negative.txt", "positive.txt", "train.fr", "train.en", "train.de"):
        Path(name).write_text("\n".join(reviews["x"][:60]))
    first = ["README.md", *(f"docs/{page}.md" for page in ("pretraining", "classifiers"))]
    text = "".join(blocks("bash", *dict.fromkeys([*first, *PAGES])))
    commands = [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("sparring ")]
    for command in commands:
        trains = command[command[0] == "text"] in TRAINING
        command = command[: command.index("--minutes")] if "--minutes" in command else command
        main(command + ["--minutes", "0.001"] * trains + ["--overwrite"] * ("--out" in command))
    assert len(commands) >= 30
    assert set(pd.read_csv("predictions.csv")["class"]) <= {"sit", "run"}


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("python", *PAGES):
        exec(example, names)
    assert names["result"]["accuracy"] > 95
    assert names["z"].shape == (32, 32)
