"""What `pretrain` and `train` share: the network that they start from, and the choices in their `config.json`."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from sparring import distributed
from sparring.backbones.encoder import Encoder
from sparring.data import InputSpec, Samples
from sparring.data.draws import seeded_rows
from sparring.devices import CPU, seeded
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.options import TrainOptions
from sparring.reading import Data, Location
from sparring.resolver import initialise, is_public, new_encoder, record_start, start_and_samples
from sparring.training.batches import Batches
from sparring.training.jobs import Job, Resumption
from sparring.training.method import Method
from sparring.training.optimisation import Optimisation
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import claimed, start

BATCH_SIZE = 64
_LABELS_FOR_A_HEAD = 400


@dataclass(frozen=True)
class Recipe:
    method: str
    batch_size: int
    optimisation: Optimisation
    epochs: float
    """The length of a run with no limit, held within `step_range`."""
    step_range: tuple[int, int]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "optimisation": Optimisation(**stored["optimisation"])})

    @classmethod
    def reopen(cls, config: dict[str, Any], model: Model, resumption: Resumption) -> Job[Model]:
        samples = read_unchanged(config["data"], resumption.data, model.spec, model.task)
        return cls.from_json(config["recipe"]).job(model, samples, config["seed"])

    def build_method(self, model: Model, samples: Samples) -> Method:
        raise NotImplementedError

    def job(self, model: Model, samples: Samples, seed: int) -> Job[Model]:
        return self.job_on(
            Batches(samples, self.batch_size, seed), model, samples, lambda: self.build_method(model, samples)
        )

    def job_on(self, batches: Batches, model: Model, samples: Samples, method: Callable[[], Method]) -> Job[Model]:
        width = model.encoder.embedding_width
        model.info |= {"method": self.method, "samples": len(batches.rows), "embedding_width": width}
        steps = int(np.clip(round(self.epochs * batches.per_epoch), *self.step_range))
        return Job(model, method, batches, steps, reported_samples=samples)


class StartingPoint(NamedTuple):
    description: dict[str, Any]
    encoder: Encoder


def starting_point(spec: InputSpec, options: TrainOptions, parent: Model | None, usual: str = "small") -> StartingPoint:
    if parent is None:
        return StartingPoint(*new_encoder(options.encoder or usual, spec))
    return StartingPoint(parent.architecture.encoder, copy.deepcopy(parent.encoder))


def optimisation_for(spec: InputSpec, encoder: dict[str, Any], options: TrainOptions) -> Optimisation:
    # Weights that are trained already need small steps, or they are lost.
    gentleness = 10 if options.init or options.pretrained else 1
    if encoder["family"] in ("lenet", "wide_resnet"):
        return Optimisation("muon", options.rate_or(0.01 / gentleness), weight_decay=0.05)
    if encoder["family"] in ("hf", "adapted"):
        return Optimisation("adamw", options.rate_or(5e-5), weight_decay=0.05)
    if encoder["family"] != "small":
        return Optimisation("adamw", options.rate_or(1e-3 / gentleness), weight_decay=0.05)
    usual = modality_of(spec).defaults
    return Optimisation("muon", options.rate_or(usual.learning_rate / gentleness), usual.weight_decay)


def _fit_head(model: Model, samples: Samples, device: torch.device) -> None:
    """At the gentle rate that published weights need, a random head would learn slowly, and undo them meanwhile."""
    assert model.classifier is not None
    targets = model.task.targets(samples)
    items = np.flatnonzero(model.task.learnable(targets))
    items = items[seeded_rows(len(items), _LABELS_FOR_A_HEAD)]
    with evaluating(model, device):
        features = outputs_of(lambda x: model.read_out(model.standardise(x)), samples, device, items)
    weight, bias = model.task.fit(features, targets[items])
    model.classifier.load_state_dict({"weight": weight, "bias": bias.clamp(min=-100)})


def run_recipe(
    name: str,
    plan: Callable[[Samples, Model | None], tuple[Model, Recipe]],
    data: Data,
    out: Location | None,
    options: TrainOptions,
    started: float,
    paper: bool = False,
) -> Model:
    """`plan` is given the data and the model of `--init`."""
    with claimed(out, options, data) as (device, folder):
        parent, samples = start_and_samples(data, options, paper)
        samples = samples.for_fitting()
        if samples.texts and parent is None:
            raise SparringError("The data is text. Use `distill hf:NAME` for a classifier, or `text autoencoder`.")
        if name == "pretrain" and (samples.texts or samples.spec.is_waveform):
            raise SparringError(
                "Of audio and text models, `pretrain` adapts only public ones, with its default options."
            )
        with seeded(CPU, options.seed):
            model, recipe = plan(samples, parent)
        job = recipe.job(model, samples, options.seed)
        if parent is None:
            initialise(model, samples, options.seed)
        else:
            record_start(model, parent, folder.path if folder and not distributed.rank() else None)
            if is_public(parent) and model.task.predicts:
                _fit_head(model, samples, device)
        job.config = {"job": name, "data": remembered(data, options, samples, model.task), "recipe": asdict(recipe)}
        return start(job, options, started, device, folder)
