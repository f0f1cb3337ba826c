"""Distilling with no data: the published methods, the default and the noise controls. Each row is kept when done."""

import time
from pathlib import Path
from typing import Any, Literal

import cyclopts
import torch
from torch import nn
from torch.nn import functional as F

import sparring
from benchmarks.datasets import parts
from benchmarks.resnet20 import ResNet20
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory
from sparring.data import load

app = cyclopts.App()


def _plain_teacher(train: Path, folder: Path, steps: int = 2500) -> nn.Module:
    """A LeNet-5 trained as in the papers: Adam, plain cross-entropy and no augmentation."""
    if not folder.exists():
        model, samples = sparring.train(train, encoder="lenet5", steps=0, device="cpu"), load(train)
        x, y = torch.from_numpy(samples.batch(slice(None))), torch.tensor(samples.table()["label"].to_numpy(int))
        optimiser, draws = torch.optim.Adam(model.parameters(), 2e-3), torch.Generator().manual_seed(0)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = 2e-3 * min(1, 3 * (1 - step / steps))
            rows = torch.randint(len(x), (128,), generator=draws)
            F.cross_entropy(model(x[rows]), y[rows]).backward()
            optimiser.step()
            optimiser.zero_grad()
        model.save(folder)
    return sparring.load(folder)


def _score(run: Path, teacher: Any, test: Path, **options: Any) -> None:
    def measure() -> dict[str, Any]:
        began = time.process_time()
        info = sparring.distill(teacher, test=test, **options).info
        return info | {"core_seconds": time.process_time() - began}

    info = kept(run.with_name(f"{run.name}.json"), measure)
    scores, cost = info["test"], f"{info['steps']:,} steps in {info['core_seconds']:.0f} core-seconds"
    print(f"{run.name}: {scores['accuracy']:.1f} (teacher {scores['teacher_accuracy']:.1f}), {cost}", flush=True)


def _limit(steps: int | None, minutes: float) -> tuple[dict[str, float], str]:
    return ({"minutes": minutes}, f"{minutes:g} min") if steps is None else ({"steps": steps}, f"{steps} steps")


@app.command
def fashion(
    data: Path,
    work: Path,
    *methods: str,
    teachers: str = "plain",
    steps: int | None = None,
    minutes: float = 5,
    split: Literal["validation", "test"] = "test",
) -> None:
    """LeNet-5 to its half, on Fashion-MNIST. No teacher sees the validation images.

    Args:
        data: The folder of data sets, with `cifar100-proxy.parquet` for DeGAN.
        work: Where teachers and scores are kept.
        methods: Only these, if any are named.
        teachers: With commas between: `plain` is trained as in the papers, and a number by `train` with that seed.
        steps: For each student, in place of `minutes`.
        minutes: For each student.
        split: What is scored.
    """
    train, (limit, length) = parts(data, "fashion", "validation", work)[0], _limit(steps, minutes)
    scored, lenet = parts(data, "fashion", split, work)[1], {"encoder": "lenet5", "epochs": 6, "batch_size": 128}
    for name in teachers.split(","):
        folder = work / f"fashion teacher {name}"
        if name == "plain":
            teacher = _plain_teacher(train, folder)
        else:
            teacher = finished_run(sparring.train, train, folder, seed=int(name), no_report=True, **lenet)
        for method in methods or ("inversion", "impressions", "belief", "degan", "uniform", "gaussian"):
            proxy = data / "cifar100-proxy.parquet" if method == "degan" else None
            options = {"method": method, "proxy": proxy, "student": "lenet5-half", "batch_size": 64, **limit}
            _score(work / f"fashion {split}, teacher {name}, {method}, {length}", teacher, scored, **options)


@app.command
def cifar10(
    data: Path, work: Path, *methods: str, start: str = "scratch", steps: int | None = None, minutes: float = 10
) -> None:
    """The ResNet-20 in DATA's `teachers` folder to WRN-16-1."""
    teacher, (limit, length) = ResNet20(data / "teachers" / "resnet20.safetensors"), _limit(steps, minutes)
    for method in methods or ("inversion", "uniform", "gaussian"):
        options = {"method": method, "student": "wrn-16-1", "input_shape": (3, 32, 32), "start": start, **limit}
        _score(work / f"cifar10 {method}, from {start}, {length}", teacher, part(data, "cifar10", "test"), **options)


@app.command
def flowers(data: Path, work: Path) -> None:
    """A pretrained ResNet-18 with a head for five flowers, at 128 pixels, to the default student with no limit."""
    train, test = (part(data, "flowers", split) for split in ("train", "test"))
    teacher = work / "flowers teacher"
    if not teacher.exists():
        backbone = sparring.pretrain(train, encoder="timm:resnet18", pretrained=True, size=128, steps=0)
        sparring.probe(backbone, train, out=teacher)
    _score(work / "flowers", teacher, test)


if __name__ == "__main__":
    keep_freed_memory()
    app()
