"""The benchmark data sets, and validation splits carved from their training parts."""

import shutil
from pathlib import Path

import numpy as np

from benchmarks.runs import part
from sparring.data import Samples, load

# The headline run has all cores; each of the other rows has one.
HEADLINE_MINUTES = {"hapt-windows": 5.0, "fsdd": 5.0, "cifar10": 10.0, "fashion": 2.0}
SHORT_MINUTES = {"hapt-windows": 1.0, "fsdd": 0.5, "cifar10": 0.75, "fashion": 0.5}
IMAGES = ("cifar10", "fashion")


def labels_of(name: str, samples: Samples) -> dict[str, np.ndarray]:
    """The labels of each task on a data set. FSDD's speaker, like all of `fashion`, is never used for tuning."""
    table = samples.table()
    tasks = {name: table["label"].to_numpy(str)}
    if name == "fsdd":
        tasks["fsdd speaker"] = table["id"].str.split("_").str[1].to_numpy(str)
    return tasks


def parts(data: Path, name: str, split: str, work: Path) -> tuple[Path, Path]:
    """The part to train on and the part to score."""
    train, test = (part(data, name, each) for each in ("train", "test"))
    if split == "test":
        return train, test
    folder = work / "validation" / name
    carved = folder / train.name, folder / test.name
    if name == "cifar10":
        carved = folder / "train.npz", folder / "test.npz"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (_carve_clips if name == "fsdd" else _carve_arrays)(train, *carved)
        (folder / "done").touch()
    return carved


def _carve_clips(source: Path, train: Path, validation: Path) -> None:
    """Takes 5 to 14 of every speaker are held out."""
    for clip in source.rglob("*.wav"):
        folder = (validation if int(clip.stem.split("_")[-1]) < 15 else train) / clip.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, folder)


def _carve_arrays(source: Path, train: Path, validation: Path) -> None:
    """Every third person is held out, or else the last 3,000 images."""
    samples = load(source)
    table, x = samples.table(), samples.batch(slice(None))
    if samples.spec.kind == "image":
        x, held = (255 * x).round().astype(np.uint8), np.arange(len(x)) >= len(x) - 3000
    else:
        held = table["group"].isin(sorted(table["group"].unique())[1::3]).to_numpy()
    for path, rows in ((train, ~held), (validation, held)):
        np.savez(path, x=x[rows], y=table["label"].to_numpy(str)[rows])
