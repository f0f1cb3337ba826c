"""What the rest of Sparring asks of a task."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.losses.matching import unexplained


class Task:
    """As it stands, the task of an encoder: it gives features, and learns from no label."""

    predicts: ClassVar[bool] = False
    output_name: ClassVar[str] = "embeddings"

    def __init__(self, names: list[Any] | None = None) -> None:
        self.names = names or []
        """Of the head's outputs."""

    def head(self, width: int) -> nn.Linear | None:
        return nn.Linear(width, len(self.names)) if self.predicts else None

    def targets(self, samples: Samples, required: bool = False) -> np.ndarray:
        """A row for each item."""
        raise self._no_classifier()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        raise self._no_classifier()

    def columns(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """What `predict` writes."""
        raise self._no_classifier()

    def scores(self, outputs: np.ndarray, samples: Samples) -> dict[str, Any]:
        """What `evaluate` gives, from the outputs of the labelled items."""
        raise self._no_classifier()

    def imitation_loss(self, guess: Tensor, answer: Tensor, temperature: float, relative: bool) -> Tensor:
        """A student's. If `relative`, it is on the scale of `unexplained`."""
        return unexplained(guess, answer)

    def agreement(self, guess: Tensor, answer: Tensor) -> Tensor:
        """The mean cosine about the teacher's mean, which a student with one answer to everything cannot earn."""
        centre = answer.mean(0)
        return F.cosine_similarity(guess - centre, answer - centre).mean()

    def balance(self, outputs: Tensor) -> Tensor:
        """For each name, the share of a batch that gets it."""
        return torch.zeros(0, device=outputs.device)

    @staticmethod
    def _no_classifier() -> SparringError:
        return SparringError("This model has no classifier. Make one with `probe --out` or `train`.")


FEATURES = Task()
