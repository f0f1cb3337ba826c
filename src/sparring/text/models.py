"""Saved models that write text."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.backbones.bilstm import SentenceCode
from sparring.data import InputSpec
from sparring.data.text.tokens import tokenizer_of
from sparring.model import Architecture, Model
from sparring.storage.saved import Saved
from sparring.tasks.fitted import Fitted
from sparring.text.adversarial.networks import CharacterGenerator
from sparring.text.sequences import CodeDecoder


class CodeSpread(Fitted):
    """The normal distribution that is nearest to an autoencoder's codes (Ghosh and others, 2020)."""

    stored = ("mean", "root")
    mean: Tensor | None
    root: Tensor

    def fit(self, codes: np.ndarray) -> None:
        variances, axes = np.linalg.eigh(np.cov(codes.T, bias=True))
        self.keep(mean=codes.mean(0), root=(axes * variances.clip(0) ** 0.5).T)

    def forward(self, draws: Tensor) -> Tensor:
        """From standard normal `draws`, which stand as they are until it is fitted."""
        return draws if self.mean is None else self.mean.to(draws) + draws @ self.root.to(draws)


class Autoencoder(Model):
    """An encoder of text, whose embeddings can be decoded again."""

    encoder: SentenceCode

    def __init__(self, spec: InputSpec, architecture: Architecture, decoder_width: int) -> None:
        super().__init__(spec, architecture)
        sizes = architecture.encoder
        self.decoder = CodeDecoder(sizes["token_width"], decoder_width, sizes["code"], sizes["vocabulary"])
        self.codes = CodeSpread()

    def decode(self, z: Tensor) -> list[str]:
        tokens = self.decoder.write(z, self.encoder.tokens, self.spec.shape[0])
        return list(tokenizer_of(self.spec).decode_batch(tokens.tolist()))

    def sample(self, count: int) -> list[str]:
        return self.decode(self.codes(torch.randn(count, self.encoder.width, device=self.encoder.code.weight.device)))

    def description(self) -> dict[str, Any]:
        return {**super().description(), "kind": "autoencoder", "decoder_width": self.decoder.lstm.hidden_size}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: Any = None) -> Autoencoder:
        spec, architecture = InputSpec.from_json(stored["input"]), Architecture(**stored["architecture"])
        return cls(spec, architecture, stored["decoder_width"])


@dataclass(frozen=True)
class GanShape:
    alphabet: str
    """Its first two characters stand for padding and for any that is not in it."""
    length: int
    width: int
    blocks: int

    def sizes(self) -> tuple[int, int, int, int]:
        return len(self.alphabet), self.length, self.width, self.blocks


class TextGan(Saved):
    def __init__(self, shape: GanShape) -> None:
        super().__init__()
        self.shape, self.generator = shape, CharacterGenerator(*shape.sizes())

    @torch.no_grad()
    def sample(self, count: int) -> list[str]:
        alphabet = self.shape.alphabet
        rows = ("".join(alphabet[index] for index in row) for row in self.generator.draw(count).argmax(1).tolist())
        return [row.replace(alphabet[0], " ").strip() for row in rows]

    def description(self) -> dict[str, Any]:
        return {"kind": "text gan", "shape": asdict(self.shape)}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: Any = None) -> TextGan:
        return cls(GanShape(**stored["shape"]))
