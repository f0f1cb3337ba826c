"""Adversarial belief matching (Micaelli and Storkey, 2019): a generator seeks where student and teacher differ."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.optim import Optimizer

from sparring.backbones.taps import Answer
from sparring.distillation.data_free.generators import Generator
from sparring.distillation.losses import attention_gap
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.losses.matching import divergence
from sparring.model import Model
from sparring.training.method import Batch, Update

_STUDENT_STEPS = 5
_ATTENTION = 250
_CLIP = 5.0


class Belief(DistillationMethod):
    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        self.generator = Generator(student.spec.shape)

    def own_optimisers(self) -> dict[str, Optimizer]:
        return {"generator": torch.optim.Adam(self.generator.parameters(), 3e-3, fused=True)}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return (
            math.cos(math.pi * fraction / 2) ** 2
            if optimiser == "generator"
            else super().rate_factor(optimiser, fraction)
        )

    def generate(self) -> Tensor:
        return self.student.standardise.undo(self.generator(self.settings.batch_size))

    def generator_loss(self) -> Tensor:
        x = self.generate()
        return -divergence(self.student(x), self.teacher.network(x)).mean()

    def student_loss(self, guess: Answer, answer: Answer) -> Tensor:
        gaps = sum(attention_gap(guess.maps[size], answer.maps[size]) for size in self.sizes)
        return super().student_loss(guess, answer) + _ATTENTION * gaps

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.step % _STUDENT_STEPS == 0:
            yield Update(self.generator_loss(), ("generator",), _CLIP)
        # Fresh noise for each student step does better than reusing the generator's (Ferles and others, 2020).
        with torch.no_grad():
            x = self.generate()
        yield self.teach(x)._replace(clip=_CLIP)
