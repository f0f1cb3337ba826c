"""The commands on data alone."""

import shlex
from pathlib import Path
from typing import Annotated

import sparring
from sparring.cli import wording
from sparring.cli.base import FLAGS, Outcome, app
from sparring.cli.wording import Figures
from sparring.settings import Reading, flag


@app.command(sort_key=1)
def check(
    data: Path, /, *, out: Path | None = None, overwrite: bool = False, options: Annotated[Reading, FLAGS] = Reading()
) -> Outcome:
    """Say how DATA is read: kind, counts, shape, rate, labels, skipped files, and the flags that say the same.

    Args:
        out: A .toml file to write the reading to, for --config.
        overwrite: Replace it.
    """
    return sparring.check(data, out, overwrite=overwrite, **vars(options)), _check_text


@app.command(sort_key=20)
def cache(*, clear: bool = False) -> Outcome:
    """Say where decoded data is kept.

    Args:
        clear: Remove it. It is decoded again when needed.
    """
    from sparring.data import cache_folder, clear_cache

    return {"folder": cache_folder(), "bytes_freed": clear_cache() if clear else 0}, _cache_text


def _check_text(figures: Figures) -> str:
    ranges = ", ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in figures["quantities"].items())
    facts = {
        "Kind": figures["kind"],
        "Files": figures["files"],
        "Samples": f"{figures['items']:,}, in {figures['groups']:,} groups",
        "Windows": figures["shape"] and f"{figures['windows']:,} of shape {' x '.join(map(str, figures['shape']))}",
        "Rate": figures["rate"] and f"{figures['rate']:g} Hz",
        "Channels": ", ".join(figures["channels"]),
        "Dates": " to ".join(figures["dates"] or ()),
        "Tags" if figures["task"] == "tags" else "Labels": ranges or wording.counts(figures["labels"]) or "none",
        "Unlabelled": figures["task"] and figures["unlabelled"],
        "Reading": " ".join(_as_flag(*part) for part in figures["reading"].items()),
        "Written to": figures["out"],
    }
    lines = [f"{name:<11}{value}" for name, value in facts.items() if value]
    return "\n".join(lines + [f"Skipped    {each['file']}: {each['reason']}" for each in figures["skipped"]])


def _as_flag(name: str, value: object) -> str:
    return shlex.join([flag(name), *map(str, value if isinstance(value, tuple) else [value])])


def _cache_text(figures: Figures) -> str:
    freed = f" Freed {figures['bytes_freed'] / 1e6:,.1f} MB." if figures["bytes_freed"] else ""
    return f"Decoded data is kept in {figures['folder']}.{freed}"
