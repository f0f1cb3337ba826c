"""Refusing, before any work is done, an output that would replace or hide something of the user's."""

import json
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparring.errors import SparringError

LOCK, STAGING = ".lock", ".unfinished"
DESCRIPTION, WEIGHTS, CONFIG = "model.json", "model.safetensors", "config.json"
# For each description that we write: a key that marks it as ours, and the files that it vouches for.
_OURS = {
    DESCRIPTION: ("kind", (WEIGHTS,)),
    CONFIG: ("job", ("checkpoint.pt", "metrics.jsonl", "report.html", "teacher.safetensors")),
}
_OWN_COLUMNS = {"e0", "novelty", "confidence", "similarity", "finding"}
_NEVER_DATA = (".html", ".onnx")


def check_file(path: Path, suffixes: tuple[str, ...], overwrite: bool, *inputs: Any) -> None:
    """`inputs` are all that the verb reads; those that are not paths are passed over."""
    if path.suffix.lower() not in suffixes:
        raise SparringError(f"--out must end in {' or '.join(suffixes)}, unlike {path.name}.")
    if not path.exists():
        return
    if path.is_dir():
        raise SparringError(f"{path} is a folder; choose another --out.")
    if _holding(path, inputs) and not is_own_output(path):
        raise SparringError(f"{path} is part of this command's input, so it is not replaced. Choose another --out.")
    _require(overwrite, path)


def check_folder(path: Path, overwrite: bool, *inputs: Any) -> None:
    """For a model or a run. Files of other names may stay beside it."""
    if not path.exists():
        return
    if not path.is_dir():
        raise SparringError(f"{path} is a file; choose another --out.")
    within = _holding(path, inputs)
    names = {entry.name for entry in path.iterdir()} - {LOCK, STAGING}
    if not names:
        return
    if within and not _is_own_description(path / DESCRIPTION):
        raise SparringError(f"{path} holds some of this command's input. Choose another --out.")
    for description, (_, vouched) in _OURS.items():
        if (present := sorted(names & {description, *vouched})) and not _is_own_description(path / description):
            raise SparringError(f"Sparring did not write {path / present[0]}, so it is kept. Choose another --out.")
    _require(overwrite, path)


def _require(overwrite: bool, path: Path) -> None:
    if not overwrite:
        raise SparringError(f"{path} already exists. Choose another --out, or pass --overwrite.")


def _holding(path: Path, inputs: Iterable[Any]) -> bool:
    """Whether an input folder holds `path`, which must not be an input itself."""
    names = [os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)]
    # `os.path.exists` takes a text that is too long for a name, as `Path.exists` does not.
    places = [os.path.expanduser(re.sub("^hf:", "", name)) for name in names]  # noqa: PTH111
    existing = [place for place in places if os.path.exists(place)]  # noqa: PTH110
    if any(map(path.samefile, existing)):
        raise SparringError(f"--out is {path}, which this command reads. Choose another --out.")
    folders = {*path.resolve().parents, *path.parent.resolve().parents, path.parent}
    return any(folder.samefile(place) for folder in folders for place in existing)


def _is_own_description(path: Path) -> bool:
    try:
        return {"format", _OURS[path.name][0]} <= json.loads(path.read_bytes()).keys()
    except OSError, ValueError, AttributeError:
        return False


def is_own_output(path: Path) -> bool:
    """Whether it is embeddings or answers, as we wrote them."""
    try:
        match path.suffix.lower():
            case ".npz":
                with zipfile.ZipFile(path) as archive:
                    return {"embeddings.npy", "ids.npy"} <= set(archive.namelist())
            case ".parquet":
                import pyarrow.parquet

                columns = pyarrow.parquet.read_schema(path).names
            case ".csv":
                with path.open("rb") as file:
                    columns = re.findall(r'"([^"]*)"', file.readline(4096).decode())
            case suffix:
                return suffix in _NEVER_DATA
    except OSError, ValueError, zipfile.BadZipFile:
        return False
    return columns[:1] in (["id"], ["file"]) and bool(_OWN_COLUMNS.intersection(columns))
