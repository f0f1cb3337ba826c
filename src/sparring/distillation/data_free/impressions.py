"""Zero-shot distillation by data impressions (Nayak and others, 2019).

Inputs are optimised until the teacher gives them class probabilities drawn from its own class similarities.
The student learns from changed copies of them, about which the teacher is asked again.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.distillation.data_free.inputs import as_input, descended, is_picture, reframing, whitened
from sparring.distillation.losses import class_similarities, dirichlet_targets
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.errors import SparringError
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.views.geometry import Rotation

_SCALES = (1.0, 0.1)
_STEPS_FOR_A_BATCH = 12
_MOST_POOL_VALUES = 2**24


class Impressions(DistillationMethod):
    """Each step moves the newest batch of impressions, and teaches on a draw from all of them.

    The paper makes them all first. They do not depend on the student, so the order changes nothing, and this way
    a longer run gets more impressions instead of learning a few by heart.
    """

    similarities: Tensor
    inputs: Tensor
    targets: Tensor
    pool: Tensor
    made: Tensor

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        if self._theirs.last_linear is None:
            raise SparringError("--method impressions needs a teacher whose last layer is an nn.Linear.")
        shape = (settings.batch_size, *student.spec.shape)
        self.register_buffer("similarities", class_similarities(self._theirs.last_linear.weight.detach()))
        self.register_buffer("inputs", torch.zeros(shape))
        self.register_buffer("targets", torch.zeros(settings.batch_size, len(student.classes)))
        self.register_buffer("pool", torch.zeros(max(_MOST_POOL_VALUES // math.prod(shape), 1), *shape).half())
        self.register_buffer("made", torch.tensor(0))
        # The published 20 suits one teacher. A milder one reaches such targets only on saturated noise.
        self.temperature = teacher.network(student.made_up(32)).std(1).mean().item() + 1e-6
        self.reframe = reframing(student)
        self.turn = Rotation(90, chance=0.1) if is_picture(student) else nn.Identity()

    def updates(self, batch: Batch) -> Iterator[Update]:
        self._craft(batch.step)
        known = self.pool[: int(self.made)].flatten(0, 1)
        x = known[torch.randint(len(known), self.inputs.shape[:1], device=known.device)].float()
        yield self.teach(self.turn(self.reframe(self.student.standardise.undo(x))))

    def _craft(self, step: int) -> None:
        if step % _STEPS_FOR_A_BATCH == 0 or not self.made:
            self.made += 1
            places = self.made * len(self.inputs) + torch.arange(len(self.inputs), device=self.inputs.device)
            count = len(self.similarities)
            scales = torch.where(places // count % 2 == 0, *_SCALES)
            self.targets.copy_(dirichlet_targets(self.similarities, places % count, scales))
            self.inputs.copy_(as_input(self.student, whitened(self.student.made_up(len(self.inputs)))))
        x = self.inputs.clone().requires_grad_()
        loss = F.cross_entropy(self.teacher.network(self.reframe(x)) / self.temperature, self.targets)
        self.inputs.copy_(descended(self.student, self.inputs, *torch.autograd.grad(loss, x)))
        # Standardised, so that any signal fits half precision.
        self.pool[(self.made - 1) % len(self.pool)] = self.student.standardise(self.inputs)
