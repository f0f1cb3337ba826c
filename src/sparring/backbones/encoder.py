"""What every encoder offers, and adapters for networks from elsewhere."""

import torch
from torch import Tensor, nn

from sparring.errors import SparringError


class Encoder(nn.Module):
    """Turns a standardised batch into features. Calling it gives the `width` values that a head trains on."""

    width: int
    embedding_width: int

    @property
    def parts(self) -> dict[str, int]:
        """The names and widths of the embedding's parts, in order."""
        return {"features": self.embedding_width}

    def feature_map(self, x: Tensor) -> Tensor:
        """The last features before pooling."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.feature_map(x).mean((2, 3))

    def embed(self, x: Tensor) -> Tensor:
        """The `embedding_width` values that users get."""
        return self(x)

    def initialise(self, x: Tensor) -> None:
        """Fit whatever starts from the data. Called once, on a new encoder."""
        torch.optim.swa_utils.update_bn([x], self)


class ModuleEncoder(Encoder):
    """Any module that maps a batch of the given sample shape to features."""

    def __init__(self, network: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.network = network
        self.eval()
        device = next(network.parameters(), torch.empty(0)).device
        try:
            with torch.no_grad():
                self.width = self.embedding_width = self(torch.zeros(2, *shape, device=device)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise SparringError(f"The encoder cannot take samples of shape {shape}: {error}") from error

    def feature_map(self, x: Tensor) -> Tensor:
        return self.network(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.feature_map(x).flatten(1)

    def initialise(self, x: Tensor) -> None:
        """The network may be trained already, so it stays as it is."""


class Projected(Encoder):
    """Another encoder's embedding, mapped linearly into a teacher's space; with a `rank`, through so many values."""

    def __init__(self, inner: Encoder, width: int, rank: int | None = None) -> None:
        super().__init__()
        self.inner, self.projection = inner, nn.Linear(inner.embedding_width, rank or width)
        self.expansion = nn.Linear(rank, width) if rank else nn.Identity()
        self.width = self.embedding_width = width

    def feature_map(self, x: Tensor) -> Tensor:
        return self.inner.feature_map(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.expansion(self.codes(x))

    def codes(self, x: Tensor) -> Tensor:
        return self.projection(self.inner.embed(x))

    def initialise(self, x: Tensor) -> None:
        self.inner.initialise(x)
