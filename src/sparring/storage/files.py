"""Writing files so that nothing is lost: whole or not at all, and over old ones only when asked."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sparring.errors import SparringError

LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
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


def check_output(path: Path, overwrite: bool, *, folder: bool) -> None:
    """Refuse, before any work is done, an output that would replace something."""
    if not path.exists():
        return
    if path.is_dir() != folder:
        raise SparringError(f"{path} is a {'file' if folder else 'folder'}; choose another --out.")
    if not overwrite and (not folder or any(entry.name != LOCK for entry in path.iterdir())):
        raise SparringError(f"{path} already exists. Choose another --out, or pass --overwrite.")
