"""`predict` and `evaluate`: using a classifier."""

from typing import Any

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.options import DeviceOptions, EmbedOptions
from sparring.outputs import identity_columns, write_table
from sparring.reading import Data, Location, as_path, read
from sparring.resolver import ModelLike, open_model
from sparring.storage.guards import check_file
from sparring.tasks.labels import UNLABELLED


def predict(model: ModelLike, data: Data, out: Location | None = None, **options: Any) -> pd.DataFrame:
    """Return each sample's `class` and `confidence`, and write them to `out`, a `.csv` or `.parquet` file.

    `options` are the fields of `sparring.options.EmbedOptions`.
    """
    chosen = EmbedOptions(**options)
    if out is not None:
        check_file(as_path(out), (".csv", ".parquet"), chosen.overwrite, model, data, *chosen.inputs())
    classifier = _open_classifier(model)
    samples = read(data, chosen, classifier.spec)
    logits = _logits(classifier, samples, chosen, per_window=chosen.per_window)
    table = identity_columns(samples.table(chosen.per_window)).assign(**classifier.task.columns(logits))
    if out is not None:
        write_table(as_path(out), [table])
    return table


def evaluate(model: ModelLike, data: Data, **options: Any) -> dict[str, Any]:
    """Score a classifier on labelled `data`: `accuracy` in percent, `per_class` figures and the `confusion`.

    Rows of the confusion are true classes and columns predicted ones, both in the order of `classes`.
    `options` are the fields of `sparring.options.DeviceOptions`.
    """
    chosen = DeviceOptions(**options)
    classifier = _open_classifier(model)
    samples = read(data, chosen, classifier.spec)
    labelled = np.flatnonzero(classifier.task.targets(samples, required=True) != UNLABELLED)
    return classifier.task.scores(_logits(classifier, samples, chosen, items=labelled), samples)


def _open_classifier(model: ModelLike) -> Model:
    opened = open_model(model)
    if not opened.task.predicts:
        raise SparringError("This model has no classifier. Make one with `probe --out` or `train`.")
    return opened


def _logits(classifier: Model, samples: Samples, options: DeviceOptions, **which: Any) -> np.ndarray:
    if classifier.architecture.readout == "feature_map" and samples.spec.shape != classifier.spec.shape:
        raise SparringError(f"This classifier takes samples of shape {classifier.spec.shape} only.")
    device = choose_device(options.device)
    with evaluating(classifier, device):
        return outputs_of(classifier, samples, device, thread_safe=classifier.thread_safe, **which)
