"""The commands and examples that the docs show are run."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.cli import main

ROOT = Path(__file__).parents[1]


def blocks(language, *pages):
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_commands(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    for person in range(3):
        table = pd.DataFrame({"time": np.arange(512) / 50, "x": rng.normal(size=512)})
        table.assign(activity=np.repeat(["sit", "run"], 256)).to_csv(f"logs/{person}.csv", index=False)
    text = "".join(blocks("bash", "README.md", "docs/pretraining.md", "docs/classifiers.md", "docs/runs.md"))
    commands = [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("sparring ")]
    for command in commands:
        limit = ["--minutes", "0.001"] if command[0] in ("pretrain", "train") else []
        command = command[: command.index("--minutes")] if "--minutes" in command else command
        main(command + limit + ["--overwrite"] * ("--out" in command))
    assert len(commands) >= 10
    assert set(pd.read_csv("predictions.csv")["class"]) <= {"sit", "run"}


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("python", "docs/python.md"):
        exec(example, names)
    assert names["result"]["accuracy"] > 95
    assert names["z"].shape == (32, 32)
