"""What classes and tags share: a head of logits, and confidence that means what it says."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from sparring.runtime.decoding import Columns
from sparring.tasks.linear import LinearProblem, threads_for
from sparring.tasks.task import Check, Figures, Task

RULED_OUT = -1e9
"""The bias of a name that the labels never had."""

_CURVATURE = 0.003
_LEAST_PART_WEIGHT = 0.5
_TEMPERATURES = (0.2, 20.0)
_BINS = 15


class Choices(Task):
    predicts, output_name = True, "logits"
    score_name, score_title = "accuracy", "Accuracy"

    @staticmethod
    def misfit(logits: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed cross-entropy, and its gradient."""
        raise NotImplementedError

    def _softened(self, wanted: np.ndarray, share: float) -> np.ndarray:
        """With this share of the labels taken for guesses."""
        raise NotImplementedError

    def _smoothness(self, labels: int) -> float:
        """The head's penalty, as a multiple of the usual one."""
        return 1.0

    def fit(self, features: np.ndarray, targets: np.ndarray, parts: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        problem, wanted = LinearProblem.of(features), self.wanted(targets)
        present = wanted.max(0) > 0
        wanted = wanted[:, present]
        penalty = self._smoothness(len(wanted)) * problem.usual_penalty
        with threads_for(features):
            problem.weigh_by(wanted, parts, _LEAST_PART_WEIGHT)
            fitted = problem.solve(lambda z: self.misfit(z, wanted), wanted.shape[1], penalty, _CURVATURE)
        weight, bias = (
            fitted[0].new_zeros(len(present), features.shape[1]),
            fitted[1].new_full(present.shape, RULED_OUT),
        )
        weight[present], bias[present] = fitted
        return weight, bias

    def calibration(self, outputs: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
        from scipy.optimize import minimize_scalar

        wanted, possible = self.wanted(targets), outputs > RULED_OUT / 2
        usable = self.learnable(targets) & (possible | (wanted == 0)).all(1)
        if not usable.any():
            return {}
        # As in Platt's scaling: n right answers show an error rate of about one in n, not of none.
        wanted = self._softened(wanted[usable], 1 / (usable.sum() + 2)) * possible[usable]
        logits = outputs[usable].astype(np.float64)
        best = minimize_scalar(lambda log: self.misfit(logits / np.exp(log), wanted)[0], bounds=np.log(_TEMPERATURES))
        return {"temperature": round(float(np.exp(best.x)), 4)}

    def checks(self, columns: Columns, targets: np.ndarray, outputs: np.ndarray) -> list[Check]:
        confidence, right = columns["confidence"], self.merits(outputs, targets)
        bands = np.array_split(np.argsort(confidence), np.clip(len(right) // 20, 1, _BINS))
        means = (np.array([values[band].mean() for band in bands]) for values in (confidence, right))
        return [Check("Does confidence mean what it says?", ("confidence", "share that is right"), *means)]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and the share that is right, over 15 equal bins of confidence."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return round(float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right)), 4)


def percent(share: float) -> float | None:
    return None if np.isnan(share) else round(100 * float(share), 2)


def per_name(names: list[Any], rights: np.ndarray, truths: np.ndarray, sayings: np.ndarray) -> dict[str, Figures]:
    """From how often each name was rightly said, was true, and was said."""
    with np.errstate(invalid="ignore"):
        each = zip(names, truths.tolist(), rights / truths, rights / sayings, strict=True)
    return {
        str(name): {"samples": count, "recall": percent(recall), "precision": percent(precision)}
        for name, count, recall, precision in each
    }
