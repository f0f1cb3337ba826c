"""Asking a teacher, and boiling its embeddings down to what a student can learn."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from sparring.analysis.embedding_cache import blocks, embeddings_of, rows_of
from sparring.backbones.public.text import HubText
from sparring.backbones.taps import Taps
from sparring.data import InputSpec, Samples
from sparring.data.draws import seeded_rows
from sparring.distillation.inputs import example_of
from sparring.distillation.options import DistillOptions
from sparring.distillation.teacher import Teacher, checked_names
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.resolver.models import around_module
from sparring.runtime.decoding import pool
from sparring.supervised.fitting import with_head
from sparring.tasks.classes import Classes
from sparring.tasks.linear import centre_and_scale, principal_axes

_SAMPLES_FOR_AXES = 4000


class _FeaturesAndOutput(nn.Module):
    def __init__(self, network: nn.Module, example: Tensor) -> None:
        super().__init__()
        self.network, self._taps = network, Taps(network, example)

    def forward(self, x: Tensor) -> Tensor:
        answer = self._taps(x, [])
        return answer.output if answer.features is None else torch.cat([answer.features, answer.output], 1)


def as_model(network: nn.Module, spec: InputSpec, options: DistillOptions) -> Model:
    """A user's own module. Its embedding is what its last layer reads and then its output, which its head picks out."""
    teacher = Teacher(network, example_of(spec))
    model, width = around_module(_FeaturesAndOutput(teacher.network, example_of(spec)), spec), teacher.width
    names = checked_names(options.classes, width)
    picks = nn.functional.pad(torch.eye(width), (model.output_width - width, 0))
    return with_head(model, Classes(names), picks, torch.zeros(width)) if width > 1 else model


class TeacherAnswers:
    """The teacher's embeddings of some ascending `items`, a row for each of their windows."""

    def __init__(self, teacher: Model, samples: Samples, items: np.ndarray, device: torch.device) -> None:
        self.samples, self.items, self._device = samples, items, device
        self.owners = samples.items[samples.window_rows(items)]
        self.embeddings = embeddings_of(teacher, samples, device, items, per_window=True)

    def outputs(self, teacher: Model) -> np.ndarray:
        """Of a head on the same encoder."""
        readout, head = teacher.architecture.readout, teacher.classifier
        if head is None:
            return np.asarray(self.embeddings)
        if readout == "embedding" or (readout == "output" and not isinstance(teacher.encoder, HubText)):
            with torch.no_grad():
                parts = (torch.tensor(block[:, : head.in_features]) for _, block in blocks(self.embeddings))
                return torch.cat([head(part) for part in parts]).numpy()
        with evaluating(teacher, self._device):
            return outputs_of(teacher, self.samples, self._device, self.items, True, teacher.thread_safe)

    def by_item(self, values: np.ndarray) -> np.ndarray:
        return np.array(pool(values, self.owners), np.float32)

    def lined_up(self, values: np.ndarray, own: Samples) -> tuple[np.ndarray, np.ndarray]:
        """The windows that the student has of the same items, and `values` for each."""
        if not own.table()["id"].equals(self.samples.table()["id"]):
            raise SparringError("The teacher and that student cut the data into different samples. Choose another.")
        rows = own.window_rows(self.items)
        if np.array_equal(own.items[rows], self.owners):
            return rows, values
        return rows, self.by_item(values)[np.searchsorted(self.items, own.items[rows])]


class Axes(NamedTuple):
    """The main directions of a teacher's standardised embeddings. Codes along them have a mean square of 1."""

    centre: np.ndarray
    scale: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray, count: int) -> Self:
        some = rows_of(embeddings, seeded_rows(len(embeddings), _SAMPLES_FOR_AXES))
        centre, scale = centre_and_scale(some)
        directions = principal_axes((some - centre) / scale, count)[0]
        directions = np.pad(directions, ((0, 0), (0, count - directions.shape[1])))
        size = np.sqrt(np.square((some - centre) / scale @ directions).mean()) + 1e-12
        return cls(centre, (scale * size).astype(np.float32), directions)

    def codes(self, embeddings: np.ndarray) -> np.ndarray:
        return np.concatenate([(block - self.centre) / self.scale @ self.directions for _, block in blocks(embeddings)])

    def expansion(self) -> dict[str, Tensor]:
        """The weights of the layer from codes back to embeddings."""
        return {"weight": torch.tensor(self.directions * self.scale[:, None]), "bias": torch.tensor(self.centre)}
