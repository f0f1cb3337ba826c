"""Progress with time left, on standard error: a bar in a terminal, and plain lines in a log or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_FRAMES, _SECONDS_BETWEEN_LINES = 0.1, 30.0


def spoken_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def _bar(title: str) -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, text: bar.update(task, completed=fraction, description=text)


@contextmanager
def progress(title: str, enabled: bool = True) -> Iterator[Callable[..., None]]:
    """Yield `show(done, total, detail)`. Work that ends within two seconds shows nothing."""
    first: tuple[float, float] | None = None
    bar, next_time = None, 0.0

    def show(done: float, total: float = 1.0, detail: str = "") -> None:
        nonlocal first, bar, next_time
        now, fraction = time.monotonic(), min(done / (total or 1), 1)
        first = first or (now, fraction)
        if not enabled or now < max(next_time, first[0] + _QUIET_SECONDS) or fraction <= first[1]:
            return
        left = (1 - fraction) * (now - first[0]) / (fraction - first[1])
        text = f"about {spoken_duration(left)} left  {detail}".rstrip()
        if bar or in_terminal():
            bar = bar or stack.enter_context(_bar(title))
            bar(fraction, text)
        else:
            print(f"{title}: {fraction:.0%}, {text}", file=sys.stderr, flush=True)  # noqa: T201
        next_time = now + (_SECONDS_BETWEEN_FRAMES if bar else _SECONDS_BETWEEN_LINES)

    with ExitStack() as stack:
        yield show
