"""What the encoders of public networks share."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from sparring.backbones.encoder import Encoder
from sparring.errors import SparringError


class PublicEncoder(Encoder):
    """Calling it gives the network's own features: what its classifier reads, if it has one.

    The embedding joins them with the means of earlier layers, which suit data unlike the network's own.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        """The network's own features and, with `layers`, the rest of the embedding."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.pooled(x, layers=False)[0]

    def feature_map(self, x: Tensor) -> Tensor:
        return self(x)

    def embed(self, x: Tensor) -> Tensor:
        return torch.cat(self.pooled(x, layers=True), 1)

    def initialise(self, x: Tensor) -> None:
        """The network may be trained already, so it stays as it is."""

    @torch.no_grad()
    def measure(self, example: Tensor) -> None:
        """Learn the widths, and that the network can take such input."""
        self.eval()
        try:
            widths = [part.shape[1] for part in self.pooled(example, layers=True)]
        except (RuntimeError, AssertionError, ValueError) as error:
            raise SparringError(
                f"The encoder cannot take samples of shape {tuple(example.shape[1:])}: {error}"
            ) from error
        self.width, self.embedding_width = widths[0], sum(widths)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Hub libraries raise errors of many kinds for a wrong name, no network or missing weights."""
    try:
        yield
    except SparringError:
        raise
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise SparringError(f"{name} did not load: {cause[:300]}") from error


def take_out(network: nn.Module, classifier: str | None) -> None:
    """The last layer of a public classifier is the `Model`'s to hold."""
    if classifier:
        network.set_submodule(classifier, nn.Identity())


def masked_mean(states: Tensor, real: Tensor) -> Tensor:
    """Over those of the positions of (n, positions, channels) that are `real`."""
    weights = real.to(states.dtype)[..., None]
    return (states * weights).sum(1) / weights.sum(1).clamp(min=1)
