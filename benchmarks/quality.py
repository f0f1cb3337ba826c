"""Embedding quality of the default recipe, its controls and its peers, at equal wall time."""

import json
import multiprocessing
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cyclopts
import numpy as np
import torch
from threadpoolctl import threadpool_limits

import sparring
from benchmarks import datasets, peers
from benchmarks.scoring import score
from sparring.cli.process import keep_freed_memory
from sparring.data import Samples, load
from sparring.inference import outputs_of
from sparring.storage.files import write_json

HEADLINE = "default, full time"
OURS: dict[str, dict[str, Any]] = {
    "untrained": {"steps": 0, "minutes": None},
    "noise views": {"views": "noise"},
    "expert views": {"views": "expert"},
    "published recipe": {"preset": "paper"},
    "learned views": {"views": "learned"},
    "default without viewmaker": {"budget": 0},
    "default with viewmaker": {"budget": "auto"},
    "default": {},
    HEADLINE: {},
}
ROWS = ("raw input", "MiniRocket", "lightly", "lightly, our encoder", *OURS)
REPEATED = ("untrained", "expert views", "default without viewmaker", "default with viewmaker", "default")


@dataclass(frozen=True)
class Cell:
    split: str
    dataset: str
    row: str
    minutes: float
    threads: int
    seed: int

    def path(self, work: Path) -> Path:
        return work / ("_".join(map(str, astuple(self))).replace(",", "").replace(" ", "-") + ".json")


def _embedder(cell: Cell, train: Samples, run: Path) -> peers.Embedder:
    if cell.row == "raw input":
        return torch.nn.Flatten()
    if cell.row == "MiniRocket":
        return peers.minirocket(train, cell.seed)
    if cell.row.startswith("lightly"):
        return peers.lightly(train, cell.seed, cell.minutes, our_encoder=cell.row != "lightly")
    options = {"minutes": cell.minutes, "seed": cell.seed, **OURS[cell.row]}
    return sparring.pretrain(train, run, device="cpu", overwrite=True, no_report=True, **options).embed


def _measure(cell: Cell, data: Path, work: Path) -> None:
    keep_freed_memory()
    torch.set_num_threads(cell.threads)
    train_path, test_path = datasets.parts(data, cell.dataset, cell.split, work)
    train = load(train_path, paper=cell.row == "published recipe")
    test = load(test_path, spec=train.spec)
    with threadpool_limits(cell.threads):
        embed = partial(outputs_of, _embedder(cell, train, cell.path(work).with_suffix("")))
        cpu = torch.device("cpu")
        embedded, truths = embed(test, cpu), datasets.labels_of(cell.dataset, test)
        # `all` is costly on images, so it is taken for one seed, and not through the published ResNet-18.
        full = cell.dataset not in datasets.IMAGES or (cell.seed == 0 and cell.row != "published recipe")
        figures = {
            task: score(partial(embed, train, cpu), labels, embedded, truths[task], full)
            for task, labels in datasets.labels_of(cell.dataset, train).items()
            if cell.split == "test" or task == cell.dataset
        }
    write_json(cell.path(work), figures)


def _applies(row: str, dataset: str) -> bool:
    """Rows that would repeat the default are left out: it has no viewmaker on images, and is `learned` on HAPT."""
    if dataset in datasets.IMAGES:
        return row not in ("MiniRocket", "default without viewmaker")
    if row == "learned views":
        return dataset == "fsdd"
    return row != "default with viewmaker" and not row.startswith("lightly")


def _print_table(cells: list[Cell], work: Path) -> None:
    runs: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        for task, figures in json.loads(cell.path(work).read_text()).items():
            runs[cell.row][task].append(figures)

    def entry(seeds: list[dict[str, float]]) -> str:
        if not seeds:
            return ""
        few, full = [each["few"] for each in seeds], [each["all"] for each in seeds if "all" in each]
        spread = f" ±{np.std(few, ddof=1):.1f}" if len(few) > 1 else ""
        return f"{f'{np.mean(full):.1f}' if full else '-'} / {np.mean(few):.1f}{spread}"

    tasks = list(dict.fromkeys(task for row in runs.values() for task in row))
    print("| all / few | " + " | ".join(tasks) + " |\n" + "|---" * (len(tasks) + 1) + "|")
    for row in sorted(runs, key=ROWS.index):
        print(f"| {row} | " + " | ".join(entry(runs[row][task]) for task in tasks) + " |")


def main(
    data: Path,
    work: Path,
    *,
    split: Literal["validation", "test"] = "validation",
    sets: tuple[str, ...] = tuple(datasets.HEADLINE_MINUTES),
    rows: tuple[str, ...] = ROWS,
    minutes: float | None = None,
    seeds: int = 3,
) -> None:
    """Print the quality table.

    Args:
        data: The folder that holds the data sets.
        work: Where finished cells are kept. Empty it when the code has changed.
        split: What to score. Choose settings on `validation` alone.
        sets: The data sets.
        rows: The rows.
        minutes: For each row but the headline, in place of each data set's own.
        seeds: For the rows that the default is judged against.
    """
    cores = torch.get_num_threads()
    cells = [
        Cell(
            split,
            name,
            row,
            *(
                (datasets.HEADLINE_MINUTES[name], cores)
                if row == HEADLINE
                else (minutes or datasets.SHORT_MINUTES[name], 1)
            ),
            seed,
        )
        for name in sets
        for row in rows
        for seed in range(seeds if row in REPEATED and name != "fashion" else 1)
        if _applies(row, name)
    ]
    for name in sets:
        datasets.parts(data, name, split, work)
    for threads in sorted({1, cores}):
        pending = [cell for cell in cells if cell.threads == threads and not cell.path(work).exists()]
        with ProcessPoolExecutor(cores // threads, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(partial(_measure, data=data, work=work), pending))
    _print_table(cells, work)


if __name__ == "__main__":
    cyclopts.run(main)
