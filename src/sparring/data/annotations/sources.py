"""Which files hold the labels, and which of their columns names the data."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from sparring.data.annotations.listing import FILE_COLUMNS, Listing, read_listing
from sparring.data.annotations.matching import WINDOW_ID, Match, Names, path_key
from sparring.data.annotations.records import JSON_SUFFIXES
from sparring.data.annotations.spans import is_time
from sparring.data.archives import unpacked
from sparring.data.column_names import find_column, name_key
from sparring.data.files import PAPERWORK
from sparring.data.formats import CLUTTER, FORMAT_OF, File
from sparring.data.notes import some
from sparring.data.request import Request
from sparring.errors import SparringError

METADATA = re.compile(r"(.*/)?(metadata\.(csv|jsonl|parquet)|info\.labels)", re.IGNORECASE)
TRIED_CELLS = 200


@contextmanager
def blaming(file: File) -> Iterator[None]:
    try:
        yield
    except (SparringError, OSError, ValueError, RecursionError, csv.Error) as error:
        raise SparringError(f"Cannot use the labels in {file.location}: {str(error).rstrip('.')}.") from error


def listings_of(request: Request) -> list[Listing]:
    """The `--labels` file, or each in a folder of them; or else the metadata that came with the data."""
    reading = request.reading
    if not reading.labels:
        files = [file for file in request.side if METADATA.fullmatch(file.name) and reading.label_pattern is None]
    elif (path := Path(reading.labels).expanduser()).is_file():
        files = [File.at(str(path), path.name)]
        files = unpacked(path, files, request.report) if FORMAT_OF.get(files[0].suffix) == "packed" else files
    elif path.is_dir():
        data = {file.path.resolve() for file in request.files}
        files = [
            File.at(str(each), each.relative_to(path).as_posix()) for each in sorted(path.rglob("*")) if each.is_file()
        ]
        files = [
            file
            for file in files
            if (FORMAT_OF.get(file.suffix) == "table" or file.suffix in JSON_SUFFIXES)
            and not (CLUTTER.fullmatch(file.path.name) or PAPERWORK.fullmatch(file.name) or file.path.resolve() in data)
            and file.path.stat().st_size
        ]
        if not files:
            raise SparringError(f"The folder {path} holds no tables of labels.")
    else:
        raise SparringError(f"The labels file {path} does not exist.")
    stems = {file.stem for file in request.files} if files else set()
    listings = []
    for file in files:
        try:
            with blaming(file):
                listings.append(read_listing(file, stems, reading, asked=bool(reading.labels)))
        except SparringError as error:
            if reading.labels:
                raise
            request.report.note(str(error).rstrip("."))
    return listings


def window_ids(listing: Listing) -> str | None:
    columns = listing.columns.items()
    return next(
        (name for name, cells in columns if any("@" in cell and WINDOW_ID.fullmatch(cell) for cell in cells)), None
    )


def file_column(listing: Listing, names: Names, request: Request) -> tuple[str, list[Match]] | None:
    """A column of paths is preferred to one of bare names, and then one that is called like a column of files."""
    columns, reading = listing.columns, request.reading
    folder = names.folder_of(listing.file)
    candidates = [find_column(columns, reading.file_column)] if reading.file_column else list(columns)

    def rank(name: str) -> tuple[bool, int]:
        paths = any(
            "." + cell.rpartition(".")[2].lower() in FORMAT_OF for cell in columns[name][:TRIED_CELLS] if "." in cell
        )
        return not paths, (*FILE_COLUMNS, name_key(name)).index(name_key(name))

    for name in sorted(candidates, key=rank):
        cells = columns[name]
        # Labels such as 0 and 1 would pass for the files 0.png and 1.png.
        unlikely = rank(name) == (True, len(FILE_COLUMNS)) and name != candidates[0]
        if unlikely and (
            all(map(is_time, filter(None, cells))) or name_key(name) == name_key(reading.label_column or "label")
        ):
            continue
        # A path that leads to a file means that file, not its namesake in the data.
        here = any(os.path.isfile(listing.file.path.parent / path_key(cell)) for cell in cells[:1])  # noqa: PTH113
        if any(matches := names.match(cells, folder, moved=not here)):
            rivals = [other for other in candidates if rank(other) == rank(name) == (False, len(FILE_COLUMNS))]
            if len({str(found) for other in rivals if any(found := names.match(columns[other], folder))}) > 1:
                raise SparringError(f"its columns {some(rivals)} all name files; choose one with --file-column")
            return name, matches
    return None


def unmatched_error(listing: Listing, table: pd.DataFrame) -> SparringError:
    by_key = {name_key(name): name for name in listing.columns}
    name = next((by_key[key] for key in FILE_COLUMNS if key in by_key), next(iter(listing.columns), ""))
    listed = some(dict.fromkeys(filter(None, listing.columns.get(name, ())))) or "nothing"
    hint = "; --file-column names the column of files" if len(listing.columns) > 2 else ""
    return SparringError(f"it lists {listed}, but the data has {some(table['id' if 'id' in table else 'file'])}{hint}")
