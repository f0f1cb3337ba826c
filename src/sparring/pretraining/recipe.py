"""Every choice of a pretraining run, resolved from the options and the data."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from sparring.analysis.latency import operations
from sparring.backbones.catalogue import build_encoder
from sparring.backbones.encoder import Encoder
from sparring.backbones.joined import JoinedEncoder
from sparring.data import Samples
from sparring.inference import evaluating
from sparring.modalities import modality_of
from sparring.modalities.modality import Modality
from sparring.model import Architecture, Model
from sparring.pretraining.contrastive import Contrast
from sparring.pretraining.instdisc import InstDisc
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.simclr import SimCLR
from sparring.pretraining.views import at_full_size, perturbation_of, pretraining_views
from sparring.training.augment import augmented
from sparring.training.jobs import Job
from sparring.training.method import Method
from sparring.training.optimisation import Optimisation
from sparring.training.recipe import Recipe, StartingPoint, optimisation_for, starting_point

_FEWEST_STEPS, _MOST_STEPS = 300, 6000
_FEWEST_FITTED, _MOST_FITTED = 64, 768
_OPERATIONS_FOR_FITTING, _MOST_FITTED_VALUES, _FITTED_OPERATIONS_A_SECOND = 6e10, 2**24, 4e10


@dataclass(frozen=True)
class ContrastiveRecipe(Recipe):
    contrast: Contrast

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return super().from_json({**stored, "contrast": Contrast(**stored["contrast"])})

    def job(self, model: Model, samples: Samples, seed: int) -> Job[Model]:
        job = super().job(model, samples, seed)
        if isinstance(model.encoder, JoinedEncoder):
            model.info["operations"] = round(_cost(model, model.spec.shape))
            work = min(self.contrast.fitted_samples, len(samples)) * model.info["operations"]
            job.concluding_seconds = 0.3 + work / _FITTED_OPERATIONS_A_SECOND
        return job

    def build_method(self, model: Model, samples: Samples) -> Method:
        if self.method == "instdisc":
            return InstDisc(model, self.optimisation, self.contrast, samples)
        return SimCLR(model, self.optimisation, self.contrast, samples)


def plan_pretraining(samples: Samples, options: PretrainOptions, parent: Model | None = None) -> tuple[Model, Recipe]:
    """`parent` is the model of `--init`."""
    modality = modality_of(samples.spec)
    description, encoder = _starting_point(modality, options, parent)
    views = augmented(pretraining_views(modality, options), options.augment, modality)
    if options.preset == "paper":
        head, recipe = [128], _published(modality, options)
    else:
        # The small encoder ends in the head's hidden layer.
        head, recipe = [modality.defaults.head_width], _usual(modality, description, encoder, options)
        if description["family"] != "small":
            head, views = [512, *head], at_full_size(views)
    contrast = replace(
        recipe.contrast,
        temperature=options.temperature or recipe.contrast.temperature,
        alternating=options.update == "alternating",
    )
    model = Model(samples.spec, Architecture(description, head, views), encoder)
    if parent is not None:
        model.seen.inherit(parent.seen)
    if parent is not None and parent.architecture.head == head:
        model.head.load_state_dict(parent.head.state_dict())
    return model, replace(recipe, contrast=contrast)


def _starting_point(modality: Modality, options: PretrainOptions, parent: Model | None) -> StartingPoint:
    paper, spec = options.preset == "paper", modality.spec
    if parent is not None or paper or options.pretrained or options.encoder not in (None, "small"):
        return starting_point(spec, options, parent, modality.published.encoder if paper else "small")
    # That a mirror image shows the same thing is knowledge of the domain, which `--views learned` does without.
    description = {
        "family": "small",
        **modality.joined_encoder(modality.defaults.mirrors and options.views != "learned"),
    }
    return StartingPoint(description, build_encoder(description, spec.shape))


def _published(modality: Modality, options: PretrainOptions) -> ContrastiveRecipe:
    # Weights that are trained already need small steps, or they are lost.
    rate = options.rate_or(0.003 if options.init or options.pretrained else 0.03)
    optimisation = Optimisation("sgd", rate, weight_decay=1e-4, schedule="constant")
    size, contrast = options.batch_size or modality.published.batch_size, Contrast(0.07, published_loss=True)
    return ContrastiveRecipe(options.objective, size, optimisation, 200, (1, 10**9), contrast)


def _cost(network: nn.Module, shape: tuple[int, ...]) -> float:
    with evaluating(network, torch.device("cpu")):
        return operations(network, torch.zeros(1, *shape))


def _usual(
    modality: Modality, description: dict[str, Any], encoder: Encoder, options: PretrainOptions
) -> ContrastiveRecipe:
    usual, optimisation = modality.defaults, optimisation_for(modality.spec, description, options)
    size, neighbours = options.batch_size or usual.batch_size, options.views in ("auto", "learned")
    if description["family"] != "small":
        contrast = Contrast(usual.temperature, fitted_samples=_FEWEST_FITTED)
        return ContrastiveRecipe(options.objective, size, optimisation, 40, (_FEWEST_STEPS, 6000), contrast)
    cost = _cost(encoder, modality.spec.shape)
    fitted = min(_OPERATIONS_FOR_FITTING / cost, _MOST_FITTED_VALUES / math.prod(modality.spec.shape))
    contrast = Contrast(
        usual.temperature,
        usual.views,
        fitted_samples=int(np.clip(fitted, _FEWEST_FITTED, _MOST_FITTED)),
        neighbours=neighbours,
        perturbs=bool(perturbation_of(modality, options)),
    )
    # Gradients cost twice what the forward pass does.
    affordable = usual.operations / (3 * cost * size * usual.views * usual.crop_area)
    most = int(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS))
    return ContrastiveRecipe(
        options.objective, size, optimisation, usual.epochs, (min(usual.fewest_steps, most), most), contrast
    )
