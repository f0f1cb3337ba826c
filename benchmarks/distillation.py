"""Students of a sensor classifier: with its data, and within a size. Each row is kept when done."""

from pathlib import Path
from typing import Any

import cyclopts

import sparring
from benchmarks.runs import finished_run, kept, part
from sparring.cli.process import keep_freed_memory

NAME = "hapt-windows"
ROWS: dict[str, dict[str, Any]] = {"default": {}, "40 kB": {"max_kilobytes": 40}}


def main(data: Path, work: Path, *, steps: int = 4000) -> None:
    """Print the test accuracy of each last checkpoint.

    Args:
        data: The folder of data sets.
        work: Where runs and scores are kept.
        steps: For each student.
    """
    train, test = part(data, NAME, "train"), part(data, NAME, "test")
    teacher = finished_run(sparring.train, train, work / f"{NAME} teacher")
    for row, options in ROWS.items():

        def measure(options: dict[str, Any] = options) -> dict[str, Any]:
            return sparring.distill(teacher, data=train, test=test, steps=steps, **options).info

        info = kept(work / f"{NAME} {row} {steps} steps.json", measure)
        print(
            f"{row}: {info['test']['accuracy']:.1f} (teacher {info['test']['teacher_accuracy']:.1f}), "
            f"{info['student']['parameters']:,} of {info['teacher']['parameters']:,} parameters, "
            f"{info['student']['kilobytes']:.0f} kB",
            flush=True,
        )


if __name__ == "__main__":
    keep_freed_memory()
    cyclopts.run(main)
