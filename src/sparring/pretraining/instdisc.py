"""InstDisc (Wu and others, 2018): one view of each sample is contrasted with a memory bank of all of them."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring import distributed
from sparring.data import Samples
from sparring.losses.contrastive import instance_discrimination
from sparring.model import Model
from sparring.pretraining.contrastive import Contrast, Contrastive
from sparring.training.method import Batch
from sparring.training.optimisation import Optimisation

NEGATIVES = 4096
UPDATE_RATE = 0.5
_STEPS_BETWEEN_READINGS = 4


class InstDisc(Contrastive):
    bank: Tensor

    def __init__(self, model: Model, optimisation: Optimisation, contrast: Contrast, samples: Samples) -> None:
        super().__init__(model, optimisation, contrast, samples)
        self.register_buffer("bank", F.normalize(torch.randn(len(samples), model.architecture.head[-1])))

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        z = self.project(batch.x, 1)
        negatives = torch.randint(len(self.bank), (len(z), NEGATIVES), device=z.device)
        return instance_discrimination(z[:, 0], self.bank, batch.rows, negatives, self.contrast.temperature), z

    def after_update(self, batch: Batch, z: Tensor) -> None:
        rows = distributed.gather(batch.rows)
        self.bank[rows] = F.normalize(self.bank[rows].lerp(distributed.gather(z[:, 0]), UPDATE_RATE))
        # A second view, not the bank: its rows are an epoch old, so a reading would depend on the data's size.
        if batch.step % _STEPS_BETWEEN_READINGS == 0:
            self.observe(z[:, 0], self.project(batch.x, 1)[:, 0], _STEPS_BETWEEN_READINGS)
