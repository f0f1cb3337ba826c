"""Distilling on plain noise: what a data-free method has to beat."""

from collections.abc import Iterator

import torch

from sparring.distillation.method import DistillationMethod
from sparring.training.method import Batch, Update


class GaussianNoise(DistillationMethod):
    def updates(self, batch: Batch) -> Iterator[Update]:
        noise = torch.randn(self.settings.batch_size, *self.student.spec.shape, device=self.shown.device)
        yield self.teach(self.student.standardise.undo(noise))


class UniformNoise(DistillationMethod):
    def updates(self, batch: Batch) -> Iterator[Update]:
        noise = torch.rand(self.settings.batch_size, *self.student.spec.shape, device=self.shown.device)
        yield self.teach(self.student.modality.from_unit(noise, 12**0.5))
