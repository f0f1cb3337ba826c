"""SimCLR (Chen and others, 2020): views of a sample attract each other and repel the rest of the batch."""

from torch import Tensor
from torch.nn import functional as F

from sparring import distributed
from sparring.losses.contrastive import nt_xent, published_simclr
from sparring.pretraining.contrastive import Contrastive
from sparring.training.method import Batch


class SimCLR(Contrastive):
    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        z = self.project(batch.x, 2 if self.long_turn else self.contrast.views)
        if self.crops:
            # Each length of crop has its own half of the head, so neither has to ignore what the other needs.
            z = F.normalize(z.chunk(2, 2)[self.crops.turn], dim=2)
        pool, temperature = distributed.gather(z), self.contrast.temperature
        if self.contrast.published_loss:
            return published_simclr(z, temperature, pool), z
        return nt_xent(z, temperature, pool, distributed.rank() * len(z)), z

    def after_update(self, batch: Batch, z: Tensor) -> None:
        if not self.long_turn:
            self.observe(z[:, 0], z[:, 1], 2 if self.crops else 1)
