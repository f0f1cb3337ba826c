"""DeGAN (Addepalli and others, 2020): a GAN on unrelated proxy data, bent towards the teacher's classes."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.distillation.data_free.generators import Discriminator, Generator
from sparring.distillation.losses import entropies
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.model import Model
from sparring.training.method import Batch, Update

_CERTAINTY, _DIVERSITY = 0.5, 5.0


class DeGAN(DistillationMethod):
    student_starts_at = 0.3

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        self.generator, self.discriminator = Generator(student.spec.shape), Discriminator(student.spec.shape)
        self.changes = student.modality.reframing()

    def own_optimisers(self) -> dict[str, Optimizer]:
        networks = {"generator": self.generator, "discriminator": self.discriminator}
        return {
            name: torch.optim.Adam(network.parameters(), 1e-3, betas=(0.5, 0.999), fused=True)
            for name, network in networks.items()
        }

    def generate(self) -> Tensor:
        return self.student.modality.from_unbounded(self.generator(self.settings.batch_size))

    def _realness(self, x: Tensor) -> Tensor:
        return self.discriminator(self.student.standardise(x))

    def generator_loss(self, x: Tensor) -> Tensor:
        each, overall = entropies(self.teacher.network(x))
        return F.softplus(-self._realness(x)).mean() + _CERTAINTY * each - _DIVERSITY * overall

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.fraction >= self.student_starts_at:
            with torch.no_grad():
                x = self.changes(self.generate())
            yield self.teach(x)
            return
        x = self.generate()
        mistakes = F.softplus(-self._realness(batch.x)).mean() + F.softplus(self._realness(x.detach())).mean()
        yield Update(mistakes, ("discriminator",))
        yield Update(self.generator_loss(x), ("generator",))
