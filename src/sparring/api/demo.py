"""`demo`: the whole flow on scikit-learn's digits, offline."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sparring.api.predict import predict
from sparring.api.report import report
from sparring.embedding import embed
from sparring.pretraining.pretrain import pretrain
from sparring.reading import Location, as_path
from sparring.storage.guards import check_folder
from sparring.supervised.evaluate import evaluate
from sparring.supervised.probe import probe

_LABELS_PER_CLASS = 3


def demo(out: Location | None = None, *, steps: int = 300, overwrite: bool = False) -> dict[str, Any]:
    """Pretrain on 8x8 digits, fit a classifier on three labels a class, and score it on held-out digits.

    With `out`, it keeps the data, the run and its report, the embeddings, the classifier and its predictions.
    """
    with ExitStack() as stack:
        folder = as_path(out or stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        check_folder(folder, overwrite)
        train, test = _write_digits(folder)
        model = pretrain(train, folder / "run", views="learned", steps=steps, no_report=True, overwrite=overwrite)
        embed(model, test, folder / "embeddings.npz", overwrite=overwrite)
        classifier = folder / "classifier"
        figures = probe(model, train, test, classifier, labels_per_class=_LABELS_PER_CLASS, overwrite=overwrite)
        if out is not None:
            report(folder / "run")
        predict(classifier, test, folder / "predictions.csv", overwrite=overwrite)
        return {**figures, "accuracy": evaluate(classifier, test)["accuracy"], "out": out and str(out)}


def _write_digits(folder: Path) -> tuple[Path, Path]:
    digits = load_digits()
    images = (digits.images[:, None] * 255 / 16).round().astype(np.uint8)
    paths = folder / "train.npz", folder / "test.npz"
    folder.mkdir(parents=True, exist_ok=True)
    parts = train_test_split(np.arange(len(images)), random_state=0, stratify=digits.target)
    for path, rows in zip(paths, parts, strict=True):
        np.savez(path, x=images[rows], y=digits.target[rows])
    return paths
