"""One scale for all the values of an embedding, and less weight on what views change."""

import torch
from torch import Tensor, nn

# A value that hardly varied in the data is not magnified beyond this share of its part's usual spread.
_LEAST_SPREAD = 0.2


def strongest_directions(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` main directions of `rows`, and for each the factor that brings its spread down to the next one's."""
    rows = rows.cpu()
    variances, mixes = (each.flip(-1) for each in torch.linalg.eigh((rows @ rows.T).double()))
    # With few rows, the weaker directions are chance.
    count = min(count, int((variances > 1e-5 * variances[0] + 1e-6).sum()) // 3)
    directions = (mixes[:, :count] / variances[:count].sqrt()).T.to(rows) @ rows
    return directions, (variances[count] / variances[:count]).sqrt().to(rows)


class Quieting(nn.Module):
    """Standardises each value, then shrinks the directions in which two views of one thing differ most.

    This is nuisance attribute projection (Solomonoff and others, 2005), softened so that nothing is lost. It is
    how views reach the fixed features, which have no weights to train.
    """

    mean: Tensor
    scale: Tensor
    nuisances: Tensor

    def __init__(self, widths: list[int], directions: int) -> None:
        super().__init__()
        self.widths = widths
        self.register_buffer("mean", torch.zeros(sum(widths)))
        self.register_buffer("scale", torch.ones(sum(widths)))
        self.register_buffer("nuisances", torch.zeros(directions, sum(widths)))

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale

    def fit_scale(self, features: Tensor) -> None:
        spreads = features.std(0, correction=0).split(self.widths)
        self.mean.copy_(features.mean(0))
        self.scale.copy_(1 / torch.cat([each.maximum(_LEAST_SPREAD * each.mean()) for each in spreads]).clamp(min=1e-2))

    def fit_nuisances(self, differences: Tensor) -> None:
        """`differences` are between the standardised features of things that should be alike."""
        directions, factors = strongest_directions(differences, len(self.nuisances))
        self.nuisances.zero_()[: len(directions)] = directions * (1 - factors[:, None]).sqrt()

    def forward(self, features: Tensor) -> Tensor:
        z = self.standardised(features)
        return z - z @ self.nuisances.T @ self.nuisances
