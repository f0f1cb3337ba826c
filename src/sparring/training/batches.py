"""Shuffled batches that depend only on the seed and the step, so that a resumed run sees the same ones."""

import numpy as np
import torch

from sparring import distributed
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.training.method import Batch


class Batches:
    """`size` counts all processes together and shrinks to fit small data. `rows` limits the samples used."""

    def __init__(self, samples: Samples, size: int, seed: int, rows: np.ndarray | None = None) -> None:
        self.samples, self.seed = samples, seed
        self.rows = np.arange(len(samples)) if rows is None else rows
        processes = distributed.world_size()
        self.size = min(size, len(self.rows)) // processes * processes
        if self.size < 2 * processes:
            raise SparringError(
                f"Training needs at least {2 * processes} samples a batch; there are {len(self.rows)} in all "
                f"and the batch size is {size}."
            )
        self.per_epoch = len(self.rows) // self.size
        self._epoch, self._order = -1, self.rows

    def at(self, step: int, device: torch.device) -> Batch:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, np.random.default_rng([self.seed, epoch]).permutation(self.rows)
        everyone = self._order[index * self.size : (index + 1) * self.size]
        rows = everyone.reshape(distributed.world_size(), -1)[distributed.rank()]
        x = torch.from_numpy(self.samples.batch(rows))
        return Batch(x.to(device), torch.from_numpy(rows).to(device), step)
