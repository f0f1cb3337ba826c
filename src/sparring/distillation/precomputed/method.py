"""A student that learns precomputed answers, under views strong enough that few samples go a long way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.encoder import Projected
from sparring.data import Samples
from sparring.distillation.method import StudentMethod, StudentSettings
from sparring.inference import evaluating, outputs_of
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.views.draws import uniform
from sparring.views.pipeline import build_views

_SHARE_LABELLED, _WEIGHT_OF_LABELS = 1 / 8, 0.1
_SAMPLES_TO_START_FROM, _RIDGE = 2000, 0.3


class Pool(NamedTuple):
    """Windows of the student's samples, with what it should give for each."""

    rows: Tensor
    codes: Tensor
    outputs: Tensor
    wanted: Tensor
    """The labels, as the task's loss takes them."""


class PrecomputedTransfer(StudentMethod):
    """`losses` are some of `features`, `logits`, `hard` and `labels`. The labelled pool, if any, comes last."""

    shown_samples = 0

    def __init__(
        self, student: Model, settings: StudentSettings, losses: list[str], pools: list[tuple[Samples, Pool]]
    ) -> None:
        super().__init__(student, settings)
        self.losses, self.pools = losses, pools
        self.views = build_views(student.modality.student_views(), student.standardise)
        self._encoder.expansion.requires_grad_(False)

    @property
    def _encoder(self) -> Projected:
        assert isinstance(self.student.encoder, Projected)
        return self.student.encoder

    def _drawn(self) -> tuple[Tensor, Pool]:
        """A batch, and its answers. Only its last rows have labels."""
        size, device = self.settings.batch_size, self.agreement.device
        few = max(round(size * _SHARE_LABELLED), 1)
        inputs, answers = [], []
        for (samples, pool), count in zip(self.pools, [size - few, few] if self.pools[1:] else [size], strict=True):
            slots = torch.randint(len(pool.rows), (count,))
            inputs.append(torch.from_numpy(samples.batch(pool.rows[slots].numpy())))
            answers.append(Pool(*(part[slots] for part in pool)))
        longest = max(each.shape[-1] for each in inputs)
        x = torch.cat([F.pad(each, (0, longest - each.shape[-1]), value=self.student.spec.pad) for each in inputs])
        rows, codes, outputs = (
            torch.cat(parts).to(device) for parts in zip(*(each[:3] for each in answers), strict=True)
        )
        return x.to(device), Pool(rows, codes, outputs, answers[-1].wanted.to(device))

    def updates(self, batch: Batch) -> Iterator[Update]:
        x, (_, codes, outputs, wanted) = self._drawn()
        x, task = self.views(self.student.standardise(x)), self.student.task
        if len(self.views) and "hard" not in self.losses:
            share = uniform(codes, -0.5, 0.5).clamp(min=0)
            share[len(x) - len(wanted) * ("labels" in self.losses) :] = 0
            x = x.lerp(x.roll(1, 0), share.view(-1, *[1] * (x.ndim - 1)))
            codes, outputs = (each.lerp(each.roll(1, 0), share) for each in (codes, outputs))
        own_codes = self._encoder.codes(x)
        guess = own_codes if self.student.classifier is None else self.student.classifier(own_codes)
        losses = []
        if "features" in self.losses:
            losses.append(F.mse_loss(own_codes, codes))
        if "logits" in self.losses:
            losses.append(task.imitation_loss(guess, outputs, self.settings.temperature, True))
        if "hard" in self.losses:
            losses.append(F.cross_entropy(guess, outputs.argmax(1)))
        if losses:
            self.observe(x, guess.detach(), outputs if task.predicts else codes)
        if "labels" in self.losses:
            losses.append((_WEIGHT_OF_LABELS if losses else 1) * task.loss(guess[-len(wanted) :], wanted))
        yield Update(torch.stack(losses).sum(), clip=1.0)


def start_projection(student: Model, samples: Samples, pool: Pool, device: torch.device) -> None:
    """Fit the layer on a trained encoder first, or the gradients of a random one would undo what that knows."""
    encoder = student.encoder
    assert isinstance(encoder, Projected)
    owners = samples.items[pool.rows.numpy()]
    items = np.unique(owners)
    items = items[:: -(-len(items) // _SAMPLES_TO_START_FROM)]
    with evaluating(student, device):
        found = outputs_of(lambda x: encoder.inner.embed(student.standardise(x)), samples, device, items, True)
    _fit(encoder.projection, torch.tensor(found), pool.codes[torch.from_numpy(np.isin(owners, items))], _RIDGE)


def start_head(student: Model, pool: Pool) -> None:
    """The teacher's outputs are nearly a linear function of its codes."""
    if type(student.classifier) is nn.Linear:
        _fit(student.classifier, pool.codes, pool.outputs, 1e-3)


@torch.no_grad()
def _fit(layer: nn.Linear, x: Tensor, y: Tensor, ridge: float) -> None:
    centre, mean = x.mean(0), y.mean(0)
    scale = x.std(0, correction=0)
    scale = scale.clamp(min=0.1 * float(scale.mean()) + 1e-6)
    z = ((x - centre) / scale).double()
    system = z.T @ z + ridge * z.shape[1] * torch.eye(z.shape[1])
    layer.weight.copy_(torch.linalg.solve(system, z.T @ (y - mean).double()).T / scale)
    layer.bias.copy_(mean - layer.weight @ centre)
