"""Parquet tables with an image column, as Hugging Face stores them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sparring.data.files import File, is_parquet
from sparring.data.images.store import SURVEYED, Job, read_images, surveyed_spec
from sparring.data.notes import Notes
from sparring.data.request import Decoded, Request
from sparring.data.tables import LABEL_COLUMNS, find_column, name_key, usual_column
from sparring.errors import SparringError


def holds_images(files: list[File]) -> bool:
    for file in files:
        if is_parquet(file.path):
            with suppress(OSError, pa.ArrowException):
                return _image_column(pq.read_schema(file.path)) is not None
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
        return [job for file, rows in tables.items() for job in islice(_images(file, len(rows)), share)]

    jobs = (job for file, rows in tables.items() for job in _images(file, len(rows)))
    spec = surveyed_spec(request, first_rows)
    order = next(iter(tables.values())).attrs.get("class_order", ())
    return replace(read_images(request, spec, jobs, pd.concat(tables.values(), ignore_index=True)), class_order=order)


def _features(schema: pa.Schema) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    return {}


def _image_column(schema: pa.Schema) -> str | None:
    for field in schema:
        kind = field.type
        if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
            return str(field.name)
        if kind in (pa.binary(), pa.large_binary()) and name_key(field.name).startswith(("im", "pic", "photo")):
            return str(field.name)
    return None


def _rows(file: File, request: Request) -> pd.DataFrame:
    reading = request.reading
    with pq.ParquetFile(file.path) as parquet:
        schema = parquet.schema_arrow
        if _image_column(schema) is None:
            raise SparringError("it has no image column")
        ids = f"{file.name}#" + pd.RangeIndex(parquet.metadata.num_rows).astype(str)
        rows = pd.DataFrame({"id": ids, "file": file.name})
        default = usual_column(schema.names, LABEL_COLUMNS)
        wanted = {
            "label": None if reading.labels else reading.label_column or default,
            "group": reading.group_column,
        }
        for role, asked in wanted.items():
            if asked is None:
                continue
            name = find_column(schema.names, asked)
            if pa.types.is_nested(schema.field(name).type):
                request.report.note("Ignored columns that hold several values a row", name)
                continue
            values = parquet.read([name])[name].to_pylist()
            feature = _features(schema).get(name)
            if isinstance(feature, dict) and feature.get("names"):
                values = list(map(dict(enumerate(feature["names"])).get, values))  # -1 means unlabelled
                if role == "label":
                    rows.attrs["class_order"] = tuple(map(str, feature["names"]))
            rows[role] = pd.Series(values, dtype=object)
    return rows


def _images(file: File, count: int) -> Iterator[Job]:
    """Exactly `count` jobs, so that rows stay in line; those after a damaged block are empty."""
    done = 0
    with (
        suppress(OSError, pa.ArrowException),
        pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as parquet,
    ):
        for batch in parquet.iter_batches(64, columns=[_image_column(parquet.schema_arrow)]):
            for cell in batch.column(0).to_pylist():
                yield f"{file.name}#{done}", cell["bytes"] if isinstance(cell, dict) else cell
                done += 1
    yield from ((f"{file.name}#{row}", None) for row in range(done, count))
