"""Whether the default erases what may be the label: small sets whose class is colour, orientation or amplitude."""

from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np

import sparring
from benchmarks import datasets
from benchmarks.scoring import score
from sparring.data import load

TRAIN, HELD_OUT = 600, 600


def _tinted(x: np.ndarray, label: int) -> np.ndarray:
    return x * (1 - 0.25 * (np.arange(3) != label))[:, None, None]


def _recoloured(x: np.ndarray, label: int) -> np.ndarray:
    """A spot of the class's colour, in a place that the picture decides."""
    row, column = (x[0, 0, :2] * 255).astype(int) % 22
    x = x.copy()
    x[:, row : row + 10, column : column + 10] = (0.2 + 0.7 * (np.arange(3) == label))[:, None, None]
    return x


def _louder(x: np.ndarray, label: int) -> np.ndarray:
    level = x.mean(1, keepdims=True)
    return level + (x - level) * 1.5**label


# For each task: the data set, the labels of it that are used, the number of classes, and the change that makes one.
TASKS: dict[str, tuple[str, tuple[str, ...], int, Callable[[np.ndarray, int], np.ndarray]]] = {
    "colour cast": ("cifar10", (), 3, _tinted),
    "colour of a spot": ("cifar10", (), 3, _recoloured),
    "quarter turns": ("cifar10", (), 4, lambda x, label: np.rot90(x, label, (1, 2))),
    "mirror image": ("digits", (), 2, lambda x, label: x[..., ::-1] if label else x),
    "amplitude": ("hapt-windows", ("walking",), 3, _louder),
}


def _source(data: Path, name: str, labels: tuple[str, ...]) -> np.ndarray:
    if name == "digits":
        from sklearn.datasets import load_digits

        return load_digits().images[:, None].repeat(4, 2).repeat(4, 3) / 16
    samples = load(datasets.parts(data, name, "test", data)[0])
    rows = np.flatnonzero(samples.table()["label"].isin(labels)) if labels else np.arange(len(samples))
    return samples.batch(rows[: TRAIN + HELD_OUT])


def main(data: Path, *, tasks: tuple[str, ...] = tuple(TASKS), steps: int | None = None) -> None:
    """Print `all / few` for the untrained and the default encoder. Only training parts of DATA are used."""
    print("| The class is | untrained | default |\n|---|---|---|")
    for task in tasks:
        name, labels, classes, change = TASKS[task]
        originals = _source(data, name, labels)[: TRAIN + HELD_OUT]
        y = np.random.default_rng(0).integers(classes, size=len(originals))
        x = np.stack([change(sample, label) for sample, label in zip(originals, y, strict=True)]).astype(np.float32)
        cells = []
        for length in (0, steps):
            embeddings = sparring.embed(sparring.pretrain(x[:TRAIN], steps=length), x)
            figures = score(embeddings.__getitem__, y[:TRAIN], embeddings[TRAIN:], y[TRAIN:], full=True)
            cells.append(f"{figures['all']:.1f} / {figures['few']:.1f}")
        print(f"| {task} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
