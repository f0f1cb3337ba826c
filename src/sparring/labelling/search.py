"""`search`: the samples most like an example."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from sparring.analysis.embedding_cache import blocks, embeddings_of, rows_of
from sparring.analysis.space import Scaling, unit_rows
from sparring.analysis.timeline import Timeline
from sparring.data import Samples
from sparring.data.annotations.matching import WINDOW_ID, path_key
from sparring.data.notes import some
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.labelling.options import SearchOptions
from sparring.labelling.sheet import refuse_to_lose_labels
from sparring.model import Model
from sparring.outputs import identity_columns, write_table
from sparring.reading import Data, Location, as_path, read, without_labels
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.guards import check_file

Example = str | int | os.PathLike[str]


def search(
    model: ModelLike, data: Data, like: Example | Sequence[Example], out: Location | None = None, **options: Any
) -> pd.DataFrame:
    """Return the samples of `data` most like an example, with their `similarity`, and write them to `out`.

    `like` is an id, a file in or outside `data`, or `FILE@START-END` in seconds; or a list of these, of which
    a sample need resemble only one. `options` are the fields of `SearchOptions`.
    """
    chosen = SearchOptions(**options)
    examples = [str(each) for each in (like if isinstance(like, list | tuple) else [like])]
    if not examples:
        raise SparringError("Give an example with --like: an id, a file, or FILE@START-END.")
    if out is not None:
        check_file(as_path(out), (".csv", ".parquet"), chosen.overwrite, model, data, *examples, *chosen.inputs())
    device = choose_device(chosen.device)
    opened, samples = model_and_samples(model, data, chosen)
    table = _searched(samples)
    if out is not None:
        refuse_to_lose_labels(as_path(out), table)
    inside = [_shares(table, samples.source, example) for example in examples]
    outside = [
        _from_outside(example, opened, table, chosen, device)
        for example, shares in zip(examples, inside, strict=True)
        if shares is None
    ]
    embeddings = embeddings_of(opened, samples, device, per_window=len(table) == len(samples))
    own = [shares for shares in inside if shares is not None]
    queries = [shares[rows := np.flatnonzero(shares)] @ rows_of(embeddings, rows) for shares in own] + outside
    scaling, similarity = Scaling.of(embeddings), np.empty(len(table))
    wanted = unit_rows(scaling(np.array(queries, np.float32))).T
    for part, block in blocks(embeddings):
        scaled = scaling(block)
        similarity[part] = (scaled @ wanted).max(1) / np.sqrt(np.einsum("ij,ij->i", scaled, scaled) + 1e-24)
    timeline, asked = Timeline(table), sum(own, np.zeros(len(table))) > 0
    if asked.all():
        raise SparringError("The example is all of the data. Name a part of it, as FILE@START-END in seconds.")
    rows = timeline.apart(np.argsort(-similarity, kind="stable"), chosen.count, asked)
    found = identity_columns(table).iloc[rows].reset_index(drop=True)
    found.insert(1, "similarity", similarity[rows].round(4))
    if out is not None:
        write_table(as_path(out), [found])
    return found


def _searched(samples: Samples) -> pd.DataFrame:
    """Windows, so that a short event is found in a long clip; but clips, if most are a single window."""
    return samples.table(per_window=bool(np.median(np.bincount(samples.items)) > 1))


def _shares(table: pd.DataFrame, source: Any, example: str) -> np.ndarray | None:
    """How much each sample counts towards an example that lies in the data; None if it lies elsewhere."""
    shares = (table["id"].astype(str) == example).to_numpy(float)
    if shares.any() and not WINDOW_ID.fullmatch(example):
        return shares
    if "source_id" in table and (named := table["source_id"].astype(str) == example).any():
        return named.to_numpy() / named.sum()
    name, span = _parsed(example)
    in_file = _rows_of_file(table, source, name)
    return _within(table, in_file, span, example) if in_file.any() else None


def _parsed(example: str) -> tuple[str, tuple[float, float] | None]:
    span = None if os.path.exists(example) else WINDOW_ID.fullmatch(example)  # noqa: PTH110 - it takes any text
    return (span[1], (float(span[2]), float(span[3]))) if span else (example, None)


def _rows_of_file(table: pd.DataFrame, source: Any, name: str) -> np.ndarray:
    """`name` is as the data calls the file, or a path to it, or an ending of its name that only it has."""
    files = table["file"].dropna().unique().tolist()
    keys, key = {path_key(file): file for file in files}, path_key(name)
    if key not in keys and os.path.exists(as_path(name)):  # noqa: PTH110
        path = as_path(name).resolve()
        root = (source if source.is_dir() else source.parent).resolve() if isinstance(source, Path) else None
        key = path_key(str(path.relative_to(root))) if root and path.is_relative_to(root) else ""
    elif key not in keys:
        endings = [each for each in keys if each.endswith("/" + unicodedata.normalize("NFC", key))]
        if len(endings) > 1:
            raise SparringError(f"--like {name} could mean {some(endings)}. Write its folder too.")
        key = endings[0] if endings else ""
    return table["file"].isin([keys[key]] if key in keys else []).to_numpy()


def _within(table: pd.DataFrame, in_file: np.ndarray, span: tuple[float, float] | None, example: str) -> np.ndarray:
    if span is None:
        return in_file / in_file.sum()
    if "start" not in table or table["start"][in_file].isna().any():
        raise SparringError(f"--like {example} names a span, but this data has no time.")
    starts, ends = table["start"].to_numpy(float), table["end"].to_numpy(float)
    if "start_date" in table and span[1] < starts[in_file].min():  # seconds into a dated log, not since 1970
        span = span[0] + starts[in_file].min(), span[1] + starts[in_file].min()
    shared = np.where(in_file, np.minimum(ends, span[1]) - np.maximum(starts, span[0]), 0)
    if not (shared > 0).any():
        first, last = starts[in_file].min(), ends[in_file].max()
        raise SparringError(f"--like {example} covers none of that file, which runs from {first:.3f} to {last:.3f}.")
    # Windows that only touch the span hold mostly something else. They count for little, but are no results.
    shares = (shared / shared.max() * (shared > 1e-3 * shared.max())) ** 8
    return shares / shares.sum()


def _from_outside(
    example: str, model: Model, table: pd.DataFrame, options: SearchOptions, device: torch.device
) -> np.ndarray:
    name, span = _parsed(example)
    if not os.path.exists(as_path(name)):  # noqa: PTH110
        raise SparringError(f"--like {example} is no file, and no id of this data, such as {some(table['id'], 2)}.")
    samples = read(as_path(name), without_labels(options), model.spec)
    windows = samples.table(per_window=True)
    shares = _within(windows, np.ones(len(windows), bool), span, example)
    return shares @ embeddings_of(model, samples, device, per_window=True)
