"""Events as the label tracks of Audacity and the selection tables of Raven."""

from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from sparring.data import Samples
from sparring.data.formulas import escape
from sparring.errors import SparringError
from sparring.runtime.options import PredictOptions
from sparring.storage.files import replacing
from sparring.storage.guards import check_file

_RAVEN_COLUMNS = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
_ENDINGS = {"audacity": ".events.txt", "raven": ".events.selections.txt"}


def check_output(out: Path, overwrite: bool, *inputs: Any) -> None:
    """`out` is one track, or a folder for the track of each recording."""
    if out.suffix and not out.is_dir():
        check_file(out, (".txt",), overwrite, *inputs)
    elif out.is_file():
        raise SparringError(f"{out} is a file; choose another --out.")


def write(out: Path, events: pd.DataFrame, samples: Samples, options: PredictOptions) -> None:
    files = samples.table()["file"].unique().tolist()
    if out.suffix and not out.is_dir():
        if len(files) > 1:
            raise SparringError(f"A track is for one recording, and there are {len(files)}. Give a folder as --out.")
        paths = [out]
    else:
        paths = [out.joinpath(*_parts(file)[:-1], _parts(file)[-1] + _ENDINGS[options.format]) for file in files]
        for path in paths:
            check_file(path, (".txt",), options.overwrite, samples.source, *options.inputs())
    by_file = events.groupby("file").indices
    for file, path in zip(files, paths, strict=True):
        own = events.iloc[by_file.get(file, [])]
        rows = _audacity(own) if options.format == "audacity" else _raven(own, (samples.spec.rate or 0) / 2)
        with replacing(path) as unfinished:
            unfinished.write_text("".join(map(_line, rows)), "utf-8")


def _parts(file: str) -> list[str]:
    """A name from an archive or a table must not lead out of the folder."""
    return [part.replace(":", "_") for part in PurePosixPath(file.replace("\\", "/")).parts if part.strip("./")]


def _audacity(events: pd.DataFrame) -> list[tuple[object, ...]]:
    return list(events[["start", "end", "class"]].itertuples(index=False))


def _raven(events: pd.DataFrame, highest: float) -> list[tuple[object, ...]]:
    rows = enumerate(events[["file", "start", "end", "class", "confidence"]].itertuples(index=False), start=1)
    return [(*_RAVEN_COLUMNS, "Begin File", "Annotation", "Score")] + [
        (number, "Spectrogram 1", 1, start, end, 0, highest, _parts(file)[-1], name, round(score, 4))
        for number, (file, start, end, name, score) in rows
    ]


def _line(cells: tuple[object, ...]) -> str:
    return "\t".join(escape(" ".join(str(cell).split())) for cell in cells) + "\n"
