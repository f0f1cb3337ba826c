"""Finishing a student, and measuring it beside its teacher. Nothing here is seen by training."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sparring.analysis.latency import seconds_a_call
from sparring.backbones.taps import Taps
from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.distillation.sizes import kilobytes
from sparring.distillation.teacher import Teacher
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.supervised.answers import answers_of
from sparring.supervised.digests import not_fitted_on
from sparring.supervised.fitting import MOST_CALIBRATED, follow_teacher
from sparring.tasks.novelty import Novelty
from sparring.tasks.number import COVERAGE
from sparring.tasks.task import Task

logger = logging.getLogger("sparring")

# A costly teacher is scored on as many test samples as fit in this many operations.
_MOST_TEACHER_OPERATIONS, _FEWEST_SCORED = 1e12, 100
_TIMED_SAMPLES, _SAMPLES_FOR_THE_GAP = 8, 500
_USUAL_SAMPLES = (MOST_CALIBRATED, 300, 100)


class TeacherFigures(NamedTuple):
    parameters: int
    milliseconds: float
    asked: np.ndarray
    """The test items that it was run on."""
    outputs: np.ndarray


def asked_of(test: Samples | None, operations: float) -> np.ndarray:
    most = max(int(_MOST_TEACHER_OPERATIONS / operations), _FEWEST_SCORED)
    return seeded_rows(0 if test is None else len(test.table()), most)


def truth_of(task: Task, test: Samples | None) -> np.ndarray | None:
    """The test data's targets, if it has labels. Labels that are not the task's are refused."""
    if test is None or not task.predicts or test.table()["label"].isna().all():
        return None
    return task.targets(test, required=True)


def milliseconds(network: nn.Module, example: Tensor, device: torch.device) -> float:
    with evaluating(network, device):
        return round(1000 * seconds_a_call(network, example.to(device)) / len(example), 3)


def measured(teacher: Teacher, student: Model, test: Samples | None, device: torch.device) -> TeacherFigures:
    """For a teacher that takes the student's own inputs."""
    asked, outputs, example = asked_of(test, teacher.operations), np.zeros((0, 0), np.float32), student.made_up(2)
    with evaluating(teacher.network, device):
        if test is not None:
            taps = Taps(teacher.network, example.to(device))
            outputs = outputs_of(lambda x: teacher.wanted_of(taps(x, [])).output, test, device, asked)
    return TeacherFigures(teacher.parameters, milliseconds(teacher.network, example[:1], device), asked, outputs)


