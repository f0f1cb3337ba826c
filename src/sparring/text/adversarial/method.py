"""A character WGAN-GP, and TextKD-GAN (Haidar and Rezagholizadeh, 2019).

In TextKD-GAN the critic's real texts are an autoencoder's soft reconstructions, so it cannot win by sharpness.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.text.adversarial.networks import CharacterAutoencoder, CharacterCritic
from sparring.text.models import TextGan
from sparring.training.method import Batch, Method, Update
from sparring.training.muon import Muon
from sparring.views.draws import uniform

_CRITIC_STEPS, _PENALTY = 2, 10.0
_AUTOENCODER_WIDTH = 48


def gradient_penalty(critic: nn.Module, real: Tensor, made: Tensor) -> Tensor:
    between = real.lerp(made, uniform(real)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slope.flatten(1).norm(dim=1) - 1).square().mean()


class TextAdversary(Method):
    """`texts` holds every training text as character indices."""

    texts: Tensor

    def __init__(self, model: TextGan, texts: Tensor, batch_size: int, rate: float, distilled: bool) -> None:
        super().__init__()
        self.model, self.batch_size, self.rate = model, batch_size, rate
        self.critic = CharacterCritic(*model.shape.sizes())
        self.autoencoder = CharacterAutoencoder(len(model.shape.alphabet), _AUTOENCODER_WIDTH) if distilled else None
        self.register_buffer("texts", texts, persistent=False)
        self._figures: dict[str, Tensor] = {}

    def optimisers(self) -> dict[str, Optimizer]:
        rivals = {"generator": self.model, "critic": self.critic}
        # With Adam, as published, so small a GAN needs many times the steps. Biases stay as they start.
        found: dict[str, Optimizer] = {
            name: Muon([p for p in each.parameters() if p.ndim > 1], self.rate, momentum=0.5)
            for name, each in rivals.items()
        }
        if self.autoencoder:
            found["autoencoder"] = torch.optim.Adam(self.autoencoder.parameters(), 1e-3, (0.9, 0.9), fused=True)
        return found

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return min(1.0, 0.02 + 2 * (1 - fraction))

    def _real(self) -> Tensor:
        rows = torch.randint(len(self.texts), (self.batch_size,), device=self.texts.device)
        return F.one_hot(self.texts[rows].long(), len(self.model.shape.alphabet)).mT.float()

    def updates(self, batch: Batch) -> Iterator[Update]:
        if self.autoencoder:
            real = self._real()
            soft = self.autoencoder(real).softmax(1)
            self._figures["top probability"] = soft.detach().amax(1).mean()
            yield Update((soft - real).square().sum(1).mean(), ("autoencoder",))
        for _ in range(_CRITIC_STEPS):
            with torch.no_grad():
                real, made = self._real(), self.model.generator.draw(self.batch_size)
                real = self.autoencoder(real).softmax(1) if self.autoencoder else real
            on_real, on_made = self.critic(torch.cat([real, made])).chunk(2)
            gap = on_real.mean() - on_made.mean()
            yield Update(_PENALTY * gradient_penalty(self.critic, real, made) - gap, ("critic",))
        self._figures["critic's gap"] = gap.detach()
        yield Update(-self.critic(self.model.generator.draw(self.batch_size)).mean(), ("generator",))

    def metrics(self) -> dict[str, float]:
        return {name: value.item() for name, value in self._figures.items()}
