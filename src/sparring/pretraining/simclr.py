"""SimCLR (Chen and others, 2020): views of a sample attract each other and repel the rest of the batch."""

from torch import Tensor

from sparring import distributed
from sparring.losses.contrastive import nt_xent, published_simclr
from sparring.pretraining.contrastive import Contrastive
from sparring.training.method import Batch


class SimCLR(Contrastive):
    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        z = self.project(batch.x, self.contrast.views)
        pool, temperature = distributed.gather(z), self.contrast.temperature
        if self.contrast.published_loss:
            return published_simclr(z, temperature, pool), z
        return nt_xent(z, temperature, pool, distributed.rank() * len(z)), z

    def after_update(self, batch: Batch, z: Tensor) -> None:
        self.observe(z[:, 0], z[:, 1])
