"""How many directions a set of embeddings really uses."""

import torch
from torch import Tensor


def effective_rank(embeddings: Tensor) -> float:
    """The exponential of the entropy of the centred embeddings' singular values (Roy and Vetterli, 2007).

    It is 0 when all rows are the same.
    """
    rows = embeddings.detach().cpu().double()
    values = torch.linalg.svdvals(rows - rows.mean(0))
    if values[0] <= 1e-6 * rows.norm():
        return 0.0
    return torch.special.entr(values / values.sum()).sum().exp().item()
