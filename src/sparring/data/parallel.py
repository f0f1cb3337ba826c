"""Working on several threads, in order, with few results waiting."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from typing import TypeVar

from sparring.data.report import Report
from sparring.errors import SparringError

Job = TypeVar("Job")
Result = TypeVar("Result")
THREADS = min(os.cpu_count() or 1, 8)


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, prepare: Callable[[], None] | None = None
) -> Generator[Result, None, None]:
    """Like `Executor.map`, which would take all jobs at once. Each thread first calls `prepare`."""
    pool = ThreadPoolExecutor(threads, initializer=prepare)
    waiting: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) >= 2 * threads - 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def decode_each(
    jobs: Iterable[tuple[str, Job]],
    decode: Callable[[Job], Result],
    report: Report,
    *,
    chunk: int = 1,
    threads: int = THREADS,
) -> Iterator[tuple[int, str, Result]]:
    """Position, name and result of each named job. Failures are reported; too many are refused."""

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
    parts = iter(lambda: list(islice(remaining, chunk)), [])
    with closing(in_order(run, parts, threads)) as outcomes:
        for position, (name, result, reason) in enumerate(chain.from_iterable(outcomes)):
            if result is None:
                report.skip(name, reason)
            else:
                read += 1
                yield position, name, result
    report.refuse_if_mostly_skipped(read)


def survey(jobs: Iterable[tuple[str, Job]], look: Callable[[Job], Result]) -> list[Result]:
    """What `look` finds in those of the jobs that can be read."""
    return [result for _, _, result in decode_each(jobs, look, Report(), chunk=8)]
