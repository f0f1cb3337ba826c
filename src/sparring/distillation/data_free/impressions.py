"""Zero-shot distillation by data impressions (Nayak and others, 2019).

First, inputs are optimised until the teacher gives them class probabilities drawn from its own class
similarities. Then the student learns from changed copies of them, about which the teacher is asked again.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.distillation.losses import class_similarities, dirichlet_targets
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.errors import SparringError
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.views.draws import normal, sometimes
from sparring.views.geometry import Rotation

_SCALES = (1.0, 0.1)
_STEPS_FOR_A_BATCH, _RATE = 40, 0.05
_MOST_POOL_VALUES = 2**24


class Impressions(DistillationMethod):
    student_starts_at = 0.2
    similarities: Tensor
    targets: Tensor
    pool: Tensor
    made: Tensor

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        if self._theirs.last_linear is None:
            raise SparringError("--method impressions needs a teacher whose last layer is an nn.Linear.")
        shape = (settings.batch_size, *student.spec.shape)
        self.inputs = nn.Parameter(torch.zeros(shape))
        self.register_buffer("similarities", class_similarities(self._theirs.last_linear.weight.detach()))
        self.register_buffer("targets", torch.zeros(settings.batch_size, len(student.classes)))
        self.register_buffer("pool", torch.zeros(max(_MOST_POOL_VALUES // math.prod(shape), 1), *shape).half())
        self.register_buffer("made", torch.tensor(0))
        self.changes = student.modality.reframing()
        if not student.modality.time_only:
            self.changes.append(Rotation(90, chance=0.3))

    def own_optimisers(self) -> dict[str, Optimizer]:
        return {"impressions": torch.optim.Adam([self.inputs], _RATE, betas=(0.5, 0.9), fused=True)}

    def _as_read(self, unit: Tensor) -> Tensor:
        """Impressions lie in [0, 1], which for a signal stands for three deviations either way."""
        return self.student.modality.from_unit(unit, 6)

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.fraction < self.student_starts_at:
            yield from self._craft(batch.step)
            return
        known = self.pool[: int(self.made)].flatten(0, 1)
        x = self.changes(known[torch.randint(len(known), self.inputs.shape[:1], device=known.device)].float())
        x = sometimes(0.2, x + 0.05 * normal(x, *x.shape[1:]), x)
        speckles = torch.rand_like(x)
        x = sometimes(0.2, torch.where(speckles < 0.02, (speckles < 0.01).float(), x), x)
        yield self.teach(self._as_read(x.clamp(0, 1)))

    def _craft(self, step: int) -> Iterator[Update]:
        number, age = divmod(step, _STEPS_FOR_A_BATCH)
        if not age:
            places = number * len(self.inputs) + torch.arange(len(self.inputs), device=self.inputs.device)
            count = len(self.similarities)
            scales = torch.where(places // count % 2 == 0, *_SCALES)
            self.targets.copy_(dirichlet_targets(self.similarities, places % count, scales))
            self.inputs.data.uniform_()
        logits = self.teacher.network(self._as_read(self.inputs))
        yield Update(F.cross_entropy(logits / self.settings.temperature, self.targets), ("impressions",))
        self.pool[number % len(self.pool)] = self.inputs.data.clamp_(0, 1)
        self.made.fill_(min(number + 1, len(self.pool)))
