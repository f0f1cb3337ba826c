"""The options of the `text` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sparring.options import RunOptions


@dataclass(frozen=True, kw_only=True)
class AutoencoderOptions(RunOptions):
    """Options of `text autoencoder`."""

    noise: float = 0.3
    """The chance that a token is deleted, in half of the texts; 0 gives a plain adversarial autoencoder."""
    code: int = 128
    """Values in a text's embedding; at most `--width`."""
    width: int = 128
    """Of the token embeddings and the encoder; the decoder has twice as many."""
    vocabulary: int = 2000
    """Tokens to learn, beyond single characters."""
    max_tokens: int = 64
    """The tokens that are read of a long text."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "noise", most=0.9)
        self._require(2, "width", most=4096)
        self._require(2, "code")
        self._require(4, "vocabulary", "max_tokens", most=100_000)


@dataclass(frozen=True, kw_only=True)
class GanOptions(RunOptions):
    """Options of `text gan`."""

    method: Literal["textkd", "wgan"] = "textkd"
    """`wgan` is the baseline, whose critic sees one-hot text."""
    length: int = 32
    """The characters that are read of a text, and written."""
    width: int = 32
    """Channels of the generator and the critic; the paper has 512."""
    blocks: int = 1
    """Their residual blocks; the paper has 5."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(4, "length", "width", most=1024)
        self._require(0, "blocks", most=32)


@dataclass(frozen=True, kw_only=True)
class GameOptions(RunOptions):
    """Options of `text lewis` and of `iterated_learning`."""

    arm: Literal["gumbel", "s2p", "sil", "ssil"] = "sil"
    """`gumbel` only plays; `s2p` adds the supervised loss; `sil` and `ssil` do those in generations."""
    teacher_steps: int | None = None
    """How long a generation's teacher plays."""
    imitation_steps: int | None = None
    """How long each agent then imitates it."""
    supervision: float | None = None
    """The weight of the supervised loss in `s2p` and `ssil`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "teacher_steps", "imitation_steps")
        self._require(0, "supervision")
        if self.arm in ("gumbel", "sil"):
            self.refuse("supervision", unless="the arms s2p and ssil")


@dataclass(frozen=True, kw_only=True)
class TranslationOptions(GameOptions):
    """Options of `text translation`."""

    init: Path | None = None
    """Start from this run's agents, and skip the pretraining."""
    pretraining: float = 0.25
    """The share of the run that teaches the agents their languages; 1 stops there."""
    taught: int = 3000
    """The most lines to pretrain on; never over half. The fewer, the more is left for play to teach."""
    width: int = 128
    """Of the agents; the paper has 256."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "pretraining", most=1)
        self._require(1, "taught")
        if self.init is not None:
            self.refuse("pretraining", "taught", "width", unless="new agents, not to --init")
        self._require(2, "width", most=4096)
