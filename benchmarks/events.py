"""Events in the raw HAPT recordings and in five-minute mixes of ESC-10 clips, beside unsmoothed windows.

python -m benchmarks.events DATA WORK {hapt,esc10} [--split validation] [--encoder MODEL | --steps N]
"""

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import sparring
from benchmarks import mixes
from benchmarks.runs import finished_run
from sparring.data import load
from sparring.runtime.event_scores import event_f1, second_f1
from sparring.settings import Reading

Encoder = Callable[[Path, Path], object]
"""From the training data and a run folder to the model to probe."""

BACKGROUND_CLIPS, TRAINING_MIXES, SCORED_MIXES = 24, 12, 4


def merged_windows(model: sparring.Model, recordings: Path) -> pd.DataFrame:
    """The control: each window speaks for the hop about its middle, and equal neighbours are joined."""
    table = sparring.predict(model, recordings, per_window=True).sort_values(["file", "start"])
    middle, hop = (table["start"] + table["end"]) / 2, table["start"].diff().median()
    table = table.assign(start=middle - hop / 2, end=middle + hop / 2, **{"class": table["class"].str.split(";")})
    table = table.explode("class").sort_values(["file", "class", "start"], ignore_index=True)
    before = table.shift()
    runs = (
        (table[["file", "class"]] != before[["file", "class"]]).any(axis=1) | (table["start"] > before["end"] + 0.01)
    ).cumsum()
    found = table.groupby(runs).agg({"file": "first", "class": "first", "start": "min", "end": "max"})
    return found[~found["class"].isin(["", "background"])]


def scores(model: sparring.Model, recordings: Path, spans: pd.DataFrame) -> dict[str, dict[str, float]]:
    truth = spans.rename(columns={"label": "class"})
    found = {"events": sparring.predict(model, recordings, events=True), "windows": merged_windows(model, recordings)}
    return {
        name: {"event_f1": round(event_f1(table, truth), 3), "second_f1": round(second_f1(table, truth), 3)}
        for name, table in found.items()
    }


def copied(files: list[Path], root: Path, folder: Path) -> Path:
    for file in files:
        (copy := folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
    return folder


def hapt(data: Path, work: Path, validation: bool, encoder: Encoder) -> dict[str, object]:
    train, test = data / "hapt" / "train", data / "hapt" / "test"
    if validation:
        files = sorted(train.iterdir())
        held_out = [file for file in files if int(file.name[4:6]) > 22]
        train, test = (
            copied(sorted({*files} - {*held_out}), train, work / "fit"),
            copied(held_out, train, work / "scored"),
        )
    start = encoder(train, work / "run")
    model = sparring.probe(start, train, out=work / "classifier", overwrite=True, label_column="activity").classifier
    return {"classes": scores(model, test, load(test, Reading(label_column="activity")).spans())}


def esc10(data: Path, work: Path, validation: bool, encoder: Encoder) -> dict[str, object]:
    """From a folder of clips with some of the background, and from labelled mixes of the same clips."""
    root = data / "esc10" / "train"
    train, test = (sorted((data / "esc10" / part).glob("*/*")) for part in ("train", "test"))
    if validation:
        train, test = [clip for clip in train if clip.name[0] != "3"], [clip for clip in train if clip.name[0] == "3"]
    truth = mixes.write_mixes(test, work / "scored", SCORED_MIXES, seed=1)
    mixes.write_mixes(train, work / "mixes", TRAINING_MIXES, seed=2).to_csv(work / "spans.csv", index=False)
    clips, rng = copied(train, root, work / "clips"), np.random.default_rng(3)
    (clips / "background").mkdir(exist_ok=True)
    for number in range(BACKGROUND_CLIPS):
        soundfile.write(clips / "background" / f"{number}.wav", mixes.background(rng, 5), mixes.RATE)
    labelled = {"clips": (clips, {}), "mixes": (work / "mixes", {"labels": work / "spans.csv", "task": "tags"})}
    return {
        name: scores(
            sparring.probe(
                encoder(source, work / f"run-{name}"), source, out=work / f"from-{name}", overwrite=True, **options
            ).classifier,
            work / "scored",
            truth,
        )
        for name, (source, options) in labelled.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("name", choices=["hapt", "esc10"])
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--encoder", help="a pretrained or public model to use, in place of a run")
    parser.add_argument("--steps", type=int, help="of the run, in place of the default")
    given = parser.parse_args()

    def encoder(source: Path, run: Path) -> object:
        return given.encoder or finished_run(sparring.pretrain, source, run, steps=given.steps)

    measure = hapt if given.name == "hapt" else esc10
    print(json.dumps(measure(given.data, given.work / given.name / given.split, given.split == "validation", encoder)))
