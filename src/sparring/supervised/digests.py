"""Telling whether two samples are the same, without keeping either."""

import hashlib

import numpy as np

from sparring.data import Samples
from sparring.inference import batch_size_for
from sparring.model import Model
from sparring.supervised.splits import Layout


def not_fitted_on(model: Model, samples: Samples, items: np.ndarray) -> np.ndarray:
    return items if model.seen.empty else clear_of(samples, items, model.seen.has(digests_of(samples, items)))


def clear_of(samples: Samples, items: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The `items` that are not marked `seen`, and share no moment of a recording with one that is."""
    return Layout.of(samples.table()).apart(items[~seen], items[seen]) if seen.any() else items


def digests_of(samples: Samples, items: np.ndarray | None = None) -> np.ndarray:
    """An int64 for each item, or each of the ascending `items`, from its values as a model is given them."""
    rows = np.arange(len(samples)) if items is None else np.flatnonzero(np.isin(samples.items, items))
    if samples.texts:
        contents = (samples.texts[row].encode("utf-8", "replace") for row in rows)
        found = [hashlib.sha256(content).digest()[:8] for content in contents]
    else:
        size = batch_size_for(samples)
        batches = (samples.batch(rows[start : start + size]) for start in range(0, len(rows), size))
        found = [hashlib.sha256(window.data).digest()[:8] for batch in batches for window in batch]
    firsts = np.flatnonzero(np.diff(samples.items[rows], prepend=-1))
    return np.add.reduceat(np.frombuffer(b"".join(found), "<i8"), firsts) if found else np.empty(0, np.int64)
