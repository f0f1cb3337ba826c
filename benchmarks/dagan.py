"""Omniglot with five drawings a class: `train` with and without DAGAN, and with and without rotation."""

import statistics
from pathlib import Path
from typing import Any, Literal

import cyclopts
import numpy as np

import sparring
from benchmarks.runs import finished_run, kept
from sparring.cli.process import keep_freed_memory

_VALIDATION_CLASSES, _SHOTS = 41, 5
# `train` always crops.
_HAND_MADE = ("rotation",)


def _parts(folder: Path, split: str) -> list[Any]:
    """The source classes, and the others' drawings to train on and to score. Validation takes those from the source."""
    if split == "test":
        return [folder / f"{name}.npz" for name in ("source", "train", "test")]
    source = np.load(folder / "source.npz")
    x, y = (source[name][np.argsort(source["y"], kind="stable")] for name in "xy")
    new, shot = np.isin(y, np.unique(y)[-_VALIDATION_CLASSES:]), np.arange(len(y)) - np.searchsorted(y, y) < _SHOTS
    return [{"x": x[rows], "y": y[rows]} for rows in (~new, new & shot, new & ~shot)]


def main(
    data: Path,
    work: Path,
    *rows: str,
    dagan_steps: int = 600,
    steps: int = 200,
    seeds: int = 3,
    split: Literal["validation", "test"] = "test",
) -> None:
    """Print each row's accuracy for each seed. A seed has a DAGAN of its own.

    Args:
        data: The folder that holds `omniglot`.
        work: Where runs and scores are kept.
        rows: Only these, if any are named.
        dagan_steps: Of each DAGAN.
        steps: Of each classifier.
        seeds: How many.
        split: What is scored.
    """
    source, train, scored = _parts(data / "omniglot", split)
    table = {
        "plain": (None, ()),
        "untrained dagan": (0, ()),
        "dagan": (dagan_steps, ()),
        "rotation": (None, _HAND_MADE),
        "dagan and rotation": (dagan_steps, _HAND_MADE),
    }

    def accuracy(trained_for: int | None, augment: tuple[str, ...], seed: int) -> float:
        run = work / f"dagan {split} {trained_for} steps {seed}"

        def measure() -> dict[str, Any]:
            if trained_for is not None:
                finished_run(sparring.dagan, source, run, steps=trained_for, seed=seed, no_report=True)
            dagan = None if trained_for is None else run
            return sparring.evaluate(
                sparring.train(train, steps=steps, seed=seed, augment=augment, dagan=dagan), scored
            )

        return float(kept(work / f"{run.name}, {steps} with {len(augment)} views.json", measure)["accuracy"])

    for row in rows or table:
        found = [accuracy(*table[row], seed) for seed in range(seeds)]
        print(f"{row}: {statistics.mean(found):.1f} {found}", flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
