"""DAGAN (Antoniou, Storkey and Edwards, 2017): a critic tells (sample, real classmate) from (sample, generated)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from sparring.augmenting.model import Dagan
from sparring.backbones.layout import as_planes
from sparring.data import Samples
from sparring.training.method import Batch, Update
from sparring.training.wasserstein import WassersteinGan
from sparring.views.classmates import halvings

_CRITIC_STEPS = 2


class Pairs:
    """Draws two different windows of one class. `classes` has one for each window, or a negative number."""

    def __init__(self, classes: np.ndarray) -> None:
        names, counts = np.unique(classes[classes >= 0], return_counts=True)
        rows = np.flatnonzero(np.isin(classes, names[counts > 1]))
        self.rows = rows[np.argsort(classes[rows], kind="stable")]
        self.counts = counts[counts > 1]
        self.starts = self.counts.cumsum() - self.counts

    def draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        which, first, onward = torch.randint(2**62, (3, count)).numpy()
        which %= len(self.counts)
        starts, sizes = self.starts[which], self.counts[which]
        return self.rows[starts + first % sizes], self.rows[starts + (first + 1 + onward % (sizes - 1)) % sizes]


class PairCritic(nn.Module):
    """It has no BatchNorm, since the penalty is on each pair alone."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.layers, widths, positions = halvings(shape, 2 * shape[0], width)
        self.score = nn.Linear(widths[-1] * positions, 1, bias=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, pairs: Tensor) -> Tensor:
        return self.score(self.layers(as_planes(pairs)).flatten(1))


class PairGan(WassersteinGan):
    model: Dagan

    def __init__(self, model: Dagan, samples: Samples, pairs: Pairs, batch_size: int, rate: float) -> None:
        super().__init__(model, PairCritic(model.spec.shape, model.width), rate)
        self.samples, self.pairs, self.batch_size = samples, pairs, batch_size

    def _paired(self, x: Tensor, other: Tensor) -> Tensor:
        return torch.cat([self.model.generator.standardise(each) for each in (x, other)], 1)

    def updates(self, batch: Batch) -> Iterator[Update]:
        for left in reversed(range(_CRITIC_STEPS)):
            drawn = self.pairs.draw(self.batch_size)
            x, classmates = (torch.from_numpy(self.samples.batch(rows)).to(batch.x.device) for rows in drawn)
            # The generator learns from the critic's last batch, which saves a pass.
            with torch.set_grad_enabled(not left):
                made = self._paired(x, self.model.generator.generate(x))
            yield self.critic_update(self._paired(x, classmates), made.detach())
        yield self.generator_update(made)
