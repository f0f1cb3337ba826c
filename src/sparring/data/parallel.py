"""Working on several threads, in order, with few results waiting."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from sparring.data.notes import Notes
from sparring.errors import SparringError

Job = TypeVar("Job")
Result = TypeVar("Result")
THREADS = min(os.cpu_count() or 1, 8)
_FEWEST_FOR_PROCESSES, _JOBS_IN_A_MESSAGE = 5000, 64


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, prepare: Callable[[], None] | None = None
) -> Generator[Result, None, None]:
    """Like `Executor.map`, which would take all jobs at once. Each thread first calls `prepare`."""
    with ThreadPoolExecutor(threads, initializer=prepare) as pool:
        yield from _through(pool, work, jobs, 2 * threads - 1)


def _through(pool: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for unwanted in waiting:
            unwanted.cancel()


def _in_processes(work: Callable[[Job], Result], jobs: Iterable[Job], count: int) -> Generator[Result, None, None]:
    import loky  # unlike multiprocessing, it needs no `__main__` guard in the user's script

    deaf = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with loky.ProcessPoolExecutor(
        count, initializer=deaf, env={"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    ) as pool:
        yield from _through(pool, work, jobs, 2 * count)


def decode_each(
    jobs: Iterable[tuple[str, Job]],
    decode: Callable[[Job], Result],
    report: Notes,
    *,
    chunk: int = 1,
    threads: int = THREADS,
    count: int = 0,
) -> Iterator[tuple[int, str, Result]]:
    """Position, name and result of each named job. Failures are reported; too many are refused.

    Small files are mostly Python's work, which threads cannot share, so a large `count` of jobs goes to processes.
    """

    def attempt(job: Job) -> tuple[Result | None, str]:
        try:
            return decode(job), ""
        except MemoryError:
            raise
        except SparringError as error:
            return None, str(error)
        except Exception as error:  # decoders raise nearly anything on a damaged file
            return None, f"cannot be read ({' '.join(str(error).split())[:200] or type(error).__name__})"

    def run(part: list[tuple[str, Job]]) -> list[tuple[str, Result | None, str]]:
        return [(name, *attempt(job)) for name, job in part]

    remaining, read = iter(jobs), 0
    in_processes = count >= _FEWEST_FOR_PROCESSES and threads > 1 and not multiprocessing.current_process().daemon
    parts = iter(lambda: list(islice(remaining, _JOBS_IN_A_MESSAGE if in_processes else chunk)), [])
    with closing(_in_processes(run, parts, threads) if in_processes else in_order(run, parts, threads)) as outcomes:
        for position, (name, result, reason) in enumerate(chain.from_iterable(outcomes)):
            if result is None:
                report.skip(name, reason)
            else:
                read += 1
                yield position, name, result
    report.refuse_if_mostly_skipped(read)


def survey(jobs: Iterable[tuple[str, Job]], look: Callable[[Job], Result]) -> list[Result]:
    """What `look` finds in those of the jobs that can be read."""
    return [result for _, _, result in decode_each(jobs, look, Notes(), chunk=8)]
