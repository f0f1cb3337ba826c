"""Writing files whole or not at all, and reading our versioned JSON."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sparring.errors import SparringError

_TRIES, _SECONDS_BETWEEN_TRIES = 50, 0.1


def move_over(source: Path, path: Path) -> None:
    """Windows cannot replace a file while a viewer or a virus scanner has it open, which seldom lasts."""
    for _ in range(_TRIES):
        with suppress(PermissionError):
            source.replace(path)
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)
    source.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        move_over(partial, path)
    except OSError as error:
        raise SparringError(f"Could not write {path}: {error.strerror or error}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n", "utf-8")


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """Read one of our versioned JSON files."""
    try:
        content = json.loads(path.read_bytes())
        too_new = content["format"] > newest_format
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SparringError(f"{path} is damaged or was not written by Sparring: {error}") from error
    if too_new:
        raise SparringError(f"{path} has format {content['format']}, which needs a newer Sparring.")
    return dict(content)
