"""Telling whether two samples are the same, without keeping either."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.inference import batch_size_for
from sparring.model import Model
from sparring.reading import read
from sparring.supervised.splits import Layout


def not_fitted_on(model: Model, samples: Samples, items: np.ndarray, by_encoder: bool = False) -> np.ndarray:
    """Those of `items` that the model, or just its encoder, was not fitted on, nor on any moment of."""
    if model.seen.empty or (by_encoder and model.seen.by_encoder is None):
        return items
    table = samples.table()
    if "start" not in table or table["start"].isna().any() or not isinstance(samples.source, Path):
        return items[~model.seen.has(digests_of(samples, items), by_encoder)]
    own = samples
    if (samples.spec.hop, samples.spec.stride) != (model.spec.hop, model.spec.stride):
        own = read(samples.source, replace(samples.reading, hop=None), model.spec, task=samples.task)
    both = pd.concat([table, own.table()], ignore_index=True)
    return Layout.of(both).apart(items, len(table) + np.flatnonzero(model.seen.has(digests_of(own), by_encoder)))


def digests_of(samples: Samples, items: np.ndarray | None = None) -> np.ndarray:
    """An int64 for each item, or each of the ascending `items`, from its values as a model is given them."""
    rows = samples.window_rows(items)
    if samples.texts:
        contents = (samples.texts[row].encode("utf-8", "replace") for row in rows)
        found = [hashlib.sha256(content).digest()[:8] for content in contents]
    else:
        size = batch_size_for(samples)
        batches = (samples.batch(rows[start : start + size]) for start in range(0, len(rows), size))
        found = [hashlib.sha256(window.data).digest()[:8] for batch in batches for window in batch]
    firsts = np.flatnonzero(np.diff(samples.items[rows], prepend=-1))
    return np.add.reduceat(np.frombuffer(b"".join(found), "<i8"), firsts) if found else np.empty(0, np.int64)
