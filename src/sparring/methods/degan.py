"""DeGAN (Addepalli and others, 2020): a GAN on unrelated proxy data, bent towards the teacher's classes."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.losses.distillation import entropies
from sparring.methods.distilling import Distilling, Lesson, reframing
from sparring.model import Model
from sparring.networks.generators import Discriminator, Generator
from sparring.networks.teacher import Teacher
from sparring.training.method import Batch, Update

_CERTAINTY, _DIVERSITY = 0.5, 5.0


class DeGAN(Distilling):
    first_lesson_at = 0.3

    def __init__(self, student: Model, teacher: Teacher, lesson: Lesson) -> None:
        super().__init__(student, teacher, lesson)
        self.generator, self.discriminator = Generator(student.spec.shape), Discriminator(student.spec.shape)
        self.changes = reframing(student)

    def own_optimisers(self) -> dict[str, Optimizer]:
        networks = {"generator": self.generator, "discriminator": self.discriminator}
        return {
            name: torch.optim.Adam(network.parameters(), 1e-3, betas=(0.5, 0.999), fused=True)
            for name, network in networks.items()
        }

    def generate(self) -> Tensor:
        made = self.generator(self.lesson.batch_size)
        return (1.5 * made).sigmoid() if self.student.spec.kind == "image" else self.student.standardise.undo(made)

    def _realness(self, x: Tensor) -> Tensor:
        return self.discriminator(self.student.standardise(x))

    def generator_loss(self, x: Tensor) -> Tensor:
        each, overall = entropies(self.teacher.network(x))
        return F.softplus(-self._realness(x)).mean() + _CERTAINTY * each - _DIVERSITY * overall

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.fraction >= self.first_lesson_at:
            with torch.no_grad():
                x = self.changes(self.generate())
            yield self.teach(x)
            return
        x = self.generate()
        mistakes = F.softplus(-self._realness(batch.x)).mean() + F.softplus(self._realness(x.detach())).mean()
        yield Update(mistakes, ("discriminator",))
        yield Update(self.generator_loss(x), ("generator",))
