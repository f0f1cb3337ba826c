"""What SimCLR and InstDisc share: views that spar with the encoder, a steered budget, a watch for collapse."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring import distributed
from sparring.analysis.spectrum import spectrum
from sparring.backbones.joined import JoinedEncoder
from sparring.data import Samples
from sparring.devices import seeded
from sparring.inference import evaluating
from sparring.losses.contrastive import confusion_rate
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.pretraining.nuisances import fit_quieting
from sparring.pretraining.tuning import in_parts, is_tuned, tune
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisation import Optimisation
from sparring.training.optimisers import Adam
from sparring.views.budget import Budgeted
from sparring.views.noise import RelativeNoise
from sparring.views.tunable import Crops
from sparring.views.viewmaker import Viewmaker

VIEWMAKER = "viewmaker"
# Chance is 0.5. Healthy runs are far under this once a quarter of the run is done.
_COLLAPSED_CONFUSION = 0.4
_FEWEST_READINGS = 10
_MODEST_BUDGET = 0.25
_MOST_COMPARED = 256


@dataclass(frozen=True)
class Contrast:
    temperature: float
    views: int = 2
    """How many views of each sample SimCLR contrasts."""
    published_loss: bool = False
    alternating: bool = False
    fitted_samples: int = 0
    """How many samples the views' strengths and the embedding's last step are fitted on."""
    neighbours: bool = False
    """Whether that step compares a sample with its nearest neighbours, in place of random crops."""
    perturbs: bool = False
    """Whether the views end in a viewmaker, or in the control's stand-in for one."""


class Contrastive(Method):
    """Subclasses give the loss. The viewmaker, if the model's views have one, ascends it."""

    confusion: Tensor
    readings: Tensor

    def __init__(self, model: Model, optimisation: Optimisation, contrast: Contrast, samples: Samples) -> None:
        super().__init__()
        self.model, self.optimisation, self.contrast = model, optimisation, contrast
        self._budgeted = [view for view in model.views.modules() if isinstance(view, Budgeted)]
        self.samples, self.modality = samples, modality_of(model.spec)
        self.gains_from_cpu_bfloat16 = self.modality.defaults.bfloat16
        self._names: tuple[str, ...] = ()
        self._latest: Tensor | None = None
        self.register_buffer("confusion", torch.tensor(0.5))
        self.register_buffer("readings", torch.tensor(0))

    @property
    def crops(self) -> Crops | None:
        return next((view for view in self.model.views if isinstance(view, Crops)), None)

    @property
    def long_turn(self) -> bool:
        return bool(self.crops and self.crops.turn)

    @contextmanager
    def _fitting(self, most: int) -> Iterator[Tensor]:
        """A draw of standardised samples, with the model at rest. Every process gets the same, and so fits the same."""
        device, count = self.confusion.device, min(self.contrast.fitted_samples, most, len(self.samples))
        rows = np.random.default_rng(0).choice(len(self.samples), count, replace=False)
        with seeded(device, 0), torch.no_grad(), evaluating(self.model, device):
            yield self.model.standardise(torch.from_numpy(self.samples.batch(rows)).to(self.confusion))

    def conclude(self) -> None:
        encoder = self.model.encoder
        if isinstance(encoder, JoinedEncoder) and self.contrast.fitted_samples and self.readings:
            crop = None if self.contrast.neighbours else self.modality.mild_crop()
            with self._fitting(len(self.samples)) as x:
                fit_quieting(encoder, x, crop, self.model.views[-1] if self.contrast.perturbs else None)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss on fresh views of `batch`, and their embeddings as (samples, views, width)."""
        raise NotImplementedError

    def after_update(self, batch: Batch, z: Tensor) -> None:
        raise NotImplementedError

    def project(self, x: Tensor, views: int) -> Tensor:
        """Unit embeddings (samples, views, width). All views go through the networks as one batch."""
        z = self.model.head(self.model.encoder(self.model.views(x.repeat_interleave(views, 0))))
        return F.normalize(z).unflatten(0, (len(x), views))

    def optimisers(self) -> dict[str, Optimizer]:
        learners = [*self.model.encoder.parameters(), *self.model.head.parameters()]
        optimisers = self.optimisation.build(learners)
        if adversary := list(self.model.views.parameters()):
            optimisers[VIEWMAKER] = Adam(adversary, 1e-3, maximize=True, fused=True)
        self._names = tuple(optimisers)
        return optimisers

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return 1.0 if optimiser == VIEWMAKER else self.optimisation.rate_factor(fraction)

    def accelerated(self) -> list[tuple[nn.Module, str]]:
        makers = [(view, "raw_change") for view in self._budgeted if isinstance(view, Viewmaker)]
        return [(self.model.encoder, "forward"), *makers]

    def updates(self, batch: Batch) -> Iterator[Update]:
        if batch.step == 0 and is_tuned(self.model.views):
            with self._fitting(_MOST_COMPARED) as x:
                tune(self.model.views, partial(in_parts, self.model.encoder.embed), x, len(self.samples))
        if self.crops:
            self.crops.turn = batch.step % 2
        loss, z = self.loss(batch)
        if self.contrast.alternating and VIEWMAKER in self._names:
            yield Update(loss, tuple(name for name in self._names if name != VIEWMAKER))
            yield Update(self.loss(batch)[0], (VIEWMAKER,))
        else:
            yield Update(loss)
        with torch.no_grad():
            self.after_update(batch, z.detach())
        if self.crops:
            self.crops.turn = 0

    def observe(self, first: Tensor, second: Tensor, steps: int = 1) -> None:
        """Take a reading from two views of the same samples, which stands for `steps` steps."""
        self._latest = distributed.gather(first)
        confusion = confusion_rate(self._latest, distributed.gather(second))
        self.readings += 1
        self.confusion.lerp_(confusion, (1 / self.readings).clamp(min=0.1))
        for view in self._budgeted:
            if view.steering:
                view.budget.copy_(view.steering.next_budget(view.budget, self.confusion, steps))

    def metrics(self) -> dict[str, float]:
        metrics = {"confusion": self.confusion.item()}
        for view in self._budgeted:
            metrics["noise" if isinstance(view, RelativeNoise) else "budget"] = view.budget.item()
        if self._latest is not None:
            metrics["rank"] = spectrum(self._latest).effective_rank
        return metrics

    def problem(self, fraction: float) -> str | None:
        if fraction < 0.25 or self.readings < _FEWEST_READINGS or self._latest is None:
            return None
        if self.confusion > _COLLAPSED_CONFUSION:
            symptom = "the encoder cannot tell a sample's own views from other samples"
        elif spectrum(self._latest).collapsed:
            symptom = "the embeddings differ along one direction at most"
        else:
            return None
        if any(view.steering is None and view.budget > _MODEST_BUDGET for view in self._budgeted):
            cause = "The budget is probably too large: try --budget auto."
        else:
            cause = "The samples may be nearly alike or mostly noise, or the learning rate too high."
        return f"Training has collapsed: {symptom}. {cause}"
