"""The published CIFAR-10 experiment, and the default recipe for the same wall time. It needs a GPU to be practical."""

from functools import partial
from pathlib import Path
from typing import Any

import cyclopts

import sparring
from benchmarks.runs import finished_run, kept, part


def main(data: Path, work: Path, *, epochs: float = 200, probe_epochs: int = 100, device: str = "auto") -> None:
    """Print each run's accuracy under the published probe. Run it again to go on after a stop.

    Args:
        data: The folder that holds `cifar10`.
        work: Where the runs and their scores are kept.
        epochs: Of the two published runs.
        probe_epochs: Of the published probe.
        device: Where to train.
    """
    train, test = (part(data, "cifar10", split) for split in ("train", "test"))

    def measure(name: str, **options: Any) -> float:
        model = finished_run(sparring.pretrain, train, work / name, device=device, **options)
        probe = partial(sparring.probe, model, train, test, protocol="paper", epochs=probe_epochs, device=device)
        minutes = model.info["seconds"] / 60
        print(f"{name}: {kept(work / f'{name}.json', probe)['accuracy']:.1f}% after {minutes:.1f} min", flush=True)
        return float(minutes)

    minutes = measure("learned", preset="paper", epochs=epochs)
    measure("expert", preset="paper", views="expert", epochs=epochs)
    measure("default", minutes=minutes)


if __name__ == "__main__":
    cyclopts.run(main)
