"""Training on labels: the whole model, or only its last layer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.model import Model
from sparring.supervised.holding_out import HoldOut
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisation import Optimisation
from sparring.views.generic import Crop


class Supervised(Method):
    """`targets` has a row for every window in the data."""

    wanted: Tensor
    which: Tensor

    def __init__(
        self,
        model: Model,
        targets: np.ndarray,
        optimisation: Optimisation,
        mixings: Sequence[nn.Module] = (),
        hold_out: HoldOut | None = None,
    ) -> None:
        super().__init__()
        assert model.classifier is not None
        self.model, self.classify, self.optimisation = model, model.classifier, optimisation
        self.mixings, self.hold_out = nn.ModuleList(mixings), hold_out
        distinct, which = np.unique(np.nan_to_num(targets), return_inverse=True, axis=0)
        self.register_buffer("wanted", torch.from_numpy(model.task.wanted(distinct)), persistent=False)
        self.register_buffer("which", torch.from_numpy(which.ravel()), persistent=False)

    def trained_parameters(self) -> list[Tensor]:
        return [*self.model.encoder.parameters(), *self.classify.parameters()]

    def optimisers(self) -> dict[str, Optimizer]:
        return self.optimisation.build(self.trained_parameters())

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.optimisation.rate_factor(fraction)

    def accelerated(self) -> list[tuple[nn.Module, str]]:
        return [(self.model, "read_out")]

    def loss(self, batch: Batch) -> Tensor:
        view, wanted = self.model.views(batch.x), self.wanted[self.which[batch.rows]]
        for mixing in self.mixings:
            view, wanted = mixing(view, wanted)
        return self.model.task.loss(self.classify(self.model.read_out(view)), wanted)

    def updates(self, batch: Batch) -> Iterator[Update]:
        if self.hold_out:
            self.hold_out.before(batch)
        yield Update(self.loss(batch))

    def conclude(self) -> None:
        if self.hold_out:
            self.hold_out.conclude(self.wanted.device)


class LinearEvaluation(Supervised):
    """The published probe: a linear layer on the frozen encoder's features of the frozen views."""

    def train(self, mode: bool = True) -> LinearEvaluation:
        return super().train(False)

    def trained_parameters(self) -> list[Tensor]:
        return list(self.classify.parameters())

    def loss(self, batch: Batch) -> Tensor:
        with torch.no_grad():
            view = batch.x
            for stage in self.model.views:
                # A smaller crop would give a smaller feature map than the clean input does.
                if not (isinstance(stage, Crop) and stage.output < 1):
                    view = stage(view)
            features = self.model.read_out(view)
        return F.cross_entropy(self.classify(features), self.wanted[self.which[batch.rows]])
