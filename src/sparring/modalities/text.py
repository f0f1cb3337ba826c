"""Text: rows of token ids, padded to a batch's longest."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from sparring.data.text.tokens import tokenizer_of
from sparring.modalities.modality import Modality

_USUAL_TOKENS = 24


class Text(Modality):
    input_name = "tokens"
    free_axes: ClassVar[dict[int, str]] = {0: "batch", 1: "length"}

    def made_up(self, count: int, device: Any = None) -> Tensor:
        tokens = torch.randint(4, 12, (count, min(_USUAL_TOKENS, self.spec.shape[0])))
        return tokens.where(tokens != self.spec.pad, 3).to(device)

    def front_end_example(self, count: int) -> Tensor:
        lengths, pad = torch.randint(1, count + 5, (count, 1)), self.spec.pad
        tokens = torch.randint(tokenizer_of(self.spec).get_vocab_size() - 1, (count, count + 4))
        return (tokens + (tokens >= pad)).where(torch.arange(count + 4) < lengths, pad)
