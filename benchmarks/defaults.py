"""The default recipe beside its controls, on any data sets that have a `train` and a `test` part."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np

import sparring
from benchmarks.runs import kept, part
from benchmarks.scoring import score
from sparring.cli.process import keep_freed_memory
from sparring.data import load

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "noise": {"views": "noise"},
    "no-viewmaker": {"budget": 0},
    "viewmaker": {"budget": "auto"},
    "untrained": {"steps": 0},
}


def _measure(folder: Path, run: Path, options: dict[str, Any]) -> dict[str, Any]:
    train = load(part(folder.parent, folder.name, "train"))
    test = load(part(folder.parent, folder.name, "test"), spec=train.spec)
    began = time.process_time()
    model = sparring.pretrain(train, run, device="cpu", overwrite=True, no_report=True, **options)
    cost = {"core_seconds": time.process_time() - began, "steps": model.info["steps"]}
    labels, truth = (each.table()["label"].to_numpy(str) for each in (train, test))
    return cost | score(sparring.embed(model, train).__getitem__, labels, sparring.embed(model, test), truth, True)


def main(
    work: Path, /, *sets: Path, recipes: tuple[str, ...] = tuple(RECIPES)[:3], seeds: int = 1, steps: int | None = None
) -> None:
    """Print `all / few` for each data set, the means, and the default's lead on `few`.

    Args:
        work: Where runs and figures are kept. Empty it when the code has changed.
        sets: The data sets' folders.
        recipes: Of `default`, `noise`, `no-viewmaker`, `viewmaker` and `untrained`.
        seeds: Runs of each recipe on each set.
        steps: In place of the default length.
    """
    keep_freed_memory()
    work.mkdir(parents=True, exist_ok=True)

    def cell(folder: Path, recipe: str) -> np.ndarray:
        runs = []
        for seed in range(seeds):
            name, options = f"{folder.name}-{recipe}-{seed}", {"seed": seed, "steps": steps, **RECIPES[recipe]}
            figures = kept(work / f"{name}.json", partial(_measure, folder, work / name, options))
            runs.append([figures[key] for key in ("all", "few", "core_seconds")])
        return np.mean(runs, 0)

    def show(title: str, cells: np.ndarray) -> None:
        print(
            f"| {title} | " + " | ".join("{:.1f} / {:.1f}, {:.0f} s".format(*each) for each in cells) + " |", flush=True
        )

    print("| all / few, core-seconds | " + " | ".join(recipes) + " |\n" + "|---" * (len(recipes) + 1) + "|")
    table = np.zeros((len(sets), len(recipes), 3))
    for row, folder in zip(table, sets, strict=True):
        row[:] = [cell(folder, recipe) for recipe in recipes]
        show(folder.name, row)
    show("Mean", table.mean(0))
    for column, recipe in enumerate(recipes[1:] if len(sets) > 1 else (), 1):
        leads = table[:, 0, 1] - table[:, column, 1]
        print(f"{recipes[0]} leads {recipe} by {leads.mean():.2f} ± {leads.std(ddof=1) / len(leads) ** 0.5:.2f}")


if __name__ == "__main__":
    cyclopts.run(main)
