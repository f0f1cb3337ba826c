"""Any number of labels for each sample, written as `dog;rain`."""

from typing import Self

import numpy as np
import pandas as pd
from torch import Tensor
from torch.nn import functional as F

from sparring.data import Samples
from sparring.data.notes import some
from sparring.errors import SparringError
from sparring.runtime.decoding import Columns
from sparring.tasks.anomaly import auroc
from sparring.tasks.choices import Choices, calibration_error, per_name, percent
from sparring.tasks.labels import name_indices, require_labels
from sparring.tasks.task import Figures, Table

_SAMPLES_IN_A_KIND, _MOST_KINDS = 10, 64


def _tags_in(labels: pd.Series) -> list[str]:
    return sorted({tag for label in labels.dropna().unique() for tag in str(label).split(";") if tag})


def _presence(labels: pd.Series, names: list[str]) -> np.ndarray:
    """A column of 0 and 1 for each name; NaN in unlabelled rows."""
    codes, present = pd.factorize(labels)
    tags = _tags_in(labels)
    columns = dict(zip(tags, name_indices(tags, names), strict=True))
    rows = np.zeros((len(present) + 1, len(names)), np.float32)
    for row, label in zip(rows, present, strict=False):
        row[[columns[tag] for tag in str(label).split(";") if tag and columns[tag] >= 0]] = 1
    rows[-1] = np.nan
    return rows[codes]


class Tags(Choices):
    """Its accuracy is the share of samples that get exactly their tags."""

    kind, gives = "tags", "the tags {names}"

    @classmethod
    def of(cls, samples: Samples) -> Self:
        labels = samples.table()["label"]
        require_labels(labels)
        if labels.nunique() < 2:
            raise SparringError(f"Tags need samples that differ; the labels are all '{labels.dropna().iloc[0]}'.")
        return cls(_tags_in(labels))

    def targets(self, samples: Samples, required: bool = False, option: str = "--labels") -> np.ndarray:
        labels = samples.table()["label"]
        targets = _presence(labels, self.names)
        if required:
            require_labels(labels, option)
            if _tags_in(labels) and not np.nansum(targets):
                raise SparringError(f"None of the labels is one of the model's tags: {some(self.names, 10)}.")
        return targets

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """A sample's rarest tag, or one more for none."""
        present = targets == 1
        rarest = np.where(present, present.sum(0), np.inf).argmin(1)
        return np.where(present.any(1), rarest, len(self.names))

    def kinds(self, outputs: np.ndarray) -> np.ndarray | None:
        """Each set of tags, unless there are too many to learn what is usual for each."""
        sets, kinds = np.unique(outputs > 0, axis=0, return_inverse=True)
        return kinds if len(sets) <= min(len(outputs) / _SAMPLES_IN_A_KIND, _MOST_KINDS) else None

    def can_learn(self, targets: np.ndarray) -> bool:
        return bool((targets != targets[:1]).any())

    def from_average(self, wanted: np.ndarray) -> np.ndarray:
        return wanted - 0.5

    def _smoothness(self, labels: int) -> float:
        """Many labels are mostly the windows of a few events, which are easy to memorise."""
        return float(np.clip(labels / 100, 1, 30))

    def _softened(self, wanted: np.ndarray, share: float) -> np.ndarray:
        return (1 - share) * wanted + share * wanted.mean()

    def loss(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(outputs, wanted)

    @staticmethod
    def misfit(logits: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
        loss = (np.logaddexp(0, logits) - wanted * logits).sum(dtype=np.float64)
        return float(loss), 0.5 + 0.5 * np.tanh(logits / 2) - wanted

    def merits(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return ((outputs > 0) == targets).all(1)

    def scores(self, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
        labels = samples.table()["label"].iloc[items]
        present = _tags_in(labels)
        # Tags that the model never saw count as missed.
        names = [*self.names, *np.array(present, object)[name_indices(present, self.names) < 0]]
        truth, said = (_presence(each, names) == 1 for each in (labels, pd.Series(columns["class"])))
        per_tag = per_name(names, (truth & said).sum(0), truth.sum(0), said.sum(0))
        ranked = {
            str(name): auroc(column, columns[f"p_{name}"])
            for name, column in zip(self.names, truth.T, strict=False)
            if column.any() and not column.all()
        }
        return {
            "f1": percent(2 * (truth & said).sum() / max(truth.sum() + said.sum(), 1)),
            "auroc": round(float(np.mean(list(ranked.values()))), 2) if ranked else None,
            "calibration_error": calibration_error(columns["confidence"], (truth == said).all(1)),
            "classes": names,
            "per_class": {name: own | {"auroc": ranked.get(name)} for name, own in per_tag.items()},
        }

    @staticmethod
    def summary(scores: Figures) -> list[str]:
        ranking = "" if scores["auroc"] is None else f", mean AUROC {scores['auroc']:.1f}"
        return [
            f"That counts a sample only if all its tags are right. Tag by tag: F1 {scores['f1']:.1f}{ranking}.",
            f"Calibration error {scores['calibration_error']:.3f}.",
        ]

    @staticmethod
    def tables(scores: Figures) -> list[Table]:
        rows = [(name, *own.values()) for name, own in scores["per_class"].items()]
        return [[("Tag", "samples", "recall", "precision", "AUROC"), *rows]]

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        soft = (answer / temperature).sigmoid()
        own, least = (F.binary_cross_entropy_with_logits(each / temperature, soft) for each in (guess, answer))
        return (own - least) * temperature**2 * len(self.names) / (answer.var() + 1e-8 if relative else 1)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        return ((guess > 0) == (answer > 0)).all(1).float().mean()

    def balance(self, outputs: Tensor) -> Tensor:
        return (outputs > 0).float().mean(0)
