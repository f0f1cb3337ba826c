"""A student's token embeddings while it trains."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HIDDEN, _SOURCE_DROPOUT, _TOKENS_AT_A_TIME = 256, 0.2, 4096


class DerivedTokens(nn.Module):
    """Token embeddings as a learned function of a larger network's, so that what is learned of a word carries over
    to words like it that the data lacks."""

    source: Tensor
    centre: Tensor

    def __init__(self, source: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("source", source.detach(), persistent=False)
        self.register_buffer("centre", self.source.mean(0), persistent=False)
        self.direct = nn.Linear(source.shape[1], width)
        self.bent = nn.Sequential(nn.Linear(source.shape[1], _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, width))

    def _rows(self, tokens: Tensor, dropout: float) -> Tensor:
        rows = F.dropout(F.normalize(self.source[tokens] - self.centre) * len(self.centre) ** 0.5, dropout)
        return self.direct(rows) + self.bent(rows)

    def forward(self, x: Tensor) -> Tensor:
        tokens, places = x.unique(return_inverse=True)
        return F.embedding(places, self._rows(tokens, _SOURCE_DROPOUT))

    @torch.no_grad()
    def write_to(self, table: nn.Embedding) -> None:
        for tokens in torch.arange(table.num_embeddings, device=self.centre.device).split(_TOKENS_AT_A_TIME):
            table.weight[tokens] = self._rows(tokens, 0)
