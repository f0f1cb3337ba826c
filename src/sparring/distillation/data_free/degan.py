"""DeGAN (Addepalli and others, 2020): a GAN on unrelated proxy data, bent towards the teacher's classes."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.distillation.data_free.generators import Discriminator, Generator
from sparring.distillation.data_free.inputs import as_input, is_picture, reframing, whitened
from sparring.distillation.losses import entropies
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.training.optimisers import Adam

_CERTAINTY, _DIVERSITY, _RATE = 8.0, 30.0, 3e-3
_STUDENT_STEPS = 3
_BLUR = 2


class DeGAN(DistillationMethod):
    """The paper trains the GAN first. It does not depend on the student, so here they take turns, and the student
    meets every state of the generator instead of learning the last one by heart.
    """

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        self.generator = Generator(student.spec.shape, _BLUR * is_picture(student))
        self.discriminator, self.changes = Discriminator(student.spec.shape), reframing(student)

    def own_optimisers(self) -> dict[str, Optimizer]:
        networks = {"generator": self.generator, "discriminator": self.discriminator}
        return {
            name: Adam(network.parameters(), _RATE, betas=(0.5, 0.999), fused=True)
            for name, network in networks.items()
        }

    def generator_loss(self, made: Tensor) -> Tensor:
        each, overall = entropies(self.teacher.network(as_input(self.student, made)))
        return F.softplus(-self.discriminator(made)).mean() + _CERTAINTY * each - _DIVERSITY * overall

    def updates(self, batch: Batch) -> Iterator[Update]:
        contest = batch.step % _STUDENT_STEPS == 0
        with torch.set_grad_enabled(contest):
            made = self.generator(self.settings.batch_size)
        if contest:
            # Treated as the generator's samples are, or brightness and blur alone would give those away.
            proxy = self.generator.enlarged(whitened(self.generator.shrunk(batch.x)))
            mistakes = (
                F.softplus(-self.discriminator(proxy)).mean() + F.softplus(self.discriminator(made.detach())).mean()
            )
            yield Update(mistakes, ("discriminator",))
            yield Update(self.generator_loss(made), ("generator",))
        yield self.teach(self.changes(as_input(self.student, made.detach())))
