"""Decoding on several threads, in order, with few results waiting."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from sparring.data.report import Report
from sparring.errors import SparringError

Job = TypeVar("Job")
Result = TypeVar("Result")
THREADS = min(os.cpu_count() or 1, 8)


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

    def outcomes(pool: ThreadPoolExecutor) -> Iterator[tuple[str, Result | None, str]]:
        waiting: deque[Future[list[tuple[str, Result | None, str]]]] = deque()
        remaining = iter(jobs)
        while part := list(islice(remaining, chunk)):
            waiting.append(pool.submit(run, part))
            if len(waiting) >= 2 * threads - 1:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()

    pool = ThreadPoolExecutor(threads)
    read = 0
    try:
        for position, (name, result, reason) in enumerate(outcomes(pool)):
            if result is None:
                report.skip(name, reason)
            else:
                read += 1
                yield position, name, result
    finally:
        pool.shutdown(cancel_futures=True)
    report.refuse_if_mostly_skipped(read)


def seeded_rows(count: int, most: int) -> np.ndarray:
    """At most `most` ascending positions, the same every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def some_of(jobs: Sequence[Job], most: int) -> list[Job]:
    return [jobs[row] for row in seeded_rows(len(jobs), most)]


def survey(jobs: Iterable[tuple[str, Job]], look: Callable[[Job], Result]) -> list[Result]:
    """What `look` finds in those of the jobs that can be read."""
    return [result for _, _, result in decode_each(jobs, look, Report(), chunk=8)]
