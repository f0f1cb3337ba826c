"""A small bidirectional LSTM over tokens."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.encoder import Encoder
from sparring.backbones.taps import hooked


class BiLSTM(Encoder):
    """Its embedding is each state's largest value over a text's own tokens, so padding changes nothing."""

    def __init__(self, vocabulary: int, pad: int, token_width: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.pad = pad
        self.tokens = nn.Embedding(vocabulary, token_width)
        # Two one-way layers: packed sequences are slow on a CPU and cannot be exported.
        self.onward, self.backward = (nn.LSTM(token_width, hidden, batch_first=True) for _ in range(2))
        self.dropout = nn.Dropout(dropout)
        self.width = self.embedding_width = 2 * hidden

    def _reversed(self, rows: Tensor, x: Tensor) -> Tensor:
        """The `rows` of the tokens `x`, with each text turned round and its padding still behind it."""
        last = (x != self.pad).sum(1, keepdim=True) - 1
        places = (last - torch.arange(x.shape[1], device=x.device)).clamp(min=0)
        firsts = x.shape[1] * torch.arange(x.shape[0], device=x.device)
        return F.embedding(firsts[:, None] + places, rows.flatten(0, 1))

    @contextmanager
    def watched(self, x: Tensor) -> Iterator[list[Tensor]]:
        """Call it on `x` within this. Afterwards the list holds each direction's state at each token."""
        states: list[Tensor] = []
        with hooked({0: self.onward, 1: self.backward}, lambda _, inputs, output: states.append(output[0])):
            yield states
        states[1] = self._reversed(states[1], x)

    def _states(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Of each direction, in the order that it reads."""
        embedded = self.dropout(self.tokens(x))
        return self.onward(embedded)[0], self.backward(self._reversed(embedded, x))[0]

    def forward(self, x: Tensor) -> Tensor:
        # States lie in (-1, 1).
        padding = -2.0 * (x == self.pad).unsqueeze(2)
        return torch.cat([(states + padding).amax(1) for states in self._states(x)], 1)


class SentenceCode(BiLSTM):
    """The encoder of a text autoencoder: its two final states give the mean and log variance of a code."""

    def __init__(self, vocabulary: int, pad: int, token_width: int, hidden: int, code: int) -> None:
        super().__init__(vocabulary, pad, token_width, hidden)
        self.code = nn.Linear(2 * hidden, 2 * code)
        self.width = self.embedding_width = code

    def distribution(self, x: Tensor) -> tuple[Tensor, Tensor]:
        real = x != self.pad
        last = (real.sum(1) - 1).view(-1, 1, 1).expand(-1, 1, self.code.in_features // 2)
        mean, log_variance = self.code(
            torch.cat([states.gather(1, last)[:, 0] for states in self._states(x)], 1)
        ).chunk(2, 1)
        # A direct path from the words to the code, and from it to the decoder's words, is learned much sooner.
        words = (self.tokens(x)[..., : self.width] * real[..., None]).sum(1) / real.sum(1, keepdim=True).sqrt()
        return mean + words, log_variance

    def forward(self, x: Tensor) -> Tensor:
        return self.distribution(x)[0]
