"""What the loop asks of a method."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sparring.devices import move


class Batch(NamedTuple):
    x: Tensor
    rows: Tensor
    """Where each sample stands in the data."""
    step: int
    fraction: float = 0.0
    """How much of the run is done."""


class Update(NamedTuple):
    loss: Tensor
    optimisers: tuple[str, ...] | None = None
    """The names of the optimisers that step on this loss, if not all do."""
    clip: float | None = None
    """The largest norm that their gradient may have."""


class Method(nn.Module):
    """A way of training. All that must survive a restart is a parameter or a buffer."""

    log_every = 10
    gains_from_cpu_bfloat16 = False

    def move_to(self, device: torch.device) -> None:
        move(self, device)

    def optimisers(self) -> dict[str, Optimizer]:
        """New optimisers, by name."""
        raise NotImplementedError

    def updates(self, batch: Batch) -> Iterator[Update]:
        """The updates of one step. Each is applied before the code after its `yield` runs."""
        raise NotImplementedError

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        """What the named optimiser's learning rate is multiplied by when `fraction` of the run is done."""
        return 1.0

    def accelerated(self) -> list[tuple[nn.Module, str]]:
        """The calls, each a module and a name, that may run in lower precision and compiled."""
        return []

    def settle(self) -> None:
        """Bring the model up to date with what has been learned. It is called before each save."""

    def conclude(self) -> None:
        """Fit what follows from the trained weights. It is called once, when a run ends or is stopped."""

    def metrics(self) -> dict[str, float]:
        """Figures to log beside the loss."""
        return {}

    def problem(self, fraction: float) -> str | None:
        """What has gone wrong with training, in plain words, if anything has."""
        return None
