"""Students of three teachers at equal wall time, beside the noise controls. Each row is kept when it is done."""

from pathlib import Path
from typing import Any

import cyclopts

import sparring
from benchmarks.resnet20 import ResNet20
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory

CONTROLS = {"uniform": {"method": "uniform"}, "gaussian": {"method": "gaussian"}}


def _rows(name: str, data: Path) -> dict[str, dict[str, Any]]:
    if name == "hapt-windows":
        return {"with data": {"data": part(data, name, "train")}, **CONTROLS}
    if name == "cifar10":
        return {"default": {}, **CONTROLS}
    degan = {"proxy": data / "cifar100-proxy.parquet"}
    published = {"impressions": {"method": "impressions"}, "belief": {"method": "belief"}, "degan": degan}
    return {"default": {}, **published, **CONTROLS}


def _teacher(name: str, data: Path, work: Path) -> tuple[Any, dict[str, Any]]:
    if name == "cifar10":
        return ResNet20(data / "teachers" / "resnet20.safetensors"), {"student": "wrn-16-1", "input_shape": (3, 32, 32)}
    lenet = {"encoder": "lenet5", "epochs": 8, "batch_size": 128} if name == "fashion" else {}
    teacher = finished_run(sparring.train, part(data, name, "train"), work / f"{name} teacher", **lenet)
    return teacher, {"student": "lenet5-half"} if lenet else {}


def main(data: Path, work: Path, name: str, *rows: str, minutes: float = 10) -> None:
    """Print the test accuracy of each last checkpoint.

    Args:
        data: The folder of data sets, with `cifar100-proxy.parquet` and `teachers/resnet20.safetensors`.
        work: Where runs and scores are kept.
        name: `fashion`, `cifar10` or `hapt-windows`.
        rows: Only these, if any are named.
        minutes: For each student.
    """
    (teacher, shared), test, table = _teacher(name, data, work), part(data, name, "test"), _rows(name, data)
    for row in rows or table:
        run = work / f"{name} {row} {minutes:g} min"

        def measure(run: Path = run, options: dict[str, Any] = shared | table[row]) -> dict[str, Any]:
            return sparring.distill(teacher, run, test=test, minutes=minutes, overwrite=True, **options).info

        info = kept(work / f"{run.name}.json", measure)
        print(
            f"{run.name}: {info['test']['accuracy']:.1f} (teacher {info['test']['teacher_accuracy']:.1f}), "
            f"{info['student']['parameters']:,} of {info['teacher']['parameters']:,} parameters, "
            f"{info['steps']:,} steps",
            flush=True,
        )


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
