"""What every way of distilling shares: the student's loss and optimiser, and what is shown of a run."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sparring.backbones.taps import Answer, Taps
from sparring.devices import CPU
from sparring.distillation.teacher import Teacher
from sparring.inference import evaluating
from sparring.losses.matching import unexplained
from sparring.model import Model
from sparring.training.method import Method, Update
from sparring.training.optimisation import Optimisation
from sparring.training.optimisers import Adam

_MATCHED_MAPS = 3
_WIDEST_ORTHOGONALISED, _RATE_OF_WIDE = 256, 1e-3
_WEIGHT_OF_FEATURES = 0.4


@dataclass(frozen=True)
class StudentSettings:
    """How the student learns. `inner` also matches the teacher's maps and last features."""

    batch_size: int
    optimisation: Optimisation
    temperature: float
    inner: bool

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> StudentSettings:
        return cls(**{**stored, "optimisation": Optimisation(**stored["optimisation"])})


def tapped(student: Model, teacher: Teacher) -> tuple[Taps, Taps]:
    example = student.made_up(2)
    with evaluating(student, example.device):
        return Taps(student, example), Taps(teacher.network, example)


class StudentMethod(Method):
    """The student's optimisers, and the figures that a report shows."""

    agreement: Tensor
    balance: Tensor
    shown: Tensor
    student_steps: Tensor
    shown_samples = 20
    """How many inputs are kept for the report."""

    def __init__(self, student: Model, settings: StudentSettings) -> None:
        super().__init__()
        self.student, self.settings = student, settings
        self._student_names: tuple[str, ...] = ()
        self.translators = nn.ModuleList()
        self.register_buffer("agreement", torch.tensor(0.0))
        self.register_buffer("balance", torch.zeros(len(student.classes)))
        self.register_buffer("shown", torch.zeros(min(self.shown_samples, settings.batch_size), *student.spec.shape))
        self.register_buffer("student_steps", torch.tensor(0))

    def own_optimisers(self) -> dict[str, Optimizer]:
        """Those of whatever makes the inputs."""
        return {}

    def optimisers(self) -> dict[str, Optimizer]:
        optimisation, translating = self.settings.optimisation, list(self.translators.parameters())
        # Orthogonalising these would take longer than the rest of a step.
        wide = {p for p in translating if p.ndim > 1 and min(p.shape) > _WIDEST_ORTHOGONALISED}
        learners = optimisation.build(p for p in (*self.student.parameters(), *translating) if p not in wide)
        if wide:
            learners["wide"] = Adam([p for p in translating if p in wide], _RATE_OF_WIDE, fused=True)
        self._student_names = tuple(learners)
        return learners | self.own_optimisers()

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.settings.optimisation.rate_factor(fraction) if optimiser in self._student_names else 1.0

    @torch.no_grad()
    def observe(self, x: Tensor, guess: Tensor, answer: Tensor) -> None:
        self.student_steps += 1
        weight = (1 / self.student_steps).clamp(min=0.02)
        if self.shown_samples:
            self.shown[: len(x)] = x[: len(self.shown)]
        self.agreement.lerp_(self.student.task.agreement(guess, answer), weight)
        self.balance.lerp_(self.student.task.balance(answer), weight)

    def metrics(self) -> dict[str, float]:
        return {"agreement": 100 * self.agreement.item()}


class DistillationMethod(StudentMethod):
    """The teacher takes the student's own inputs, which subclasses find."""

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, settings)
        self.teacher = teacher
        self._own, self._theirs = tapped(student, teacher)
        self.sizes = [size for size in self._own.sizes if size in self._theirs.sizes][-_MATCHED_MAPS:]
        if settings.inner:
            with evaluating(student, CPU), torch.no_grad():
                x = student.made_up(2)
                for own, theirs in self._inner_pairs(self.guess(x), self.ask(x)):
                    # An identity, since inherited channels start as the teacher's first ones.
                    self.translators.append(translator := nn.Linear(own.shape[-1], theirs.shape[-1]))
                    nn.init.eye_(translator.weight)

    def move_to(self, device: torch.device) -> None:
        super().move_to(device)
        self.teacher.move_to(device)

    def guess(self, x: Tensor) -> Answer:
        return self._own(x, self.sizes)

    def ask(self, x: Tensor) -> Answer:
        return self.teacher.wanted_of(self._theirs(x, self.sizes))

    def _inner_pairs(self, guess: Answer, answer: Answer) -> list[tuple[Tensor, Tensor]]:
        pairs = [(guess.maps[size], answer.maps[size]) for size in self.sizes]
        if self.student.task.predicts and guess.features is not None and answer.features is not None:
            pairs.append((guess.features, answer.features))
        return pairs

    def student_loss(self, guess: Answer, answer: Answer) -> Tensor:
        target, inner = answer.output.detach(), self.settings.inner
        loss = self.student.task.imitation_loss(guess.output, target, self.settings.temperature, inner)
        if self.settings.inner:
            for translator, (own, theirs) in zip(self.translators, self._inner_pairs(guess, answer), strict=True):
                loss = loss + _WEIGHT_OF_FEATURES * unexplained(translator(own), theirs.detach())
        return loss

    def teach(self, x: Tensor, answer: Answer | None = None, guess: Answer | None = None) -> Update:
        """The student's update on `x`. Passes that have been made already are reused."""
        with torch.no_grad():
            answer = answer or self.ask(x)
        guess = guess or self.guess(x)
        self.observe(x, guess.output, answer.output)
        return Update(self.student_loss(guess, answer), self._student_names)
