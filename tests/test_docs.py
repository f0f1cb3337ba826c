"""The commands and examples that the docs show are run, with few steps. Blocks marked `console` are not."""

import io
import re
import shlex
import sys
import webbrowser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from sparring.cli import main
from sparring.labelling.label import LabellingPage

ROOT = Path(__file__).parents[1]
PAGES = sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))
GUIDES = sorted(f"docs/guides/{page.name}" for page in (ROOT / "docs" / "guides").glob("*.md"))
TRAINING = ("pretrain", "train", "distill", "dagan", "autoencoder", "gan", "lewis", "translation")


def blocks(language, *pages):
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run the commands of some pages in a new folder, and return how many there were."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LabellingPage, "wait", LabellingPage.close)
    monkeypatch.setattr(webbrowser, "open", lambda *_, **__: True)

    def run(*pages, steps):
        lines = "".join(blocks("bash", *pages)).splitlines()
        commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sparring ")]
        for command in commands:
            if "<" in command:
                *command, _, piped = command
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(piped).read_bytes())))
            command = command[: command.index("--minutes")] if "--minutes" in command else command
            trains = command[command[0] == "text"] in TRAINING
            replaces = "--out" in command and "--append" not in command
            main(command + ["--steps", str(steps)] * trains + ["--overwrite"] * replaces)
        return len(commands)

    return run


def write_pictures(folder, stripes):
    Path(folder).mkdir()
    for index, x in enumerate(stripes["x"]):
        Image.fromarray(x.transpose(1, 2, 0)).save(f"{folder}/{index}.png")
    return pd.Series(np.array(["across", "down"])[stripes["y"]], [f"{index}.png" for index in range(len(stripes["y"]))])


def test_the_reference_pages(follow, rng, reviews):
    Path("logs").mkdir()
    for person in range(3):
        activity = np.repeat(["sit", "run"], 512)
        x = rng.normal(size=1024) * np.where(activity == "run", 2, 0.2)
        table = pd.DataFrame({"time": np.arange(1024) / 50, "x": x, "activity": activity})
        table.to_csv(f"logs/{person}.csv", index=False)
    for name in ("reviews.txt", "negative.txt", "positive.txt", "train.fr", "train.en", "train.de"):
        Path(name).write_text("\n".join(reviews["x"][:60]))
    first = [f"docs/{page}.md" for page in ("pretraining", "classifiers")]
    assert follow(*dict.fromkeys([*first, *PAGES]), steps=2) >= 30
    assert set(pd.read_csv("predictions.csv")["class"]) == {"sit", "run"}


def test_the_readme_and_the_guide_to_images(follow, stripes):
    truth = write_pictures("pictures", stripes)
    truth[:12].rename_axis("id").rename("label").to_csv("labels.csv")
    for page in ("README.md", "docs/guides/images.md"):
        Path("answers.csv").unlink(missing_ok=True)
        follow(page, steps=20)
        said = pd.read_csv("answers.csv", index_col="id")["class"]
        assert (said == truth[said.index]).mean() > 0.9
    assert Path("small.onnx").stat().st_size < 200_000


def test_the_guide_to_an_alarm(follow, rng, capsys):
    def write(path, knock):
        time = np.arange(3000) / 50
        shaking = np.sin(9 * time + rng.uniform(0, 6)) + rng.normal(0, 0.1 + knock * (time >= 40))
        pd.DataFrame({"time": time, "shaking": shaking, "flow": rng.normal(5, 0.1, 3000)}).to_csv(path, index=False)

    Path("healthy").mkdir()
    for day in range(5):
        write(f"healthy/{day}.csv", 0)
    write("today.csv", 2)
    follow("docs/guides/alarm.md", steps=5)
    alarms, printed = pd.read_csv("alarms.csv"), capsys.readouterr().out
    assert alarms[alarms["start"] >= 40]["unknown"].all()
    assert alarms[alarms["end"] <= 40]["unknown"].mean() < 0.2
    live = pd.read_csv(io.StringIO(printed[printed.rindex("\n", 0, printed.rindex("novelty")) :]))
    assert live["unknown"].tolist() == alarms["unknown"].tolist()


def test_the_guide_to_events(follow, rng):
    Path("field").mkdir()
    time, calls = np.arange(36 * 8000) / 8000, []
    for name in ("dawn", "noon", "dusk", "night"):
        wave = rng.normal(0, 0.01, len(time))
        for index, start in enumerate(range(2, 33, 5)):
            wave += 0.3 * np.sin(2 * np.pi * (2500, 400)[index % 2] * time) * (abs(time - start - 1) < 1)
            calls.append(
                {"file": f"{name}.wav", "start": start, "end": start + 2, "label": ("wren", "frog")[index % 2]}
            )
        soundfile.write(f"field/{name}.wav", wave, 8000)
    truth = pd.DataFrame(calls)
    truth[truth["file"] != "night.wav"].to_csv("calls.csv", index=False)
    follow("docs/guides/events.md", steps=5)
    found, wanted = (table[table["file"] == "night.wav"] for table in (pd.read_csv("events.csv"), truth))
    assert found["class"].tolist() == wanted["label"].tolist()
    np.testing.assert_allclose(found[["start", "end"]], wanted[["start", "end"]], atol=0.8)
    assert len(list(Path("tracks").iterdir())) == 4


def test_links_lead_somewhere():
    for page in ["README.md", "CHANGELOG.md", *PAGES, *GUIDES]:
        prose = "".join((ROOT / page).read_text(encoding="utf-8").split("```")[::2])
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                page,
                anchor,
            )


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("python", "docs/python.md"):
        exec(example, names)
    assert names["result"]["accuracy"] > 95
    assert names["mixed"].shape[0] == 16
    for example in blocks("python", *(page for page in PAGES if page != "docs/python.md")):
        exec(example, names)
