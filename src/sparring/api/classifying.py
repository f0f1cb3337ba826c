"""`predict` and `evaluate`: using a classifier."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from sparring.analysis.labels import UNKNOWN_CLASS, class_indices, labels_for, require_known_labels
from sparring.api.models import ModelLike, open_model
from sparring.api.outputs import check_file, identity_columns, write_table
from sparring.api.reading import Data, Location, as_path, read
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Model
from sparring.options import Embedding, Running
from sparring.training.devices import choose_device
from sparring.training.inference import evaluating, outputs_of


def predict(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return each sample's `class` and `confidence`, and write them to `out`, a `.csv` or `.parquet` file.

    `options` are the fields of `sparring.options.Embedding`.
    """
    chosen = Embedding(**options)
    if out is not None:
        check_file(as_path(out), (".csv", ".parquet"), chosen.overwrite, data)
    classifier = _open_classifier(model)
    samples = read(data, chosen, classifier.spec)
    logits = _logits(classifier, samples, chosen, per_window=chosen.per_window)
    confidence, index = torch.from_numpy(logits).softmax(1).max(1)
    table = identity_columns(samples.table(chosen.per_window))
    table["class"], table["confidence"] = np.array(classifier.classes)[index.numpy()], confidence.numpy()
    if out is not None:
        write_table(as_path(out), [table])
    return table


def evaluate(model: ModelLike, data: Data, **options: Any) -> dict[str, Any]:
    """Score a classifier on labelled `data`: `accuracy` in percent, `per_class` figures and the `confusion`.

    Rows of the confusion are true classes and columns predicted ones, both in the order of `classes`.
    `options` are the fields of `sparring.options.Running`.
    """
    chosen = Running(**options)
    classifier = _open_classifier(model)
    samples = read(data, chosen, classifier.spec)
    labels = labels_for(samples, classifier.classes)
    indices = require_known_labels(labels, classifier.classes)
    # Classes that the model never saw count as mistakes.
    classes = [*classifier.classes, *sorted(labels[indices == UNKNOWN_CLASS].unique().tolist())]
    labelled = np.flatnonzero(labels.notna())
    confusion = np.zeros((len(classes), len(classes)), int)
    predicted = _logits(classifier, samples, chosen, items=labelled).argmax(1)
    np.add.at(confusion, (class_indices(labels, classes)[labelled], predicted), 1)
    counts = zip(classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    return {
        "accuracy": _percent(confusion.trace(), len(labelled)),
        "samples": len(labelled),
        "classes": classes,
        "per_class": {
            str(name): {
                "samples": int(true),
                "recall": _percent(hits, true),
                "precision": _percent(hits, said),
            }
            for name, hits, true, said in counts
        },
        "confusion": confusion.tolist(),
    }


def _open_classifier(model: ModelLike) -> Model:
    opened = open_model(model)
    if not opened.classes:
        raise SparringError("This model has no classifier. Make one with `probe --out` or `train`.")
    return opened


def _logits(classifier: Model, samples: Samples, options: Running, **which: Any) -> np.ndarray:
    if classifier.architecture.readout == "feature_map" and samples.spec.shape != classifier.spec.shape:
        raise SparringError(f"This classifier takes samples of shape {classifier.spec.shape} only.")
    device = choose_device(options.device)
    with evaluating(classifier, device):
        return outputs_of(classifier, samples, device, thread_safe=classifier.thread_safe, **which)


def _percent(part: int, whole: int) -> float | None:
    return round(100 * float(part) / float(whole), 2) if whole else None
