"""Adapting a public model without touching its weights, which a few minutes of training only make worse."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sparring.backbones.adapted import Adapted
from sparring.data import Samples
from sparring.devices import seeded
from sparring.inference import batch_size_for, evaluating
from sparring.model import Model
from sparring.training.method import Batch, Method, Update

VIEWS_IN_A_STEP, MOST_VIEWS = 16, 3072
# Beside an encoder of our own, which needs the rest of a run.
_LAST_VIEWING = 0.3


class Adapting(Method):
    """Each step shows the public model views of the samples at `rows`, of which `plain` are its embeddings.

    `own` trains an encoder of ours meanwhile. What the views changed, and the neighbours, are fitted at the end.
    """

    changes: Tensor
    viewed: Tensor

    def __init__(
        self, model: Model, samples: Samples, rows: np.ndarray, plain: Tensor, own: Method | None, most_views: int
    ) -> None:
        super().__init__()
        assert isinstance(model.encoder, Adapted)
        self.model, self.encoder, self.own, self.view = model, model.encoder, own, model.modality.adaptation_view()
        self.samples, self.rows, self.plain = samples, rows, plain
        self._order = np.random.default_rng(0).permutation(len(rows))
        self.gains_from_cpu_bfloat16 = bool(own and own.gains_from_cpu_bfloat16)
        self.register_buffer("changes", torch.zeros(most_views, plain.shape[1]))
        self.register_buffer("viewed", torch.tensor(0))

    def state_dict(self, **_: object) -> dict[str, Tensor]:  # type: ignore[override]
        """The frozen model is in its own file already."""
        return {name: each for name, each in super().state_dict().items() if ".public." not in name}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:  # type: ignore[override]
        super().load_state_dict(state, strict=False)

    def optimisers(self) -> dict[str, Optimizer]:
        return self.own.optimisers() if self.own else {}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.own.rate_factor(optimiser, fraction) if self.own else 1.0

    def accelerated(self) -> list[tuple[nn.Module, str]]:
        return self.own.accelerated() if self.own else []

    def metrics(self) -> dict[str, float]:
        return self.own.metrics() if self.own else {}

    def problem(self, fraction: float) -> str | None:
        return self.own.problem(fraction) if self.own else None

    def _inputs(self, slots: np.ndarray) -> Iterator[Tensor]:
        for part in np.array_split(slots, -(-len(slots) // batch_size_for(self.samples))):
            yield self.model.standardise(torch.from_numpy(self.samples.batch(self.rows[part])).to(self.viewed.device))

    @torch.no_grad()
    def _view(self, turns: np.ndarray) -> None:
        if self.view is not None:
            slots = self._order[turns % len(self._order)]
            seen = torch.cat([self.encoder.public.eval().embed(self.view(x)) for x in self._inputs(slots)])
            self.changes[turns % len(self.changes)] = seen - self.plain[slots].to(seen)

    def updates(self, batch: Batch) -> Iterator[Update]:
        viewed = int(self.viewed)
        if not self.own or (viewed < len(self.changes) and (batch.fraction < _LAST_VIEWING or not viewed)):
            self._view(viewed + np.arange(VIEWS_IN_A_STEP))
            self.viewed += VIEWS_IN_A_STEP
        if self.own:
            yield from self.own.updates(batch)

    @torch.no_grad()
    def conclude(self) -> None:
        if not self.viewed:
            return
        if self.own:
            self.own.conclude()
        encoder, device = self.encoder, self.viewed.device
        with seeded(device, 0), evaluating(encoder, device):
            encoder.quieting.fit_scale(plain := self.plain.to(device))
            nuisances = shrunk_directions(
                self.changes[: int(self.viewed)] * encoder.quieting.scale, len(encoder.quieting.nuisances)
            )
            encoder.quieting.nuisances.zero_()[: len(nuisances)] = nuisances
            if encoder.neighbours:
                features = [encoder.quieting(plain)]
                if encoder.own:
                    features.append(torch.cat([encoder.own(x) for x in self._inputs(np.arange(len(plain)))]))
                encoder.neighbours.fit(torch.cat(features, 1))


def shrunk_directions(changes: Tensor, count: int) -> Tensor:
    """Rows N, such that `z - z @ N.T @ N` evens out the spread of `changes`: softly, and the more so for few rows."""
    rows, width = changes.shape
    _, sizes, directions = torch.svd_lowrank(changes, min(count, rows, width), niter=4)
    usual = changes.square().mean() * (1 + 2 * width / rows) + 1e-12
    return (directions * (1 - (1 + sizes.square() / rows / usual).rsqrt()).sqrt()).T
