"""Embeddings, computed once for each model and data set and then read from the cache."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from sparring import backbones
from sparring.data import Samples
from sparring.data.cache import Cache, Writer, code_digest, release_pages
from sparring.data.draws import seeded_rows
from sparring.inference import evaluating, outputs_of, zero_rows
from sparring.model import Model
from sparring.progress import progress

_VALUES_IN_A_BLOCK, _VALUES_IN_A_WRITE = 2**21, 2**23


def embeddings_of(
    model: Model, samples: Samples, device: torch.device, items: np.ndarray | None = None, per_window: bool = False
) -> np.ndarray:
    """A row for each item, or for each of the ascending `items`; `per_window`, for each of their windows.

    The array may be read-only. Data without files is never stored, and nor is what a user's own module
    gives, since its weights do not say what its code does.
    """
    every_item = np.unique(samples.items)
    items = every_item if items is None else np.asarray(items, np.int64)
    per_window = per_window and len(every_item) < len(samples)
    if not isinstance(samples.source, Path) or model.architecture.encoder["family"] == "custom":
        with evaluating(model, device):
            return outputs_of(model.embed, samples, device, items, per_window, model.thread_safe)

    def build(writer: Writer) -> None:
        step = max(_VALUES_IN_A_WRITE // model.encoder.embedding_width, 1)
        with evaluating(model, device), progress("Embedding") as bar:
            for start in range(0, len(items), step):
                part = items[start : start + step]

                def show(done: int, total: int, start: int = start, size: int = len(part)) -> None:
                    bar(start + size * done / total, len(items))

                writer.append(
                    "rows", outputs_of(model.embed, samples, device, part, per_window, model.thread_safe, show)
                )

    store = Cache(samples.source, stage="embeddings")
    whole = [_digest_of_model(model), _digest_of_data(samples), per_window]
    if len(items) == len(every_item):
        return store.get(whole, build).arrays["rows"]
    if everything := store.find(whole):
        return rows_of(everything.arrays["rows"], samples.window_rows(items) if per_window else items)
    return store.get([*whole, hashlib.sha256(items.tobytes()).hexdigest()], build).arrays["rows"]


def blocks(embeddings: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows at a time. What is mapped from the cache does not stay in memory once it has been read."""
    step = max(_VALUES_IN_A_BLOCK // embeddings.shape[1], 1)
    for start in range(0, len(embeddings), step):
        yield (part := slice(start, start + step)), embeddings[part]
        release_pages(embeddings)


def rows_of(embeddings: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`embeddings[rows]`. The system maps far more than is asked for, so scattered rows are read in blocks too."""
    taken = np.empty((len(rows), embeddings.shape[1]), embeddings.dtype)
    for part, block in blocks(embeddings):
        inside = (part.start <= rows) & (rows < part.stop)
        taken[inside] = block[rows[inside] - part.start]
    return taken


def writable(embeddings: np.ndarray) -> np.ndarray:
    """An array that the caller may change."""
    if embeddings.flags.writeable:
        return embeddings
    copy = zero_rows(*embeddings.shape)
    for part, block in blocks(embeddings):
        copy[part] = block
    return copy


def _digest_of_model(model: Model) -> str:
    """Of what decides the embeddings, so that an encoder and its classifiers share them."""
    code = code_digest(Path(backbones.__file__).parent)
    digest = hashlib.sha256(repr([model.architecture.encoder, code, torch.__version__]).encode())
    for part in (model.standardise, model.encoder):
        for tensor in (*part.parameters(), *part.buffers()):
            digest.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _digest_of_data(samples: Samples) -> str:
    """A part of a data set has the fingerprint of the whole, so its ids and a few of its values count too."""
    digest = hashlib.sha256(ascii([samples.fingerprint, samples.table()["id"].tolist()]).encode())
    digest.update(samples.items.tobytes())
    digest.update(samples.batch(seeded_rows(len(samples), 4)).tobytes())
    return digest.hexdigest()
