"""The three CKA maps of two encoders, by us and by torch-cka. Each runs in its own process."""

import copy
import time
from itertools import combinations_with_replacement
from pathlib import Path

import cyclopts
import numpy as np
import torch

import sparring
from benchmarks.processes import watch_python
from benchmarks.runs import part
from sparring.data import load
from sparring.model import Model

LAYERS = ["encoder.stem", "encoder.stages.0.0", *(f"encoder.stages.{stage}" for stage in range(4))]


def _peer(models: list[Model], loader: torch.utils.data.DataLoader) -> np.ndarray:
    from torch_cka import CKA

    found = {}
    for a, b in combinations_with_replacement((0, 1), 2):
        # Its hooks are never removed, so each map gets its own copies. It leaves gradients on unless told.
        first, second = (copy.deepcopy(models[side]) for side in (a, b))
        comparison = CKA(first, second, "first", "second", LAYERS, LAYERS)
        with torch.no_grad():
            comparison.compare(loader, loader)
        found[a, b] = comparison.export()["CKA"].numpy()
    return found[0, 1]


def main(data: Path, *, samples: int = 10_000, encoder: str = "resnet18-small-w16", side: str = "both") -> None:
    """Print seconds and peak memory for the unbiased linear estimator at batch 256, on CIFAR-10's test images."""
    if side == "both":
        for each in ("sparring", "torch-cka"):
            watched = watch_python(
                "-m", "benchmarks.cka_speed", data, "--samples", samples, "--encoder", encoder, "--side", each
            )
            print(f"{each}: {watched.private_megabytes:,.0f} MB, {watched.output}", end="", flush=True)
        return
    images = load(part(data, "cifar10", "test")).at_most(samples)
    models = [sparring.pretrain(images, encoder=encoder, steps=0, seed=seed) for seed in (0, 1)]
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(torch.from_numpy(images.batch(slice(None)))), 256
    )
    started = time.perf_counter()
    between = (
        sparring.cka(*models, loader, layers=LAYERS, batch_size=256).between
        if side == "sparring"
        else _peer(models, loader)
    )
    print(f"{time.perf_counter() - started:.1f} s, diagonal {between.diagonal().round(3)}")


if __name__ == "__main__":
    cyclopts.run(main)
