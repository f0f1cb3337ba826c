"""A Wasserstein GAN with a gradient penalty (Gulrajani and others, 2017), for methods to build on."""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sparring.training.method import Method, Update
from sparring.training.muon import Muon
from sparring.views.draws import uniform

_PENALTY = 10.0


def gradient_penalty(critic: nn.Module, real: Tensor, made: Tensor) -> Tensor:
    between = real.lerp(made, uniform(real)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slope.flatten(1).norm(dim=1) - 1).square().mean()


class WassersteinGan(Method):
    """`model` holds the generator. Subclasses draw the samples, and yield these updates."""

    def __init__(self, model: nn.Module, critic: nn.Module, rate: float) -> None:
        super().__init__()
        self.model, self.critic, self.rate = model, critic, rate
        self.figures: dict[str, Tensor] = {}

    def optimisers(self) -> dict[str, Optimizer]:
        # With Adam, as published, so small a GAN needs many times the steps. Biases stay as they start.
        return {
            name: Muon([p for p in each.parameters() if p.ndim > 1], self.rate, momentum=0.5)
            for name, each in {"generator": self.model, "critic": self.critic}.items()
        }

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return min(1.0, 0.02 + 2 * (1 - fraction))

    def critic_update(self, real: Tensor, made: Tensor) -> Update:
        on_real, on_made = self.critic(torch.cat([real, made])).chunk(2)
        gap = on_real.mean() - on_made.mean()
        self.figures["critic's gap"] = gap.detach()
        return Update(_PENALTY * gradient_penalty(self.critic, real, made) - gap, ("critic",))

    def generator_update(self, made: Tensor) -> Update:
        return Update(-self.critic(made).mean(), ("generator",))

    def metrics(self) -> dict[str, float]:
        return {name: value.item() for name, value in self.figures.items()}
