"""A model's features of some samples, computed once and then looked up."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from sparring.analysis.embedding_cache import embeddings_of
from sparring.backbones.standardise import Standardise
from sparring.data import Samples
from sparring.devices import CPU
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.runtime.decoding import Columns, decoder_for, pool
from sparring.tasks.novelty import Usual

_ROWS_AT_ONCE = 1024


class Features:
    """What `model.encode` gives for each window of the ascending `items`. Any subset can be asked for, ascending."""

    def __init__(self, model: Model, samples: Samples, items: np.ndarray, device: torch.device) -> None:
        self.model, self.samples = model, samples
        self._owners = samples.items[samples.window_rows(items)]
        self._measures: np.ndarray | None = None
        if model.architecture.readout in ("embedding", "measured"):
            self._encoded = embeddings_of(model, samples, device, items, per_window=True)
        else:
            with evaluating(model, device):
                self._encoded = self._run(lambda x: model.encode(model.standardise(x)), items, device)
        if model.architecture.readout == "measured":
            self._measures = self._measured(items)

    def _run(self, function: Callable[[Tensor], Tensor], items: np.ndarray, device: torch.device) -> np.ndarray:
        return outputs_of(function, self.samples, device, items, True, self.model.thread_safe)

    def _measured(self, items: np.ndarray) -> np.ndarray | None:
        parts, standardise = self.model.parts, Standardise(self.model.spec.mean, self.model.spec.std)
        if not parts.width:
            return None
        flat = self._run(lambda x: parts(standardise(x)).flatten(1), items, CPU)
        return flat.reshape(len(flat), -1, parts.measures)

    @property
    def _widths(self) -> list[int]:
        widths = list(self.model.encoder.parts.values())
        return widths if sum(widths) == self._encoded.shape[1] else [self._encoded.shape[1]]

    @property
    def parts(self) -> list[int]:
        """The widths of the runs of features in `of`."""
        return self._widths + [self.model.parts.width] * (self._measures is not None)

    def of(self, items: np.ndarray) -> np.ndarray:
        """What a head reads, as a new array with the mean over each item's windows."""
        rows = np.flatnonzero(np.isin(self._owners, items))
        values = np.asarray(self._encoded[rows])
        if self._measures is not None:
            values = np.hstack([values, self._measures[rows].reshape(len(rows), -1)])
        return pool(values, self._owners[rows])

    def windows(self, items: np.ndarray) -> Usual:
        rows = np.flatnonzero(np.isin(self._owners, items))
        measures = self._measured(items) if self._measures is None else self._measures[rows]
        return Usual(np.asarray(self._encoded[rows]), measures, None, self._owners[rows], self._widths)


@torch.no_grad()
def answers_from(model: Model, windows: Usual) -> Columns:
    """A row for each item. `model` has its head and novelty on the CPU."""
    found = []
    for start in range(0, len(windows.items), _ROWS_AT_ONCE):
        part = windows.only(slice(start, start + _ROWS_AT_ONCE))
        measures = None if part.measures is None else torch.tensor(part.measures)
        found.append(model.answers_from(torch.tensor(part.embeddings), measures))
    arrays = {name: torch.cat([part[name] for part in found]).numpy() for name in found[0]}
    return decoder_for(model.decoding()).pooled(arrays, windows.items)