@dataclass
class Finisher:
    """What is done when the student has been trained."""

    student: Model
    teacher: nn.Module
    """Its calibration is taken over."""
    teacher_figures: Callable[[], TeacherFigures]
    data: Samples | None
    """Real samples, by which the student learns what is usual."""
    test: Samples | None
    device: torch.device
    max_kilobytes: float | None = None
    scores_teacher: bool = True
    precomputed: tuple[np.ndarray, Tensor] | None = None
    """Windows of `data` and the teacher's outputs for them, if it cannot take the student's inputs."""

    def __post_init__(self) -> None:
        self._truth = truth_of(self.student.task, self.test)

    def seconds(self, teacher: Teacher | None = None) -> float:
        """About how long `figures` will take, if that `teacher` has yet to be scored."""
        usual = min(len(self.data), MOST_CALIBRATED) if self.data and self.student.task.predicts else 0
        runs: list[tuple[nn.Module, int]] = [(self.student, usual + len(self.test or ()))]
        if teacher and self.test:
            runs.append((teacher.network, len(asked_of(self.test, teacher.operations))))
        example = self.student.made_up(_TIMED_SAMPLES)
        running = sum(count * milliseconds(network, example, self.device) / 1000 for network, count in runs if count)
        return 0.5 + bool(usual) + running

    def figures(self) -> dict[str, Any]:
        student, theirs = self.student, self.teacher_figures()
        self._learn_what_is_usual()
        self._widen_intervals()
        own = {
            "parameters": sum(p.numel() for p in student.parameters()),
            "milliseconds": milliseconds(student, student.made_up(1), self.device),
            "kilobytes": round(kilobytes(student), 1),
        }
        teacher = {"parameters": theirs.parameters, "milliseconds": theirs.milliseconds}
        return {"student": own, "teacher": teacher, "test": self.test and self._scores(self.test, theirs)}

    def _learn_what_is_usual(self) -> None:
        """Novelty that is learned from fewer samples is smaller."""
        for count in _USUAL_SAMPLES:
            follow_teacher(self.student, self.teacher, self.data and self.data.at_most(count), self.device)
            if not self.max_kilobytes or kilobytes(self.student) <= self.max_kilobytes:
                return
        if not self.student.task.explains:
            self.student.novelty = Novelty()
            logger.warning("--max-kilobytes leaves no room to keep what is usual, so `novelty` is 1 - confidence.")

    @torch.no_grad()
    def _widen_intervals(self) -> None:
        """The teacher's allow for its own errors. The student adds its gap from the teacher, if that is known."""
        facts, data = self.student.task.facts, self.data
        intervals = facts.pop("intervals", None)
        if not (intervals and data and self.scores_teacher):
            return
        slots = seeded_rows(len(data) if self.precomputed is None else len(self.precomputed[0]), _SAMPLES_FOR_THE_GAP)
        gaps = []
        with evaluating(self.student, self.device), evaluating(self.teacher, self.device):
            for part in np.array_split(slots, len(slots) // _TIMED_SAMPLES + 1):
                x = torch.from_numpy(data.batch(part if self.precomputed is None else self.precomputed[0][part])).to(
                    self.device
                )
                theirs = self.teacher(x).cpu() if self.precomputed is None else self.precomputed[1][part]
                gaps.append((self.student(x).cpu() - theirs).abs())
        reaches = zip(intervals, torch.cat(gaps).quantile(COVERAGE, 0).tolist(), strict=True)
        facts["intervals"] = [[knots, np.hypot(sizes, gap).tolist()] for (knots, sizes), gap in reaches]

    def _scores(self, test: Samples, theirs: TeacherFigures) -> dict[str, Any]:
        task = self.student.task
        with evaluating(self.student, self.device):
            own = outputs_of(self.student, test, self.device)
        truth = self._truth
        if task.explains and test.table()["label"].nunique() > 1:
            truth = task.targets(test)
        known = np.arange(len(own)) if truth is None else np.flatnonzero(task.labelled(truth))
        unseen = not_fitted_on(self.student, test, known)
        scored = unseen if len(unseen) else known
        scores: dict[str, Any] = {"samples": len(scored), **({} if len(unseen) else {"training_score": True})}
        both = np.isin(theirs.asked, scored) & self.scores_teacher
        asked, outputs = theirs.asked[both], theirs.outputs[both]
        if len(asked):
            agreement = task.agreement(torch.from_numpy(own[asked]), torch.from_numpy(outputs))
            scores |= {"teacher_samples": len(asked), "agreement": round(100 * float(agreement), 2)}
        if truth is None:
            return scores
        said = {"": (own[scored], scored), **({"teacher_": (outputs, asked)} if len(asked) else {})}
        if task.explains:
            said = self._novelties(test, scored, asked)
        found = {role + task.score_name: task.headline(values, truth[items]) for role, (values, items) in said.items()}
        return scores | {name: score for name, score in found.items() if math.isfinite(score)}

    def _novelties(self, test: Samples, scored: np.ndarray, asked: np.ndarray) -> dict[str, tuple[Any, np.ndarray]]:
        """The student's, and its teacher's if that reads the same windows."""
        teacher = next(module for module in self.teacher.modules() if isinstance(module, Model))
        models = {"": (self.student, scored), "teacher_": (teacher, asked)}
        return {
            role: (answers_of(model, test, self.device, items)["novelty"], items)
            for role, (model, items) in models.items()
            if len(items) and model.knows_usual and model.spec.layout() == test.spec.layout()
        }
