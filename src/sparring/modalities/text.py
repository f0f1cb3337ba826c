"""Text: rows of token ids, padded to a batch's longest."""

import re
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from sparring.backbones.encoder import Encoder
from sparring.backbones.raw import BagOfTokens
from sparring.data import InputSpec
from sparring.data.text.tokens import tokenizer_of
from sparring.errors import SparringError
from sparring.modalities.modality import NARROWEST, STANDARDISE, Modality
from sparring.views.pipeline import Stage

_USUAL_TOKENS = 24
_TOKEN_WIDTH, _HIDDEN, _DROPOUT = 64, 80, 0.1


class Text(Modality):
    input_name = "tokens"
    free_axes: ClassVar[dict[int, str]] = {0: "batch", 1: "length"}

    def in_words(self) -> str:
        return "text"

    def truncated(self, max_tokens: int) -> InputSpec:
        return replace(self.spec, shape=(min(max_tokens, self.spec.shape[0]),))

    def raw_encoder(self) -> Encoder:
        return BagOfTokens(self.spec.pad)

    def student(self, share: float, precomputed: bool) -> dict[str, Any]:
        # The table of tokens is most of the size, so it shrinks the faster.
        return self._bilstm(*(max(int(width), NARROWEST) for width in (_TOKEN_WIDTH * share, _HIDDEN * share**0.5)))

    def student_named(self, name: str) -> dict[str, Any]:
        sizes = re.fullmatch(r"auto|bilstm(?:-([1-9][0-9]{0,3})-([1-9][0-9]{0,3}))?", name)
        if not sizes:
            raise SparringError(
                f"A student of text is bilstm, bilstm-EMBEDDING-HIDDEN as in bilstm-64-80, or hf:NAME; not '{name}'."
            )
        return self._bilstm(int(sizes[1] or _TOKEN_WIDTH), int(sizes[2] or _HIDDEN))

    def _bilstm(self, token_width: int, hidden: int) -> dict[str, Any]:
        widths = {"vocabulary": tokenizer_of(self.spec).get_vocab_size(), "token_width": token_width, "hidden": hidden}
        return {"family": "bilstm", "pad": self.spec.pad, **widths, "dropout": _DROPOUT}

    def supervised_views(self) -> list[Stage]:
        return [STANDARDISE]

    def adaptation_view(self) -> None:
        """Any one word may be what a label is about."""

    def made_up(self, count: int, device: Any = None) -> Tensor:
        tokens = torch.randint(4, 12, (count, min(_USUAL_TOKENS, self.spec.shape[0])))
        return tokens.where(tokens != self.spec.pad, 3).to(device)

    def front_end_example(self, count: int) -> Tensor:
        lengths, pad = torch.randint(1, count + 5, (count, 1)), self.spec.pad
        tokens = torch.randint(tokenizer_of(self.spec).get_vocab_size() - 1, (count, count + 4))
        return (tokens + (tokens >= pad)).where(torch.arange(count + 4) < lengths, pad)
