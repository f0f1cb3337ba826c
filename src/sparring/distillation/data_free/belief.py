"""Adversarial belief matching (Micaelli and Storkey, 2019): a generator seeks where student and teacher differ."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.optim import Optimizer

from sparring.backbones.taps import Answer
from sparring.distillation.data_free.generators import Generator
from sparring.distillation.data_free.inputs import as_input, is_picture, reframing
from sparring.distillation.losses import attention_gap, entropies
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.losses.matching import divergence
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.training.optimisers import Adam

_STUDENT_STEPS = 5
# The authors weigh it against a divergence that is averaged over the classes too.
_ATTENTION_FOR_A_CLASS = 250
# A narrow student can never match its teacher everywhere. Left free, the generator settles on fine stripes of a few
# classes, and the student forgets the rest. So it draws coarse pictures, and is paid for covering the classes.
_BLUR, _DIVERSITY = 2, 5.0
_SMALL_MISTAKE = 0.1
_CLIP = 5.0


class Belief(DistillationMethod):
    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        self.generator = Generator(student.spec.shape, _BLUR * is_picture(student))
        self.changes = reframing(student)

    def own_optimisers(self) -> dict[str, Optimizer]:
        return {"generator": Adam(self.generator.parameters(), 1e-2, fused=True)}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return (
            math.cos(math.pi * fraction / 2) ** 2
            if optimiser == "generator"
            else super().rate_factor(optimiser, fraction)
        )

    def generate(self) -> Tensor:
        return as_input(self.student, self.generator(self.settings.batch_size))

    def generator_loss(self, x: Tensor) -> Tensor:
        answer = self.teacher.network(x)
        # The logarithm prefers many mistakes to one huge one.
        mistakes = (divergence(self.student(x), answer) / _SMALL_MISTAKE).log1p().mean()
        return -mistakes - _DIVERSITY * entropies(answer)[1]

    def student_loss(self, guess: Answer, answer: Answer) -> Tensor:
        gaps = sum(attention_gap(guess.maps[size], answer.maps[size]) for size in self.sizes)
        return super().student_loss(guess, answer) + _ATTENTION_FOR_A_CLASS * len(self.student.classes) * gaps

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.step % _STUDENT_STEPS == 0:
            yield Update(self.generator_loss(self.generate()), ("generator",), _CLIP)
        # Fresh noise for each student step does better than reusing the generator's (Ferles and others, 2020).
        with torch.no_grad():
            x = self.changes(self.generate())
        yield self.teach(x)._replace(clip=_CLIP)
