"""Distilling on plain noise: what a data-free method has to beat."""

from collections.abc import Iterator

import torch

from sparring.methods.distilling import Distilling
from sparring.training.method import Batch, Update


class GaussianNoise(Distilling):
    def updates(self, batch: Batch) -> Iterator[Update]:
        noise = torch.randn(self.lesson.batch_size, *self.student.spec.shape, device=self.shown.device)
        yield self.teach(self.student.standardise.undo(noise))


class UniformNoise(Distilling):
    def updates(self, batch: Batch) -> Iterator[Update]:
        noise = torch.rand(self.lesson.batch_size, *self.student.spec.shape, device=self.shown.device)
        is_image = self.student.spec.kind == "image"
        yield self.teach(noise if is_image else self.student.standardise.undo((noise - 0.5) * 12**0.5))
