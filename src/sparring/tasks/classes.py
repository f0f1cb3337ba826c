"""One class for each sample."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.data import Samples
from sparring.losses.matching import divergence
from sparring.tasks.labels import UNKNOWN_CLASS, class_indices, labels_for, require_known_labels
from sparring.tasks.task import Task


class Classes(Task):
    predicts, output_name = True, "logits"

    def targets(self, samples: Samples, required: bool = False) -> np.ndarray:
        return (require_known_labels if required else class_indices)(labels_for(samples, self.names), self.names)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(outputs, targets, label_smoothing=0.1)

    def columns(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        confidence, index = torch.from_numpy(outputs).softmax(1).max(1)
        return {"class": np.array(self.names)[index.numpy()], "confidence": confidence.numpy()}

    def scores(self, outputs: np.ndarray, samples: Samples) -> dict[str, Any]:
        labels = labels_for(samples, self.names).dropna()
        # Classes that the model never saw count as mistakes.
        classes = [*self.names, *sorted(labels[class_indices(labels, self.names) == UNKNOWN_CLASS].unique().tolist())]
        confusion = np.zeros((len(classes), len(classes)), int)
        np.add.at(confusion, (class_indices(labels, classes), outputs.argmax(1)), 1)
        counts = zip(classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
        return {
            "accuracy": _percent(confusion.trace(), len(labels)),
            "samples": len(labels),
            "classes": classes,
            "per_class": {
                str(name): {"samples": int(true), "recall": _percent(hits, true), "precision": _percent(hits, said)}
                for name, hits, true, said in counts
            },
            "confusion": confusion.tolist(),
        }

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        # Over the spread of the logits, so that a bold teacher's do not drown its features.
        return divergence(guess, answer, temperature).mean() / (answer.var(1).mean() + 1e-8 if relative else 1)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        return (guess.argmax(1) == answer.argmax(1)).float().mean()

    def balance(self, outputs: Tensor) -> Tensor:
        return F.one_hot(outputs.argmax(1), len(self.names)).float().mean(0)


def _percent(part: int, whole: int) -> float | None:
    return round(100 * float(part) / float(whole), 2) if whole else None
