"""Measuring a finished student beside its teacher. Nothing here is seen by training."""

from typing import Any

import numpy as np
import torch

from sparring.analysis.latency import seconds_a_call
from sparring.backbones.taps import Taps
from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.distillation.teacher import Teacher
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.tasks.labels import UNLABELLED

# A costly teacher is scored on as many test samples as fit in this many operations.
_MOST_TEACHER_OPERATIONS, _FEWEST_SCORED = 1e12, 100
_TIMED_SAMPLES = 16


class TeacherComparison:
    """A teacher that is not `trained` has no scores worth showing."""

    def __init__(
        self, student: Model, teacher: Teacher, test: Samples | None, device: torch.device, trained: bool = True
    ) -> None:
        self.trained = trained
        self.student, self.teacher, self.test, self.device = student, teacher, test, device
        self._truth = None
        if test is not None:
            count = len(test.table())
            self._asked = np.sort(
                seeded_rows(count, max(int(_MOST_TEACHER_OPERATIONS / teacher.operations), _FEWEST_SCORED))
            )
            if student.task.predicts and test.table()["label"].notna().any():
                self._truth = student.task.targets(test, required=True)

    def seconds(self) -> float:
        """About how long `figures` will take."""
        if self.test is None:
            return 0.5
        with evaluating(self.student, self.device), evaluating(self.teacher.network, self.device):
            x = self.student.made_up(_TIMED_SAMPLES)
            own, theirs = (seconds_a_call(network, x) / len(x) for network in (self.student, self.teacher.network))
        return 0.5 + len(self.test) * (own + theirs * len(self._asked) / len(self.test.table()))

    def figures(self) -> dict[str, Any]:
        student, teacher = self.student, self.teacher
        with evaluating(student, self.device), evaluating(teacher.network, self.device):
            x = student.made_up(2)
            sizes = {"student": sum(p.numel() for p in student.parameters()), "teacher": teacher.parameters}
            figures: dict[str, Any] = {
                role: {"parameters": sizes[role], "milliseconds": round(1000 * seconds_a_call(network, x[:1]), 3)}
                for role, network in (("student", student), ("teacher", teacher.network))
            }
            return figures | {"test": self.test and self._scores(self.test, Taps(teacher.network, x))}

    def _scores(self, test: Samples, taps: Taps) -> dict[str, Any]:
        own = outputs_of(self.student, test, self.device)
        theirs = outputs_of(lambda x: taps(x, []).of_width(own.shape[1]), test, self.device, self._asked)
        agreement = self.student.task.agreement(torch.from_numpy(own[self._asked]), torch.from_numpy(theirs))
        scores = {"samples": len(own), "teacher_samples": len(theirs), "agreement": round(100 * float(agreement), 2)}
        if self._truth is not None:
            scores["accuracy"] = _accuracy(own, self._truth)
            scores["teacher_accuracy"] = _accuracy(theirs, self._truth[self._asked])
        return {name: value for name, value in scores.items() if self.trained or name in ("samples", "accuracy")}


def _accuracy(logits: np.ndarray, truth: np.ndarray) -> float:
    labelled = truth != UNLABELLED
    return round(100 * float((logits.argmax(1) == truth)[labelled].sum() / max(labelled.sum(), 1)), 2)
