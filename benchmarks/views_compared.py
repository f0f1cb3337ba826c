"""Expert against learned views on CIFAR-10: the spectra of the two encoders, and their layers by CKA."""

import json
from pathlib import Path
from typing import Any

import cyclopts

import sparring
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory


def main(data: Path, work: Path, *, device: str = "auto") -> None:
    """Write `comparison.html` and `untrained.html` in WORK.

    Args:
        data: The folder that holds `cifar10`.
        work: A folder of CIFAR-10 runs from `benchmarks.viewmaker`. Those that it lacks are trained at the
            published size, which needs a GPU.
        device: Where to train.
    """
    test = part(data, "cifar10", "test")
    runs: dict[str, dict[str, Any]] = {
        "learned": {},
        "expert": {"views": "expert"},
        "untrained": {"views": "expert", "epochs": 0},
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
