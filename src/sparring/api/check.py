"""`check`: how data is read."""

import json
from pathlib import Path
from typing import Any

from sparring.reading import Data, Location, as_path, read
from sparring.settings import Reading
from sparring.storage.files import replacing
from sparring.storage.guards import check_file


def check(data: Data, out: Location | None = None, *, overwrite: bool = False, **options: Any) -> dict[str, Any]:
    """Read `data` and say what was found: kind, counts, shape, rate, labels, skipped files, and the `reading`.

    `options` are the fields of `sparring.settings.Reading`. `out` is a TOML file to write the reading to.
    """
    reading = Reading(**options)
    if out is not None:
        check_file(as_path(out), (".toml",), overwrite, data, reading.labels)
    figures = read(data, reading).summary()
    if out is not None:
        with replacing(as_path(out)) as partial:
            partial.write_text(_as_toml(figures["reading"], figures["channels"]), "utf-8")
    return figures | {"out": out and as_path(out)}


def _as_toml(parts: dict[str, Any], channels: list[str]) -> str:
    """JSON spells strings, numbers and lists as TOML does."""
    values = {name: str(value.absolute()) if isinstance(value, Path) else value for name, value in parts.items()}
    lines = [f"{name.replace('_', '-')} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
    if channels and "channels" not in parts:
        lines.append(f"# channels = {json.dumps(channels, ensure_ascii=False)}")
    return "\n".join(["# How the data is read. Edit it, and give it to any command with --config.", *lines, ""])
