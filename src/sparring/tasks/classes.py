"""One class for each sample."""

from typing import Self

import numpy as np
import pandas as pd
from torch import Tensor
from torch.nn import functional as F

from sparring.data import Samples
from sparring.losses.matching import divergence
from sparring.runtime.decoding import Columns
from sparring.tasks.anomaly import auroc
from sparring.tasks.choices import Choices, calibration_error, per_name, percent
from sparring.tasks.labels import (
    UNKNOWN_CLASS,
    UNLABELLED,
    class_indices,
    classes_of,
    labels_for,
    require_known_labels,
)
from sparring.tasks.task import Figures, Table

_MOST_CONFUSIONS_NAMED, _MOST_IN_A_MATRIX = 3, 20


class Classes(Choices):
    """A target is the index of a class, or else `UNLABELLED` or `UNKNOWN_CLASS`."""

    kind, gives = "classes", "the classes {names}"

    @classmethod
    def of(cls, samples: Samples) -> Self:
        return cls(classes_of(samples.table()["label"]))

    def targets(self, samples: Samples, required: bool = False, option: str = "--labels") -> np.ndarray:
        labels = labels_for(samples, self.names)
        return require_known_labels(labels, self.names, option) if required else class_indices(labels, self.names)

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return targets != UNLABELLED

    def learnable(self, targets: np.ndarray) -> np.ndarray:
        return targets >= 0

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets.clip(0)

    def kinds(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(1)

    def can_learn(self, targets: np.ndarray) -> bool:
        return len(np.unique(targets)) > 1

    def wanted(self, targets: np.ndarray) -> np.ndarray:
        return (targets[:, None] == np.arange(len(self.names))).astype(np.float32)

    def _softened(self, wanted: np.ndarray, share: float) -> np.ndarray:
        return (1 - share) * wanted + share / len(self.names)

    def loss(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        return F.cross_entropy(outputs, wanted, label_smoothing=0.1)

    @staticmethod
    def misfit(logits: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = logits - logits.max(1, keepdims=True)
        logs = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
        return -float((wanted * logs).sum(dtype=np.float64)), np.exp(logs) - wanted

    def merits(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return outputs.argmax(1) == targets

    def scores(self, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
        labels = labels_for(samples, self.names).iloc[items]
        # Classes that the model never saw count as mistakes.
        new = class_indices(labels, self.names) == UNKNOWN_CLASS
        classes = [*self.names, *sorted(labels[new].unique().tolist())]
        truth, said = (class_indices(each, classes) for each in (labels, pd.Series(columns["class"])))
        confusion = np.bincount(truth * len(classes) + said, minlength=len(classes) ** 2).reshape(len(classes), -1)
        counts = confusion.sum(1)
        figures = {
            "balanced_accuracy": percent((confusion.diagonal()[counts > 0] / counts[counts > 0]).mean()),
            "calibration_error": calibration_error(columns["confidence"], truth == said),
            "classes": classes,
            "per_class": per_name(classes, confusion.diagonal(), counts, confusion.sum(0)),
            "confusion": confusion.tolist(),
            "most_confused": _most_confused(classes, confusion),
        }
        if new.any() and not new.all() and "unknown" in columns:
            figures |= {
                "auroc": auroc(new, columns["novelty"]),
                "new_flagged": percent(columns["unknown"][new].mean()),
                "false_alarms": percent(columns["unknown"][~new].mean()),
            }
        return figures

    @staticmethod
    def summary(scores: Figures) -> list[str]:
        pairs = [f"{each['true']} taken for {each['said']} ({each['samples']:,})" for each in scores["most_confused"]]
        lines = [
            f"Balanced accuracy {scores['balanced_accuracy']:.1f}%; "
            f"calibration error {scores['calibration_error']:.3f}.",
            *([f"Most confused: {', '.join(pairs)}."] if pairs else []),
        ]
        if "new_flagged" in scores:
            lines.append(
                f"Of the samples of classes that it never saw, {scores['new_flagged']:.1f}% are flagged unknown, "
                f"against {scores['false_alarms']:.1f}% of the rest; AUROC {scores['auroc']:.1f}."
            )
        return lines

    @staticmethod
    def tables(scores: Figures) -> list[Table]:
        classes, per_class = scores["classes"], scores["per_class"].items()
        each: Table = [("Class", "samples", "recall", "precision"), *((name, *own.values()) for name, own in per_class)]
        rows = [(name, *row) for name, row in zip(classes, scores["confusion"], strict=True)]
        return [each, [("True \\ predicted", *classes), *rows]] if len(classes) <= _MOST_IN_A_MATRIX else [each]

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        # Over the spread of the logits, so that a bold teacher's do not drown its features.
        return divergence(guess, answer, temperature).mean() / (answer.var(1).mean() + 1e-8 if relative else 1)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        return (guess.argmax(1) == answer.argmax(1)).float().mean()

    def balance(self, outputs: Tensor) -> Tensor:
        return F.one_hot(outputs.argmax(1), len(self.names)).float().mean(0)


def _most_confused(classes: list[object], confusion: np.ndarray) -> list[Figures]:
    mistakes = confusion * ~np.eye(len(classes), dtype=bool)
    worst = np.argsort(-mistakes, axis=None, kind="stable")[:_MOST_CONFUSIONS_NAMED]
    pairs = [divmod(index, len(classes)) for index in worst if mistakes.flat[index]]
    return [
        {"true": classes[true], "said": classes[said], "samples": int(mistakes[true, said])} for true, said in pairs
    ]
