"""Times one case's Python verb or floor in a new process, and prints the seconds."""

import sys
import time
from functools import reduce

import sparring
from benchmarks.timing import floors
from benchmarks.timing.cases import CASES, Case
from sparring.cli.process import collect_seldom, keep_freed_memory


def verb(case: Case) -> list[floors.Work]:
    function = reduce(getattr, case.verb.split(), sparring)
    overwrite = {"overwrite": True} if "out" in case.options else {}
    return [lambda: function(*case.arguments, **case.options, **overwrite)]


def floor(case: Case) -> list[floors.Work]:
    keep_freed_memory()
    collect_seldom()
    return [getattr(floors, name)(*arguments) for name, *arguments in case.floor]


if __name__ == "__main__":
    works = {"verb": verb, "floor": floor}[sys.argv[1]](CASES[int(sys.argv[2])])
    started = time.perf_counter()
    for work in works:
        work()
    print(time.perf_counter() - started)
