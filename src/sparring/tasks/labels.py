"""Labels as class indices. They are matched as text, so that a folder `7` is the class 7."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.notes import some
from sparring.errors import SparringError

logger = logging.getLogger("sparring")

UNLABELLED = -1
UNKNOWN_CLASS = -2


def _require_labels(labels: pd.Series, file_option: str = "--labels") -> None:
    if labels.isna().all():
        raise SparringError(
            f"The data has no labels. Use class folders, --label-column, {file_option}, or y in an .npz."
        )


def classes_of(labels: pd.Series) -> list[Any]:
    """The sorted classes that a classifier can be fitted to."""
    _require_labels(labels)
    classes = sorted(labels.dropna().unique().tolist())
    if len(classes) < 2:
        raise SparringError(f"A classifier needs at least two classes; the labels are all '{classes[0]}'.")
    return classes


def class_indices(labels: pd.Series, classes: list[Any]) -> np.ndarray:
    found = pd.Index([str(name) for name in classes]).get_indexer(pd.Index(labels.astype("string")))
    return np.where(labels.isna(), UNLABELLED, np.where(found < 0, UNKNOWN_CLASS, found))


def require_known_labels(labels: pd.Series, classes: list[Any], file_option: str = "--labels") -> np.ndarray:
    """The class indices of labels to score against, of which some must be among `classes`."""
    _require_labels(labels, file_option)
    indices = class_indices(labels, classes)
    if (indices < 0).all():
        known = ", ".join(map(str, classes[:10]))
        raise SparringError(f"None of the labels to score against is one of the classifier's classes: {known}.")
    return indices


def labels_for(samples: Samples, classes: list[Any]) -> pd.Series:
    """The labels in a classifier's terms, where they differ in case, or one side has names and the other indices."""
    labels, indices = samples.table()["label"], list(range(len(classes)))
    present = sorted(labels.dropna().unique().tolist())
    numbered = pd.api.types.is_numeric_dtype(labels)
    if numbered and classes == indices and present == [index + 1 for index in indices]:
        raise SparringError(f"The labels count from 1 to {len(classes)}, but the model's classes count from 0.")
    if not present or not classes or (class_indices(labels, classes) >= 0).any():
        return labels
    by_name = {str(name).casefold(): name for name in classes}
    if any(str(label).casefold() in by_name for label in present) and len(by_name) == len(classes):
        return labels.map({label: by_name.get(str(label).casefold(), label) for label in present})
    if numbered and isinstance(classes[0], str) and set(present) <= {-1, *indices}:  # -1 marks the unlabelled
        logger.warning("The labels are taken as indices of the model's classes: %s.", some(classes, 10))
        return labels.map(dict(enumerate(classes)))
    names = list(samples.class_order) or present
    if numbered or classes != indices or len(names) != len(classes):
        return labels
    if not samples.class_order:
        logger.warning("The model's classes have no names, so they are taken in sorted order: %s.", some(names, 10))
    return labels.map(dict(zip(names, indices, strict=True))).astype("Int64")
