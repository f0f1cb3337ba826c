"""Runs and figures that a benchmark keeps, so that it can go on after a stop."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sparring
from sparring.storage.files import write_json


def finished_run(verb: Callable[..., Any], source: Any, run: Path, **options: Any) -> Any:
    if (run / "config.json").exists():
        return sparring.resume(run, device=options.get("device", "auto"))
    return verb(source, run, overwrite=True, **options)


def kept(path: Path, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        write_json(path, measure())
    return json.loads(path.read_text("utf-8"))


def part(data: Path, name: str, split: str) -> Path:
    return next((data / name).glob(f"{split}*"))
