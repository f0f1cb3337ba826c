"""Parquet tables with a column of pictures or sounds, as Hugging Face stores them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sparring.data.column_names import LABEL_COLUMNS, find_column, name_key, usual_column
from sparring.data.formats import File, is_parquet
from sparring.data.images.store import SURVEYED, read_images, surveyed_spec
from sparring.data.notes import Notes
from sparring.data.request import Decoded, Request
from sparring.data.stored_columns import with_stored_columns
from sparring.data.values import joined
from sparring.errors import SparringError

Job = tuple[str, bytes]
SOUND_MAGIC = (b"RIFF", b"fLaC", b"OggS", b"ID3", b"FORM", b"\xff\xfb", b"\xff\xf3")


def holds_media(files: list[File]) -> bool:
    for file in files:
        if is_parquet(file.path):
            with suppress(OSError, pa.ArrowException):
                return _media_column(pq.read_schema(file.path)) is not None
    return False


def read(request: Request) -> Decoded:
    tables: dict[File, pd.DataFrame] = {}
    unreadable = Notes()
    for file in request.files:
        if not is_parquet(file.path):
            request.report.note("Passed over text files among the Parquet files", file.name)
            continue
        try:
            tables[file] = _rows(file, request)
        except (OSError, pa.ArrowException, SparringError) as error:
            unreadable.skip(file.name, str(error))
    unreadable.refuse_if_mostly_skipped(len(tables))
    request.report.include(vars(unreadable))

    def first_rows() -> list[Job]:
        share = -(-SURVEYED // len(tables))
        return [job for file, rows in tables.items() for job in islice(_jobs(file, len(rows)), share)]

    def source_at(position: int) -> bytes:
        for file, rows in tables.items():
            if position < len(rows):
                return _cell(file, position)
            position -= len(rows)
        raise IndexError(position)

    jobs = (job for file, rows in tables.items() for job in _jobs(file, len(rows)))
    table = pd.concat(tables.values(), ignore_index=True)
    if _holds_sound(next(iter(tables))):
        from sparring.data.audio.clips import read_sounds

        # A window is named after its file, so each row has to be one.
        decoded = read_sounds(request, jobs, first_rows, table.assign(file=table["id"]), source_at)
    else:
        decoded = read_images(request, surveyed_spec(request, first_rows), jobs, table, source_at)
    order = next(iter(tables.values())).attrs.get("class_order", ())
    return replace(decoded, class_order=order, file_count=len(tables))


def _features(schema: pa.Schema) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    return {}


def _media_column(schema: pa.Schema) -> str | None:
    for field in schema:
        kind = field.type
        if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
            return str(field.name)
        if kind in (pa.binary(), pa.large_binary()) and name_key(field.name).startswith(
            ("im", "pic", "photo", "audio")
        ):
            return str(field.name)
    return None


def _rows(file: File, request: Request) -> pd.DataFrame:
    with pq.ParquetFile(file.path) as parquet:
        schema = parquet.schema_arrow
        if _media_column(schema) is None:
            raise SparringError("it has no column of pictures or sounds")
        ids = f"{file.name}#" + pd.RangeIndex(parquet.metadata.num_rows).astype(str)
        rows = pd.DataFrame({"id": ids, "file": file.name})
        reading = with_stored_columns(request, schema.names).reading
        default = usual_column(schema.names, LABEL_COLUMNS)
        wanted = {
            "label": None if reading.labels else reading.label_column or default,
            "group": None if reading.group_column == "none" else reading.group_column,
        }
        for role, asked in wanted.items():
            if asked is None:
                continue
            name = find_column(schema.names, asked)
            kind = schema.field(name).type
            several = pa.types.is_list(kind) or pa.types.is_large_list(kind)
            if pa.types.is_nested(kind.value_type if several else kind):
                request.report.note("Ignored columns that hold more than names or numbers", name)
                continue
            feature = _features(schema).get(name)
            feature = feature.get("feature", feature) if isinstance(feature, dict) else {}
            classes = dict(enumerate(feature.get("names") or ()))
            named = classes.get if classes else lambda value: value  # -1 means unlabelled
            values = parquet.read([name])[name].to_pylist()
            values = [joined(map(named, value or ())) if several else named(value) for value in values]
            rows[role] = pd.Series(values, dtype=object)
            if role == "label":
                rows.attrs["class_order"] = tuple(map(str, classes.values()))
    return rows


def _jobs(file: File, count: int) -> Iterator[Job]:
    """Exactly `count` jobs, so that rows stay in line; those after a damaged block are empty."""
    done = 0
    with (
        suppress(OSError, pa.ArrowException),
        pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as parquet,
    ):
        for batch in parquet.iter_batches(64, columns=[_media_column(parquet.schema_arrow)]):
            for cell in batch.column(0).to_pylist():
                yield f"{file.name}#{done}", _content(cell)
                done += 1
    yield from ((f"{file.name}#{row}", b"") for row in range(done, count))


def _cell(file: File, row: int) -> bytes:
    with pq.ParquetFile(file.path) as parquet:
        group = 0
        while row >= (rows := parquet.metadata.row_group(group).num_rows):
            group, row = group + 1, row - rows
        return _content(parquet.read_row_group(group, [_media_column(parquet.schema_arrow)])[0][row].as_py())


def _content(cell: Any) -> bytes:
    return (cell["bytes"] if isinstance(cell, dict) else cell) or b""


def _holds_sound(file: File) -> bool:
    _, content = next(_jobs(file, 1))
    is_m4a = content[4:11] == b"ftypM4A"
    return is_m4a or (content.startswith(SOUND_MAGIC) and content[8:12] != b"WEBP")
