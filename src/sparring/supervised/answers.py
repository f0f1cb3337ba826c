"""Running a model that answers over a data set."""

import numpy as np
import torch
from torch import Tensor

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.runtime.decoding import Columns, decoder_for


def answers_of(
    model: Model, samples: Samples, device: torch.device, items: np.ndarray | None = None, per_window: bool = False
) -> Columns:
    """`model.answers` with a row for each item, or each of the ascending `items`; `per_window`, for their windows."""
    decoder = decoder_for(model.decoding())
    if model.architecture.readout == "feature_map" and samples.spec.shape != model.spec.shape:
        raise SparringError(f"This classifier takes samples of shape {model.spec.shape} only.")
    shapes: dict[str, torch.Size] = {}

    def side_by_side(x: Tensor) -> Tensor:
        answers = model.answers(x)
        shapes.update({name: values.shape[1:] for name, values in answers.items()})
        return torch.column_stack(list(answers.values()))

    with evaluating(model, device):
        joined = outputs_of(side_by_side, samples, device, items, True, model.thread_safe)
    parts = np.split(joined, np.cumsum([shape.numel() for shape in shapes.values()])[:-1], 1)
    arrays = {name: part.reshape(-1, *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
    owners = samples.items[samples.window_rows(items)]
    return arrays if per_window else decoder.pooled(arrays, owners)
