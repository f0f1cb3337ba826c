"""What `suggest` gains over random picks, and how many flipped labels `audit` finds. True labels stand in for a user.

    python -m benchmarks.labelling DATA MODELS

MODELS holds a pretrained model for each set, under its name.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import sparring
from benchmarks.runs import part
from sparring.analysis.embedding_cache import embeddings_of
from sparring.analysis.faults import label_mistakes
from sparring.analysis.space import Space
from sparring.analysis.timeline import Timeline
from sparring.data import load
from sparring.data.draws import seeded_rows
from sparring.labelling.choosing import Chooser
from sparring.labelling.spreading import SpreadClasses
from sparring.tasks.classes import Classes

OTHERS = ("speech", "esc10", "eurosat", "flowers")
RANDOM_DRAWS, FLIPS, MOST_SCORED = 4, 3, 1000


def measure(model: sparring.Model, train: Path, test: Path) -> dict[str, float]:
    """Test accuracies in percent, by `probe`'s classifier. A budget is so many labels times the number of classes."""
    pool, held_out = (load(path, spec=model.spec) for path in (train, test))
    task, parts, cpu = Classes.of(pool), list(model.encoder.parts.values()), torch.device("cpu")
    scored = seeded_rows(len(held_out.table()), MOST_SCORED)
    x, queries = np.array(embeddings_of(model, pool, cpu)), embeddings_of(model, held_out, cpu, scored)
    y, truth, count = task.targets(pool), task.targets(held_out)[scored], len(task.names)
    chooser, nothing, unknown = Chooser(Space.of(x), pool.table()), np.zeros(0, int), np.full(len(y), -1)

    def accuracy(rows: np.ndarray, spread: bool = False) -> float:
        rest = np.setdiff1d(np.arange(len(y)), rows)
        fitter = SpreadClasses(task.names, x, chooser.space, rest) if spread else task
        return 100 * (task.outputs(queries, *fitter.fit(x[rows], y[rows], parts)).argmax(1) == truth).mean()

    at_once, in_rounds = chooser.choose(10 * count, nothing, unknown), nothing
    for _ in range(10):
        known = np.where(np.isin(np.arange(len(y)), in_rounds), y, -1)
        in_rounds = np.append(in_rounds, chooser.choose(count, in_rounds, known))
    figures = {}
    for each in (3, 10, 30):
        draws = range(RANDOM_DRAWS if each * count < len(y) else 1)
        figures[f"random {each}"] = np.mean(
            [accuracy(np.random.default_rng(seed).permutation(len(y))[: each * count]) for seed in draws]
        )
    for each in (3, 10):
        figures[f"at once {each}"] = accuracy(at_once[: each * count])
        figures[f"rounds {each}"] = accuracy(in_rounds[: each * count])
        figures[f"spread {each}"] = accuracy(in_rounds[: each * count], spread=True)
    found = [flips_found(y, chooser.space, chooser.timeline, seed) for seed in range(FLIPS)]
    return figures | {"flips found": np.mean(found), "samples a class": len(y) / count}


def flips_found(y: np.ndarray, space: Space, timeline: Timeline, seed: int) -> float:
    """With 5% of the labels changed at random, the percent of those among the first 10% that are listed."""
    draw, noisy = np.random.default_rng(seed), y.copy()
    flipped = draw.permutation(len(y))[: round(0.05 * len(y))]
    noisy[flipped] = (y[flipped] + draw.integers(1, y.max() + 1, len(flipped))) % (y.max() + 1)
    listed = label_mistakes(pd.Series(noisy), "classes", space, timeline)["item"]
    return 100 * np.isin(flipped, listed[: round(0.1 * len(y))]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    given = parser.parse_args()
    sets = {each.name: given.data / "series" for each in sorted((given.data / "series").iterdir())}
    rows = {}
    for name, folder in (sets | dict.fromkeys(OTHERS, given.data)).items():
        model = sparring.load(given.models / name)
        rows[name] = measure(model, *(part(folder, name, split) for split in ("train", "test")))
    table = pd.DataFrame(rows).T
    means = {
        "series": table.drop(index=list(OTHERS)).mean(),
        "all sets": table.mean(),
        "over 20 a class": table[table["samples a class"] > 20].mean(),
    }
    print(pd.concat([table, pd.DataFrame(means).T]).round(1).to_string())


if __name__ == "__main__":
    main()
