"""A PyTorch model in the form that `sparring.runtime` runs."""

import numpy as np
import torch

from sparring.data import Samples
from sparring.inference import evaluating
from sparring.model import Model
from sparring.supervised.answers import answers_of


class ModelNetwork:
    def __init__(self, model: Model, device: torch.device) -> None:
        self.spec, self.decoding = model.spec, model.decoding()
        self._model, self._device = model, device

    @torch.no_grad()
    def run(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        with evaluating(self._model, self._device):
            answers = self._model.answers(torch.tensor(batch, device=self._device))
        return {name: values.cpu().numpy() for name, values in answers.items()}

    def run_all(self, samples: Samples) -> dict[str, np.ndarray]:
        return answers_of(self._model, samples, self._device, per_window=True)
