"""The commands on data alone."""

from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.settings import Reading


@app.command(sort_key=1)
def check(data: Path, /, *, options: Annotated[Reading, FLAGS] = Reading()) -> Outcome:
    """Say how DATA is read: kind, counts, shape, rate, labels and skipped files."""
    return sparring.check(data, **vars(options)), _check_text


@app.command(sort_key=20)
def cache(*, clear: bool = False) -> Outcome:
    """Say where decoded data is kept.

    Args:
        clear: Remove it. It is decoded again when needed.
    """
    from sparring.data import cache_folder, clear_cache

    return {"folder": cache_folder(), "bytes_freed": clear_cache() if clear else 0}, _cache_text


def _check_text(figures: Figures) -> str:
    facts = {
        "Kind": figures["kind"],
        "Files": figures["files"],
        "Samples": f"{figures['items']:,}, in {figures['groups']:,} groups",
        "Windows": figures["shape"] and f"{figures['windows']:,} of shape {' x '.join(map(str, figures['shape']))}",
        "Rate": figures["rate"] and f"{figures['rate']:g} Hz",
        "Channels": ", ".join(figures["channels"]),
        "Labels": wording.counts(figures["labels"]) or "none",
        "Unlabelled": figures["labels"] and figures["unlabelled"],
    }
    lines = [f"{name:<11}{value}" for name, value in facts.items() if value]
    return "\n".join(lines + [f"Skipped    {each['file']}: {each['reason']}" for each in figures["skipped"]])


def _cache_text(figures: Figures) -> str:
    freed = f" Freed {figures['bytes_freed'] / 1e6:,.1f} MB." if figures["bytes_freed"] else ""
    return f"Decoded data is kept in {figures['folder']}.{freed}"
