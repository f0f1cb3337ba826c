"""Shuffled batches that depend only on the seed and the step, so that a resumed run sees the same ones."""

import math

import numpy as np
import torch
from torch import Tensor

from sparring import distributed
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.training.method import Batch

_SHARE_OF_FREE_MEMORY = 0.25
_ROWS_IN_AN_UPLOAD = 1024
_BATCHES_SORTED_TOGETHER = 16


class Steps:
    """The batches of a method that makes its own inputs. An epoch is `per_epoch` steps."""

    def __init__(self, seed: int, per_epoch: int) -> None:
        self.seed, self.per_epoch = seed, per_epoch

    def at(self, step: int, device: torch.device) -> Batch:
        return Batch(torch.empty(0, device=device), torch.empty(0, device=device), step)


class Batches(Steps):
    """`size` counts all processes together and shrinks to fit small data. `rows` limits the samples used."""

    def __init__(self, samples: Samples, size: int, seed: int, rows: np.ndarray | None = None) -> None:
        self.samples = samples
        self.rows = np.arange(len(samples)) if rows is None else rows
        processes = distributed.world_size()
        self.size = min(size, len(self.rows)) // processes * processes
        if self.size < 2 * processes:
            raise SparringError(
                f"Training needs at least {2 * processes} samples a batch; there are {len(self.rows)} in all "
                f"and the batch size is {size}."
            )
        super().__init__(seed, len(self.rows) // self.size)
        self._epoch = -1
        self._resident: Tensor | None = None

    def order(self, epoch: int) -> np.ndarray:
        """The rows of an epoch, as (steps, size)."""
        shuffled = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
        return shuffled[: self.per_epoch * self.size].reshape(self.per_epoch, self.size)

    def at(self, step: int, device: torch.device) -> Batch:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            if self._epoch < 0:
                self._resident = self._uploaded(device)
            shares = self.order(epoch).reshape(self.per_epoch, distributed.world_size(), -1)
            self._epoch, self._rows = epoch, shares[:, distributed.rank()].copy()
            self._rows_on_device = sent(self._rows, device)
        rows = self._rows_on_device[index]
        x = sent(self.samples.batch(self._rows[index]), device) if self._resident is None else self._resident[rows]
        return Batch(x, rows, step)

    def _uploaded(self, device: torch.device) -> Tensor | None:
        ragged = self.samples.lengths is not None
        if ragged or not fits_on(device, 4 * len(self.samples) * math.prod(self.samples.spec.shape)):
            return None
        everything = torch.empty(len(self.samples), *self.samples.spec.shape, device=device)
        for start in range(0, len(everything), _ROWS_IN_AN_UPLOAD):
            part = slice(start, start + _ROWS_IN_AN_UPLOAD)
            everything[part] = torch.from_numpy(self.samples.batch(part))
        return everything


class LengthSortedBatches(Batches):
    """Samples of about one length go together, so that little is padding."""

    _group: tuple[int, int] | None = None

    def at(self, step: int, device: torch.device) -> Batch:
        epoch, index = divmod(step, self.per_epoch)
        group, place = divmod(index, _BATCHES_SORTED_TOGETHER)
        if epoch != self._epoch:
            self._epoch, self._rows = epoch, self.order(epoch)
        if (epoch, group) != self._group:
            assert self.samples.lengths is not None
            together = self._rows[index - place :][:_BATCHES_SORTED_TOGETHER].ravel()
            by_length = together[np.argsort(self.samples.lengths(together), kind="stable")].reshape(-1, self.size)
            self._group = epoch, group
            self._batches = np.random.default_rng([self.seed, epoch, group]).permutation(by_length)
        own = self._batches[place].reshape(distributed.world_size(), -1)[distributed.rank()]
        return Batch(sent(self.samples.batch(own), device), sent(own, device), step)


def fits_on(device: torch.device, size: int) -> bool:
    """Whether `size` bytes of data should live on `device`."""
    return device.type == "cuda" and size <= _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """From pinned memory, a copy to a GPU does not wait for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
