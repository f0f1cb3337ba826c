"""Expert against learned views on CIFAR-10: the spectra of the two encoders, and their layers by CKA."""

import json
from pathlib import Path
from typing import Any

import cyclopts

import sparring
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory

SMALL = {"encoder": "resnet18-small-w16", "epochs": 4}


def main(data: Path, work: Path, *, full: bool = False, device: str = "auto") -> None:
    """Train both encoders and an untrained control, and write `comparison.html` and `untrained.html` in WORK.

    Args:
        data: The folder that holds `cifar10`.
        work: Where the runs are kept, so that it can go on after a stop.
        full: The published size, for a GPU. Otherwise both networks have a quarter of the width, for 4 epochs.
        device: Where to train.
    """
    size, test = {} if full else SMALL, part(data, "cifar10", "test")
    runs = {
        "learned": {**size, **({} if full else {"viewmaker_width": 8})},
        "expert": {**size, "views": "expert"},
        "untrained": {**size, "views": "expert", "epochs": 0},
    }
    for name, options in runs.items():
        train = part(data, "cifar10", "train")
        finished_run(sparring.pretrain, train, work / name, preset="paper", no_report=True, device=device, **options)
    for other, page, options in (("expert", "comparison", {}), ("untrained", "untrained", {"samples": 2000})):

        def compare(other: str = other, page: str = page, options: dict[str, Any] = options) -> dict[str, Any]:
            out = work / f"{page}.html"
            return sparring.compare(
                work / "learned", work / other, test, out, kernel="rbf", overwrite=True, device=device, **options
            )

        found = kept(work / f"{page}.json", compare)
        diagonal = [row[index] for index, row in enumerate(found["cka"]["between"])]
        print(f"learned against {other}, {found['cka']['estimator']}: {diagonal}\n{json.dumps(found['spectra'])}")


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
