import os
import re
import shutil
import tempfile
from pathlib import Path

import cyclopts

import sparring
from benchmarks.processes import watch_python
from benchmarks.timing.cases import CASES, Case
from benchmarks.timing.inputs import INPUTS

_HEADER = "| Verb | Input | Command, s | MB | Floor, s | Ratio | Python, s | MB | Floor, s | Ratio |"


def _flags(case: Case) -> list[object]:
    options = case.options | ({"overwrite": True} if "out" in case.options else {})
    pairs = ([f"--{name.replace('_', '-')}", value][: 1 if value is True else 2] for name, value in options.items())
    return [*case.verb.split(), *case.arguments, *(word for pair in pairs for word in pair)]


def _quickest(*arguments: str) -> float:
    return min(watch_python(*arguments).seconds for _ in range(3))


def _cells(seconds: float, megabytes: float, floor: float) -> str:
    ratio = f"{seconds / floor:.1f}" if floor > 0.005 else ""
    return f"{seconds:.2f} | {megabytes:,.0f} | {floor:.2f} | {ratio}"


def _row(index: int, case: Case, start: float, python: bool) -> str:
    def timed(*arguments: object) -> tuple[str, float, float]:
        before = set(Path("cache").glob("*"))
        with tempfile.TemporaryDirectory(dir=".") as empty:
            took = watch_python("-m", *arguments, environment={"SPARRING_CACHE": empty} if case.verb == "check" else {})
        for entry in set(Path("cache").glob("*")) - before:  # or the next call would find its embeddings ready
            shutil.rmtree(entry, ignore_errors=True)
        return took

    def floor_seconds() -> float:
        return float(watch_python("-m", "benchmarks.timing.child", "floor", index).output)

    for path in Path(case.data).rglob("*.*") if case.verb == "check" else ():
        path.read_bytes()  # so that no one waits for the disk
    # A floor fills the cache for its model's spec, so it goes first unless it replays the command's run.
    replays = any(name == "passes" for name, *_ in case.floor)
    floor = 0.0 if replays else floor_seconds()
    _, *command = timed("sparring", *_flags(case))
    floor = floor_seconds() if replays else floor
    cells = [
        f"`{case.verb}`" + " by ONNX" * (case.verb == "predict" and not case.needs_torch),
        case.data,
        _cells(*command, start + floor),
    ]
    if python:
        printed, _, megabytes = timed("benchmarks.timing.child", "verb", index)
        cells.append(_cells(float(printed), megabytes, floor))
    return f"| {' | '.join(cells)} |"


def main(work: Path, *, only: str = "", python: bool = True) -> None:
    """Print wall time and peak private memory of every verb, beside its floor. It downloads one text teacher.

    Args:
        work: A folder for about 5 GB of generated inputs, which later calls use again.
        only: A regular expression that picks cases, such as `embed|check, 100 logs`, after one whole run.
        python: Time the Python functions too.
    """
    work.mkdir(parents=True, exist_ok=True)
    os.environ |= {"PYTHONPATH": str(Path.cwd()), "SPARRING_CACHE": str(work.absolute() / "cache")}
    os.chdir(work)
    for name, write in INPUTS.items():
        if not Path(name).exists():
            shutil.rmtree("partial", ignore_errors=True)
            write(Path("partial"))
            Path("partial").rename(name)
    cases = {index: case for index, case in enumerate(CASES) if re.search(only, case.name)}
    for case in CASES:
        if case.verb == "check" and any(case.data == each.data and each.verb != "check" for each in cases.values()):
            sparring.check(case.data, **case.options)  # the other verbs are timed on cached data
    for flag in ("--help", "pretrain --help", "cache"):
        print(f"sparring {flag}: {_quickest('-m', 'sparring', *flag.split()):.2f} s")
    bare, with_torch = (
        _quickest("-c", f"import gc; gc.disable(); import {name}; gc.freeze()") for name in ("numpy", "torch")
    )
    print(f"import numpy: {bare:.2f} s\nimport torch: {with_torch:.2f} s\n\n{_HEADER}\n{'|---' * 10}|")
    for index, case in cases.items():
        print(_row(index, case, with_torch if case.needs_torch else bare, python), flush=True)


cyclopts.run(main)
