"""Where a default step's time goes, InstDisc's two ways to score negatives, and what Winograd saves."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import cyclopts
import torch

import sparring
from benchmarks.processes import watch_python
from benchmarks.runs import part
from sparring.backbones.convolution import FastConv2d
from sparring.cli.process import keep_freed_memory
from sparring.data import Samples, load
from sparring.losses import contrastive
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import plan_pretraining
from sparring.resolver import initialise
from sparring.training.batches import Batches
from sparring.training.loop import Trainer
from sparring.training.run_clock import Clock

CPU = torch.device("cpu")


def side_by_side(rounds: int, **calls: Callable[[], object]) -> dict[str, float]:
    """Median milliseconds, taken in turns so that a busy moment hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in calls.items():
            started = time.perf_counter()
            call()
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def _trainer(samples: Samples, **options: object) -> Trainer:
    model, recipe = plan_pretraining(samples, PretrainOptions(**options))
    initialise(model.train(), samples, 0)
    return Trainer(recipe.build_method(model, samples), Batches(samples, recipe.batch_size, 0), Clock(10**6), CPU)


def _direct(call: Callable[[], object]) -> Callable[[], None]:
    def directly() -> None:
        with patch.object(FastConv2d, "_may_differ", lambda *_: False):
            call()

    return directly


def default_step(source: Path) -> str:
    samples = load(source)
    learned, plain, steps = _trainer(samples, budget="auto"), _trainer(samples, budget=0), iter(range(10**6))
    took = side_by_side(
        30,
        learned=learned.step,
        plain=plain.step,
        direct=_direct(plain.step),
        data=lambda: plain.batches.at(next(steps), CPU),
    )
    with tempfile.TemporaryDirectory() as run:
        began = time.time()
        watch_python("-m", "sparring", "pretrain", source, "--out", run, "--steps", 1, "--no-report")
        # The config is the last thing that is written before the first step.
        first_step = (Path(run) / "config.json").stat().st_mtime - began
    return (
        f"step {took['plain']:.0f} ms ({took['direct']:.0f} with direct convolutions), "
        f"viewmaker +{took['learned'] / took['plain'] - 1:.0%}, data {took['data'] / took['plain']:.1%}, "
        f"first step after {first_step:.1f} s"
    )


def negatives(rows: int) -> str:
    z, bank, drawn = torch.randn(256, 128, requires_grad=True), torch.randn(rows, 128), torch.randint(rows, (256, 4096))

    def scored(rows_per_negative: float) -> None:
        with patch.object(contrastive, "_ROWS_PER_NEGATIVE", rows_per_negative):
            contrastive.instance_discrimination(z, bank, torch.arange(256), drawn, 0.07).backward()

    took = side_by_side(2, product=lambda: scored(torch.inf), gather=lambda: scored(0))
    return f"product {took['product']:.0f} ms, gather {took['gather']:.0f} ms"


def embedding(encoder: str, source: Path) -> str:
    samples = load(source).at_most(512)
    model = sparring.pretrain(samples, steps=0, encoder=encoder)

    def embed() -> object:
        return sparring.embed(model, samples)

    took = side_by_side(1, fast=embed, direct=_direct(embed))
    return f"{took['direct'] / took['fast']:.2f}x the speed of direct convolutions"


def main(data: Path) -> None:
    """DATA holds `hapt-windows`, `fsdd` and `cifar10`."""
    keep_freed_memory()
    for name in ("hapt-windows", "fsdd", "cifar10"):
        print(f"{name}: {default_step(part(data, name, 'train'))}", flush=True)
    for rows in (50_000, 150_000, 400_000):
        print(f"InstDisc, bank of {rows:,}: {negatives(rows)}", flush=True)
    for encoder in ("small", "resnet18"):
        print(f"embed with {encoder}: {embedding(encoder, part(data, 'cifar10', 'train'))}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
