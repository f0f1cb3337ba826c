"""Training a classifier on labels: the whole model, or only its last layer."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.model import Model
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisation import Optimisation
from sparring.views.generic import Crop


class Supervised(Method):
    """`targets` holds the class index of every sample in the data."""

    targets: Tensor

    def __init__(
        self, model: Model, targets: Tensor, optimisation: Optimisation, mixings: Sequence[nn.Module] = ()
    ) -> None:
        super().__init__()
        assert model.classifier is not None
        self.model, self.classify, self.optimisation = model, model.classifier, optimisation
        self.mixings = nn.ModuleList(mixings)
        self.register_buffer("targets", targets, persistent=False)

    def trained_parameters(self) -> list[Tensor]:
        return [*self.model.encoder.parameters(), *self.classify.parameters()]

    def optimisers(self) -> dict[str, Optimizer]:
        return self.optimisation.build(self.trained_parameters())

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.optimisation.rate_factor(fraction)

    def accelerated(self) -> list[tuple[nn.Module, str]]:
        return [(self.model, "read_out")]

    def loss(self, batch: Batch) -> Tensor:
        view, targets = self.model.views(batch.x), F.one_hot(self.targets[batch.rows], len(self.model.classes)).float()
        for mixing in self.mixings:
            view, targets = mixing(view, targets)
        return self.model.task.loss(self.classify(self.model.read_out(view)), targets)

    def updates(self, batch: Batch) -> Iterator[Update]:
        yield Update(self.loss(batch))


class LinearEvaluation(Supervised):
    """The published probe: a linear layer on the frozen encoder's features of the frozen views."""

    def train(self, mode: bool = True) -> "LinearEvaluation":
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
        return F.cross_entropy(self.classify(features), self.targets[batch.rows])
