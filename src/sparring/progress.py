"""Progress with time left, on standard error: a bar in a terminal or notebook, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 30.0


def spoken_duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


@contextmanager
def progress(title: str, enabled: bool = True) -> Iterator[Callable[..., None]]:
    """Yield `show(done, total, detail)`. Work that ends within two seconds shows nothing."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1)
    first: tuple[float, float] | None = None
    next_line = 0.0

    def show(done: float, total: float = 1.0, detail: str = "") -> None:
        nonlocal first, next_line
        now, fraction = time.monotonic(), min(done / (total or 1), 1)
        first = first or (now, fraction)
        if not enabled or now - first[0] < _QUIET_SECONDS or fraction <= first[1]:
            return
        left = (1 - fraction) * (now - first[0]) / (fraction - first[1])
        text = f"about {spoken_duration(left)} left  {detail}".rstrip()
        if live:
            bar.update(task, completed=fraction, description=text)
            bar.start()
        elif now >= next_line:
            console.out(f"{title}: {fraction:.0%}, {text}", highlight=False)
            next_line = now + _SECONDS_BETWEEN_LINES

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
