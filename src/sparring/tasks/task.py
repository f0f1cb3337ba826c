"""What the rest of Sparring asks of a task."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.losses.matching import unexplained
from sparring.runtime.decoding import Columns, Decoder, decoder_for

Figures = dict[str, Any]
Table = list[Sequence[Any]]


class Check(NamedTuple):
    """Points that lie on the diagonal if the model is right."""

    title: str
    axes: tuple[str, str]
    across: np.ndarray
    up: np.ndarray


class Task:
    """As it stands, the task of an encoder: it gives features, and learns from no label.

    Targets and outputs have a row for each sample. Outputs are the head's, as NumPy arrays unless they train it.
    """

    kind: ClassVar[str] = "features"
    predicts: ClassVar[bool] = False
    """Whether it has a head, which is fitted to labels."""
    output_name: ClassVar[str] = "embeddings"
    gives: ClassVar[str] = "{width} values"
    readout: ClassVar[str] = "embedding"
    """What a probe's head reads."""
    score_name: ClassVar[str] = ""
    """The one figure that models are ranked by."""
    score_title: ClassVar[str] = ""
    higher_is_better: ClassVar[bool] = True
    explains: ClassVar[bool] = False
    """Whether its model says which part of a sample is strange."""

    def __init__(self, names: list[Any] | None = None, facts: dict[str, Any] | None = None) -> None:
        self.names = names or []
        """Of the head's outputs."""
        self.facts = {} if facts is None else facts
        """What fitting settles beside the weights, as JSON. The decoder reads it."""

    @classmethod
    def of(cls, samples: Samples) -> Self:
        """The task that these samples' labels set."""
        raise cls._no_head()

    @property
    def has_answers(self) -> bool:
        """Whether `predict` has columns for it, and so a decoder."""
        return self.predicts or self.explains

    def description(self) -> dict[str, Any]:
        return {"task": self.kind, "names": self.names, **self.facts}

    def decoder(self) -> Decoder:
        """Of the head alone, without novelty."""
        return decoder_for(self.description())

    def targets(self, samples: Samples, required: bool = False, option: str = "--labels") -> np.ndarray:
        """If `required`, some must be known. `option` is the flag that would supply them."""
        raise self._no_head()

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        """Which rows can be scored."""
        return ~np.isnan(targets).any(1)

    def learnable(self, targets: np.ndarray) -> np.ndarray:
        """Which rows can be fitted on."""
        return self.labelled(targets)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Numbers from 0 for samples that are alike, which each fold of a split should share."""
        return np.zeros(len(targets), int)

    def kinds(self, outputs: np.ndarray) -> np.ndarray | None:
        """For `wanted` or the head's outputs, which samples are of one kind. A sample of no known kind is novel."""
        return None

    def can_learn(self, targets: np.ndarray) -> bool:
        return len(targets) > 1

    def head(self, width: int) -> nn.Linear | None:
        return nn.Linear(width, len(self.names)) if self.predicts else None

    def wanted(self, targets: np.ndarray) -> np.ndarray:
        """The targets as floats in the outputs' shape, which may be mixed and averaged."""
        return targets.astype(np.float32)

    def from_average(self, wanted: np.ndarray) -> np.ndarray:
        """The outputs that a mean of neighbours' `wanted` stands for."""
        return wanted

    def loss(self, outputs: Tensor, wanted: Tensor) -> Tensor:
        raise self._no_head()

    def fit(self, features: np.ndarray, targets: np.ndarray, parts: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        """The head's weight and bias. `parts` are the widths of runs of features, which may differ in worth."""
        raise self._no_head()

    def outputs(self, features: np.ndarray, weight: Tensor, bias: Tensor) -> np.ndarray:
        return np.asarray(features @ weight.numpy().T + bias.numpy())

    def calibration(self, outputs: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
        """The facts that make confidence honest, from outputs on samples that the head was not fitted on."""
        return {}

    def merits(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each sample, a figure whose mean decides the score."""
        raise self._no_head()

    def score_of(self, merit: float) -> float:
        return round(100 * float(np.clip(merit, 0, 1)), 2)

    def headline(self, outputs: np.ndarray, targets: np.ndarray) -> float:
        """The score over the rows that are labelled."""
        known = self.labelled(targets)
        return self.score_of(self.merits(outputs[known], targets[known]).sum() / max(known.sum(), 1))

    def shown(self, score: float) -> str:
        return f"{score:.1f}%"

    def scores(self, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
        """What `evaluate` gives, from `predict`'s columns for these labelled `items`."""
        raise self._no_head()

    @staticmethod
    def summary(scores: Figures) -> list[str]:
        """Sentences on what `scores` holds beside the headline."""
        return []

    @staticmethod
    def tables(scores: Figures) -> list[Table]:
        return []

    def checks(self, columns: Columns, targets: np.ndarray, outputs: np.ndarray) -> list[Check]:
        """What a report plots of labelled samples."""
        return []

    def on_own_scale(self, outputs: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """So that a gap from the `reference` outputs can be judged as a share of their size."""
        return outputs

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        """A student's. If `relative`, it is on the scale of `unexplained`."""
        return unexplained(guess, answer)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        """The mean cosine about the teacher's mean, which a student with one answer to everything cannot earn."""
        centre = answer.mean(0)
        return F.cosine_similarity(guess - centre, answer - centre).mean()

    def balance(self, outputs: Tensor) -> Tensor:
        """For each name, the share of a batch that gets it."""
        return torch.zeros(len(self.names), device=outputs.device)

    @staticmethod
    def _no_head() -> SparringError:
        return SparringError("This model has no classifier. Make one with `probe --out` or `train`.")


FEATURES = Task()
