"""Decoding many inputs on all cores, in order, with a reason for each that fails."""

import os
import signal
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from multiprocessing.pool import ThreadPool

from threadpoolctl import threadpool_limits

from sparring.data.notes import Notes
from sparring.errors import SparringError

THREADS = min(os.cpu_count() or 1, 8)
_FEWEST_FOR_PROCESSES, _JOBS_IN_A_MESSAGE = 5000, 64


def in_order[Job, Result](
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int,
    prepare: Callable[[], None] | None = None,
    *,
    processes: bool = False,
) -> Generator[Result]:
    """Like `map`, on threads or processes, taking jobs only as workers come free. `prepare` precedes each job."""

    def run(job: Job) -> Result:
        if prepare:
            prepare()
        return work(job)

    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if workers == 1 or len(first) < 2:
        yield from map(run, chain(first, jobs))
        return
    yield from (_on_processes if processes else _on_threads)(run, chain(first, jobs), workers)


def _on_threads[Job, Result](work: Callable[[Job], Result], jobs: Iterator[Job], workers: int) -> Iterator[Result]:
    """joblib's threads would also make the jobs, one at a time. An executor would make Ctrl-C wait for its jobs."""
    with ThreadPool(workers) as pool:
        waiting = deque(pool.apply_async(work, [job]) for job in islice(jobs, 2 * workers))
        while waiting:
            waiting.extend(pool.apply_async(work, [job]) for job in islice(jobs, 1))
            yield waiting.popleft().get()


def _on_processes[Job, Result](work: Callable[[Job], Result], jobs: Iterator[Job], workers: int) -> Iterator[Result]:
    import joblib

    pool = {"initializer": _quiet_worker, "idle_worker_timeout": 2, "max_nbytes": None}
    results = joblib.Parallel(workers, "loky", "generator", batch_size=1, **pool)(map(joblib.delayed(work), jobs))
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it before its warning is silenced
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unwanted jobs are cancelled
            results.close()


def _quiet_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    warnings.simplefilter("ignore")


def decode_each[Job, Result](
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
    processes = count >= _FEWEST_FOR_PROCESSES
    parts = iter(lambda: list(islice(remaining, _JOBS_IN_A_MESSAGE if processes else chunk)), [])
    # The idle threads of NumPy's BLAS would spin on the cores that decode.
    with threadpool_limits(1, "blas"), closing(in_order(run, parts, threads, processes=processes)) as outcomes:
        for position, (name, result, reason) in enumerate(chain.from_iterable(outcomes)):
            if result is None:
                report.skip(name, reason)
            else:
                read += 1
                yield position, name, result
    report.refuse_if_mostly_skipped(read)


def survey[Job, Result](jobs: Iterable[tuple[str, Job]], look: Callable[[Job], Result]) -> list[Result]:
    """What `look` finds in those of the jobs that can be read."""
    return [result for _, _, result in decode_each(list(jobs), look, Notes(), chunk=32)]
