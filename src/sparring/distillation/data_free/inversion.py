"""The default with no data: a pool of inputs that keep moving towards what the teacher was trained on.

Each step takes one batch of the pool through the teacher once. That pass both teaches the student and moves
the batch: towards its classes, towards the statistics that the teacher's BatchNorm layers remember (as in
DeepInversion; Yin and others, 2020), and, if it has none, towards where the student is wrong. A classifier of ours
also remembers where each class's embeddings lie, so each input is drawn to a likely one.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.taps import hooked
from sparring.distillation.data_free.inputs import descended, is_picture
from sparring.distillation.inheritance import batch_norms
from sparring.distillation.losses import statistics_gap
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.losses.matching import divergence
from sparring.model import Model
from sparring.tasks.classes import Classes
from sparring.training.method import Batch, Update
from sparring.views.generic import Crop
from sparring.views.geometry import Flip, Resize

_BATCHES_IN_THE_POOL, _MOST_POOL_VALUES = 10, 2**24
_VISITS_IN_A_LIFE = 30
_WEIGHT_OF_STATISTICS, _WEIGHT_OF_CLASSES, _WEIGHT_OF_MISTAKES = 10.0, 0.5, 1.0
_WEIGHT_OF_EMBEDDINGS = 5.0
# Past this divergence an input is no more useful for being still stranger.
_LARGEST_MISTAKE = 3.0


def _knows_where_classes_lie(teacher: Model) -> bool:
    known = teacher.knows_usual and isinstance(teacher.task, Classes)
    return known and len(teacher.novelty.whole.means) == len(teacher.classes)


class Inversion(DistillationMethod):
    pool: Tensor
    classes: Tensor

    def __init__(self, student: Model, teacher: Teacher, settings: StudentSettings) -> None:
        super().__init__(student, teacher, settings)
        self._norms = {layer: layer for layer in batch_norms(teacher.network)}
        ours = teacher.network.network if isinstance(teacher.network.network, Model) else None
        self._input_statistics = None if ours is None else student.standardise
        # A method, since a module of the teacher's would be saved in checkpoints.
        self._gap_from_drawn = ours.novelty.whole.gap_from_drawn if ours and _knows_where_classes_lie(ours) else None
        self.crop: nn.Module = student.modality.mild_crop()
        if is_picture(student) and self._norms:
            self.crop = Crop((0.6, 1.0), flip=0.5)
        elif is_picture(student):
            # With no statistics to aim for, it takes these views to keep the inputs from merely fooling the teacher.
            self.crop = nn.Sequential(Resize((0.8, 1.15), shift=0.05), Flip())
        shape = (settings.batch_size, *student.spec.shape)
        batches = min(max(_MOST_POOL_VALUES // math.prod(shape), 2), _BATCHES_IN_THE_POOL)
        self.register_buffer("pool", torch.zeros(batches, *shape))
        self.register_buffer("classes", torch.zeros(self.pool.shape[:2], dtype=torch.long))

    def updates(self, batch: Batch) -> Iterator[Update]:
        visit, slot = divmod(batch.step, len(self.pool))
        # Staggered, so that the pool always holds inputs of every age.
        life, age = divmod(visit + slot * _VISITS_IN_A_LIFE // len(self.pool), _VISITS_IN_A_LIFE)
        if not visit or not age:
            self._renew(slot)
        inputs = self.pool[slot].clone().requires_grad_()
        x, gaps = self.crop(inputs), []

        def measure(layer: Any, read: tuple[Tensor], _: Tensor) -> None:
            gaps.append(statistics_gap(read[0], layer.running_mean, layer.running_var))

        with hooked(self._norms, measure):
            answer = self.ask(x)
        guess = self.guess(x.detach() if gaps else x)
        loss = _WEIGHT_OF_CLASSES * F.cross_entropy(answer.output, self.classes[slot])
        if gaps:
            loss = loss + _WEIGHT_OF_STATISTICS * torch.stack(gaps).mean()
        else:
            mistakes = divergence(guess.output, answer.output).clamp(max=_LARGEST_MISTAKE)
            loss = loss - _WEIGHT_OF_MISTAKES * mistakes.mean()
            if self._input_statistics:
                loss = (
                    loss + statistics_gap(x, self._input_statistics.mean, self._input_statistics.std.square()).square()
                )
        if self._gap_from_drawn and answer.features is not None:
            apart = self._gap_from_drawn(answer.features, self.classes[slot], life * len(self.pool) + slot)
            loss = loss + _WEIGHT_OF_EMBEDDINGS * apart.log().mean()
        (gradient,) = torch.autograd.grad(loss, inputs, retain_graph=not gaps)
        self.pool[slot] = descended(self.student, inputs.detach(), gradient)
        yield self.teach(x, answer, guess)

    def _renew(self, slot: int) -> None:
        size, count, device = self.settings.batch_size, len(self.student.classes), self.pool.device
        self.pool[slot] = self.student.made_up(size)
        self.classes[slot] = torch.randperm(count, device=device)[torch.arange(size, device=device) % count]
