"""Small recurrent networks that write tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.text_marks import END, PAD, START

_LOGIT_SCALE = 1.5


def summed_surprise(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy summed over each text's tokens, and averaged over texts."""
    return F.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="sum") / len(targets)


def closed(tokens: Tensor) -> Tensor:
    """Padding after each row's first END."""
    ends = tokens == END
    return tokens.masked_fill(ends.cumsum(1) - ends.long() > 0, PAD)


class CodeDecoder(nn.Module):
    """Writes a text from a code, which it is given again at every step. It shares the encoder's token `table`."""

    def __init__(self, token_width: int, hidden: int, code: int, vocabulary: int) -> None:
        super().__init__()
        self.hint, self.start = nn.Linear(code, token_width), nn.Linear(code, hidden)
        self.lstm = nn.LSTM(token_width, hidden, batch_first=True)
        self.exit, self.bias = nn.Linear(hidden, token_width), nn.Parameter(torch.zeros(vocabulary))

    def _first_state(self, z: Tensor) -> tuple[Tensor, Tensor]:
        cell = self.start(z)[None]
        return cell.tanh(), cell

    def _logits(self, h: Tensor, z: Tensor, table: nn.Embedding) -> Tensor:
        wanted = self.exit(h) + F.pad(z, (0, table.embedding_dim - z.shape[1]))[:, None]
        return F.linear(wanted * _LOGIT_SCALE / table.embedding_dim**0.5, table.weight, self.bias)

    def forward(self, z: Tensor, before: Tensor, table: nn.Embedding) -> Tensor:
        """The logits of what follows each of the tokens `before`."""
        return self._logits(self.lstm(table(before) + self.hint(z)[:, None], self._first_state(z))[0], z, table)

    @torch.no_grad()
    def write(self, z: Tensor, table: nn.Embedding, most_tokens: int) -> Tensor:
        written, state, hint = [z.new_full((len(z), 1), START).long()], self._first_state(z), self.hint(z)[:, None]
        ended = torch.zeros_like(written[0], dtype=torch.bool)
        while len(written) < most_tokens and not ended.all():
            h, state = self.lstm(table(written[-1]) + hint, state)
            written.append(self._logits(h, z, table).argmax(2))
            ended |= written[-1] == END
        return closed(torch.cat(written, 1))


class Translator(nn.Module):
    """A GRU that reads, and one that writes with attention to what was read."""

    def __init__(self, source_vocabulary: int, target_vocabulary: int, width: int) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(source_vocabulary, width), nn.Embedding(target_vocabulary, width)
        self.reader = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.writer = nn.GRU(width, width, batch_first=True)
        self.query, self.blend = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.exit = nn.Linear(width, target_vocabulary)

    def read(self, tokens: Tensor, soft: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`soft` holds the same tokens as one-hot rows, through which gradients can flow."""
        embedded, real = self.source(tokens) if soft is None else soft @ self.source.weight, tokens != PAD
        packed = nn.utils.rnn.pack_padded_sequence(embedded, real.sum(1).cpu(), True, enforce_sorted=False)
        states = nn.utils.rnn.pad_packed_sequence(self.reader(packed)[0], True, total_length=tokens.shape[1])[0]
        return states + embedded, real

    def _logits(self, h: Tensor, memory: Tensor, real: Tensor) -> Tensor:
        context = F.scaled_dot_product_attention(self.query(h), memory, memory, real[:, None])
        return self.exit(self.blend(torch.cat([h, context], 2)).tanh())

    def loss(self, memory: tuple[Tensor, Tensor], target: Tensor) -> Tensor:
        """For each token of `target`."""
        logits = self._logits(self.writer(self.target(target[:, :-1]))[0], *memory)
        return summed_surprise(logits, target[:, 1:]) / (target[:, 1:] != PAD).sum(1).float().mean()

    def write(self, tokens: Tensor, temperature: float | None = None) -> tuple[Tensor, Tensor]:
        """A translation as ids and as one-hot rows: greedy, or with `temperature` by straight-through Gumbel."""
        memory, state, size = self.read(tokens), None, self.target.num_embeddings
        rows = [F.one_hot(tokens.new_full((len(tokens), 1), START), size).float()]
        ended = torch.zeros(len(tokens), 1, dtype=torch.bool, device=tokens.device)
        while len(rows) < tokens.shape[1] + 4 and not ended.all():
            h, state = self.writer(self.target(rows[-1].argmax(2)), state)
            logits = self._logits(h, *memory).index_fill(2, tokens.new_tensor([PAD, START]), -1e4)
            rows.append(
                F.one_hot(logits.argmax(2), size).float()
                if temperature is None
                else F.gumbel_softmax(logits, temperature, True)
            )
            ended = ended | (rows[-1].argmax(2) == END)
        soft = torch.cat(rows, 1)
        return closed(soft.argmax(2)), soft
