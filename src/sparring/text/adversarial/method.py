"""A character WGAN-GP, and TextKD-GAN (Haidar and Rezagholizadeh, 2019).

In TextKD-GAN the critic's real texts are an autoencoder's soft reconstructions, so it cannot win by sharpness.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.text.adversarial.networks import CharacterAutoencoder, CharacterCritic
from sparring.text.models import TextGan
from sparring.training.method import Batch, Update
from sparring.training.optimisers import Adam
from sparring.training.wasserstein import WassersteinGan

_CRITIC_STEPS = 2
_AUTOENCODER_WIDTH = 48


class TextAdversary(WassersteinGan):
    """`texts` holds every training text as character indices."""

    model: TextGan
    texts: Tensor

    def __init__(self, model: TextGan, texts: Tensor, batch_size: int, rate: float, distilled: bool) -> None:
        super().__init__(model, CharacterCritic(*model.shape.sizes()), rate)
        self.batch_size = batch_size
        self.autoencoder = CharacterAutoencoder(len(model.shape.alphabet), _AUTOENCODER_WIDTH) if distilled else None
        self.register_buffer("texts", texts, persistent=False)

    def optimisers(self) -> dict[str, Optimizer]:
        found = super().optimisers()
        if self.autoencoder:
            found["autoencoder"] = Adam(self.autoencoder.parameters(), 1e-3, (0.9, 0.9), fused=True)
        return found

    def _real(self) -> Tensor:
        rows = torch.randint(len(self.texts), (self.batch_size,), device=self.texts.device)
        return F.one_hot(self.texts[rows].long(), len(self.model.shape.alphabet)).mT.float()

    def updates(self, batch: Batch) -> Iterator[Update]:
        if self.autoencoder:
            real = self._real()
            soft = self.autoencoder(real).softmax(1)
            self.figures["top probability"] = soft.detach().amax(1).mean()
            yield Update((soft - real).square().sum(1).mean(), ("autoencoder",))
        for _ in range(_CRITIC_STEPS):
            with torch.no_grad():
                real, made = self._real(), self.model.generator.draw(self.batch_size)
                real = self.autoencoder(real).softmax(1) if self.autoencoder else real
            yield self.critic_update(real, made)
        yield self.generator_update(self.model.generator.draw(self.batch_size))
