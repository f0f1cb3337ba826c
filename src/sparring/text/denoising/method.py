"""The denoising adversarial autoencoder (Shen and others, 2020)."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.data import Samples
from sparring.inference import evaluating, outputs_of
from sparring.text.models import Autoencoder
from sparring.text.sequences import summed_surprise
from sparring.text_marks import END, PAD
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisation import Optimisation
from sparring.training.optimisers import Adam
from sparring.views.draws import sometimes

# The published 10 drowns the code in noise before a short run has learned to use it, and even 1 parts similar texts.
_WEIGHT_OF_PRIOR = 0.1
# If all were damaged, as published, the decoder would learn to add words to every text.
_DAMAGED_SHARE = 0.5
_TEXTS_FOR_SPREAD = 2000
_DISCRIMINATOR = "discriminator"


def with_deletions(tokens: Tensor, chance: float) -> Tensor:
    """Drop each token but the marks at both ends, and close the gaps."""
    dropped = ((torch.rand(tokens.shape, device=tokens.device) < chance) & (tokens > END)) | (tokens == PAD)
    return tokens.masked_fill(dropped, PAD).gather(1, dropped.int().argsort(dim=1, stable=True))


class Denoising(Method):
    """Reconstructs clean texts from damaged ones, while a discriminator holds the codes to a standard normal."""

    def __init__(self, model: Autoencoder, optimisation: Optimisation, noise: float, texts: Samples) -> None:
        super().__init__()
        self.model, self.optimisation, self.noise, self.texts = model, optimisation, noise, texts
        self.discriminator = nn.Sequential(nn.Linear(model.encoder.width, 512), nn.ReLU(), nn.Linear(512, 1))
        self._own: tuple[str, ...] = ()
        self._surprise = torch.tensor(0.0)

    def optimisers(self) -> dict[str, Optimizer]:
        own = self.optimisation.build(self.model.parameters())
        self._own = tuple(own)
        return own | {_DISCRIMINATOR: Adam(self.discriminator.parameters(), 2e-3, (0.5, 0.999), fused=True)}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return 1.0 if optimiser == _DISCRIMINATOR else self.optimisation.rate_factor(fraction)

    def updates(self, batch: Batch) -> Iterator[Update]:
        encoder, clean = self.model.encoder, batch.x
        mean, log_variance = encoder.distribution(sometimes(_DAMAGED_SHARE, with_deletions(clean, self.noise), clean))
        # It starts small, so that the decoder learns to use the code before the noise can drown it.
        z = mean + (log_variance / 2 - 2).exp() * torch.randn_like(mean)
        mistakes = F.softplus(-self.discriminator(torch.randn_like(z))) + F.softplus(self.discriminator(z.detach()))
        yield Update(mistakes.mean(), (_DISCRIMINATOR,))
        surprise = summed_surprise(self.model.decoder(z, clean[:, :-1], encoder.tokens), clean[:, 1:])
        self._surprise = surprise.detach()
        yield Update(surprise + _WEIGHT_OF_PRIOR * F.softplus(-self.discriminator(z)).mean(), self._own)

    def conclude(self) -> None:
        device = self.model.encoder.code.weight.device
        with evaluating(self.model, device):
            self.model.codes.fit(outputs_of(self.model.embed, self.texts.at_most(_TEXTS_FOR_SPREAD), device))

    def metrics(self) -> dict[str, float]:
        return {"reconstruction loss": self._surprise.item()}
