"""`--preset paper` with narrower networks: learned views beside the expert's, noise and the untrained encoder."""

from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts

import sparring
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory

ROWS: dict[str, dict[str, Any]] = {
    "untrained": {"views": "expert", "steps": 0},
    "noise": {"views": "noise"},
    "expert": {"views": "expert"},
    "learned": {"views": "learned"},
}


def main(
    data: Path,
    work: Path,
    name: Literal["hapt-windows", "speech", "cifar10"],
    *rows: str,
    objective: Literal["simclr", "instdisc"] = "simclr",
    budgets: Annotated[tuple[float, ...], cyclopts.Parameter(consume_multiple=True)] = (),
    steps: int = 200,
    width: int = 16,
    viewmaker_width: int = 4,
    downsample: int = 2,
    batch_size: int | None = None,
    protocol: Literal["quick", "paper"] = "quick",
    device: str = "auto",
) -> None:
    """Print each encoder's test accuracy under a linear probe. It gets at most 1,000 labels a class.

    Run it again to go on after a stop.

    Args:
        data: The folder of data sets.
        work: Where runs and scores are kept. `benchmarks.views_compared` takes the folder of the CIFAR-10 runs.
        name: The data set.
        rows: Only these, if any are named.
        objective: The contrastive loss.
        budgets: Sweep the learned views over these, in place of the rows.
        steps: Of each run.
        width: Of the ResNet-18's first stage, published as 64.
        viewmaker_width: Of its first layer, published as 32.
        downsample: The viewmaker works at a resolution this many times lower; published as 1.
        batch_size: By default the published one.
        protocol: Of the probe.
        device: Where to train.
    """
    train, test = (part(data, name, split) for split in ("train", "test"))
    encoder = f"resnet18-{'large' if name == 'speech' else 'small'}-w{width}"
    shared = {"preset": "paper", "objective": objective, "encoder": encoder, "steps": steps, "batch_size": batch_size}
    small_viewmaker = {"viewmaker_width": viewmaker_width, "downsample": downsample}
    sizes = f"w{width} v{viewmaker_width} d{downsample}"
    sweep = {f"budget {budget:g}": ROWS["learned"] | {"budget": budget} for budget in budgets}
    for row, options in (sweep or {row: ROWS[row] for row in rows or ROWS}).items():
        run = work / f"{name} {objective} {sizes} {steps} steps of {batch_size or 'the published size'}" / row
        narrow = small_viewmaker if options["views"] == "learned" else {}
        finished_run(sparring.pretrain, train, run, no_report=True, device=device, **shared | options | narrow)
        found = kept(
            run.with_name(f"{row}, {protocol} probe.json"),
            lambda run=run: sparring.probe(run, train, test, protocol=protocol, labels_per_class=1000, device=device),
        )
        print(f"{run.parent.name}, {row}: {found['accuracy']:.1f}", flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
