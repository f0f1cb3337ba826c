"""Labels as class indices. They are matched as text, so that a folder `7` is the class 7."""

import logging
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.notes import some
from sparring.errors import SparringError

logger = logging.getLogger("sparring")

UNLABELLED = -1
UNKNOWN_CLASS = -2


def require_labels(labels: pd.Series, file_option: str = "--labels") -> None:
    if labels.isna().all():
        raise SparringError(
            f"The data has no labels. Use class folders, --label-column, {file_option}, or y in an .npz."
        )


def classes_of(labels: pd.Series) -> list[Any]:
    """The sorted classes that a classifier can be fitted to."""
    require_labels(labels)
    classes = sorted(labels.dropna().unique().tolist())
    if len(classes) < 2:
        raise SparringError(f"A classifier needs at least two classes; the labels are all '{classes[0]}'.")
    return classes


def name_indices(labels: list[Any], names: list[Any]) -> np.ndarray:
    """Where each label stands among `names`. Case counts only where it tells two names apart."""
    spellings = Counter(str(name).casefold() for name in names)
    exact = {str(name): index for index, name in enumerate(names)}
    folded = {name.casefold(): index for name, index in exact.items() if spellings[name.casefold()] == 1}
    return np.array([exact.get(str(each), folded.get(str(each).casefold(), UNKNOWN_CLASS)) for each in labels], int)


def class_indices(labels: pd.Series, classes: list[Any]) -> np.ndarray:
    codes, present = pd.factorize(labels)
    return np.append(name_indices(present.tolist(), classes), UNLABELLED)[codes]


def require_known_labels(labels: pd.Series, classes: list[Any], file_option: str = "--labels") -> np.ndarray:
    """The class indices of labels to score against, of which some must be among `classes`."""
    require_labels(labels, file_option)
    indices = class_indices(labels, classes)
    if (indices < 0).all():
        unnamed = classes == list(range(len(classes))) and not pd.api.types.is_numeric_dtype(labels)
        advice = " They have no names: number the labels, or name the classes with `distill --classes`." * unnamed
        known = ", ".join(map(str, classes[:10]))
        raise SparringError(f"None of the labels to score against is one of the classifier's classes: {known}.{advice}")
    return indices


def labels_for(samples: Samples, classes: list[Any]) -> pd.Series:
    """The labels in a classifier's terms, where one side has names and the other their indices."""
    labels, indices = samples.table()["label"], list(range(len(classes)))
    present = sorted(labels.dropna().unique().tolist())
    numbered = pd.api.types.is_numeric_dtype(labels)
    if numbered and classes == indices and present == [index + 1 for index in indices]:
        raise SparringError(f"The labels count from 1 to {len(classes)}, but the model's classes count from 0.")
    if not present or not classes or (name_indices(present, classes) >= 0).any():
        return labels
    if numbered and isinstance(classes[0], str) and set(present) <= {-1, *indices}:  # -1 marks the unlabelled
        logger.warning("The labels are taken as indices of the model's classes: %s.", some(classes, 10))
        return labels.map(dict(enumerate(classes)))
    if classes == indices and len(samples.class_order) == len(classes):
        return labels.map(dict(zip(samples.class_order, indices, strict=True))).astype("Int64")
    return labels
