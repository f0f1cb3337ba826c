"""`demo`: the whole flow on scikit-learn's digits, offline."""

import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sparring.api.predict import predict
from sparring.api.report import report
from sparring.distillation.distill import distill
from sparring.embedding import embed
from sparring.labelling.suggest import suggest
from sparring.outputs import write_table
from sparring.pretraining.pretrain import pretrain
from sparring.reading import Location, as_path, read
from sparring.settings import Reading
from sparring.storage.guards import check_folder
from sparring.supervised.probe import probe

_LABELS = 30
# Large enough to be seen on so small a picture.
_VIEWMAKER: dict[str, Any] = {"views": "learned", "viewmaker": "network", "budget": 0.3}


def demo(out: Location | None = None, *, steps: int = 300, overwrite: bool = False) -> dict[str, Any]:
    """Pretrain on 8x8 digits, label 30 that are suggested, fit a classifier, shrink it, and score both.

    With the `onnx` extra it exports the small one too. With `out`, it keeps every file, and writes the run's report.
    """
    with ExitStack() as stack:
        folder = as_path(out or stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        check_folder(folder, overwrite)
        (train, test), truth = _write_digits(folder)
        run, labels, classifier, small = (folder / name for name in ("run", "labels.csv", "classifier", "small"))
        training: dict[str, Any] = {"steps": steps, "no_report": True, "overwrite": overwrite}
        model = pretrain(train, run, **_VIEWMAKER, **training)
        embed(model, test, folder / "embeddings.npz", overwrite=overwrite)
        asked = suggest(model, train, count=_LABELS)
        answers = dict(zip(read(train, Reading()).table()["id"], truth, strict=True))  # in place of a person's
        write_table(labels, [asked.assign(label=asked["id"].map(answers))])
        figures = probe(model, train, test, classifier, labels=labels, overwrite=overwrite)
        student = distill(classifier, small, data=train, test=test, **training).info
        if out is not None:
            report(run, data=test)
        exported = find_spec("onnxscript") and find_spec("onnxruntime") and _exported(small, overwrite)
        predict(exported or small, test, folder / "predictions.csv", overwrite=overwrite)
        return {**figures, "distilled": student, "exported": bool(exported), "out": out and str(out)}


def _exported(model: Path, overwrite: bool) -> Path:
    from sparring.exporting.export import export

    export(model, file := model.with_suffix(".onnx"), overwrite=overwrite)
    return file


def _write_digits(folder: Path) -> tuple[tuple[Path, Path], np.ndarray]:
    """The training file, which has no labels, and the test file; then the training file's true labels."""
    digits = load_digits()
    images = (digits.images[:, None] * 255 / 16).round().astype(np.uint8)
    train, test = train_test_split(np.arange(len(images)), random_state=0, stratify=digits.target)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "train.npz", x=images[train])
    np.savez(folder / "test.npz", x=images[test], y=digits.target[test])
    return (folder / "train.npz", folder / "test.npz"), digits.target[train]
