"""A recipe: every choice of a run, resolved from the options and the data, as its `config.json` holds it."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from sparring.analysis.labels import window_targets
from sparring.data import InputSpec, Samples
from sparring.methods.contrastive import Contrast
from sparring.methods.instdisc import InstDisc
from sparring.methods.simclr import SimCLR
from sparring.methods.supervised import Supervised
from sparring.model import Architecture, Model
from sparring.options import Pretraining, Training
from sparring.recipes.augment import MIXINGS, augmented
from sparring.recipes.views import at_full_size, pretraining_views, supervised_views
from sparring.training.method import Method
from sparring.training.optimisation import Optimisation

_BATCH_SIZE = 64
_VIEWS = {"image": 4, "audio": 2, "series": 4}
_HEAD_WIDTH = {"image": 128, "audio": 64, "series": 32}
_TEMPERATURE = {"image": 0.08, "audio": 0.5, "series": 0.7}
_LEARNING_RATE = {"image": 0.04, "audio": 0.02, "series": 0.02}
_WEIGHT_DECAY = {"image": 0.1, "audio": 0.0, "series": 0.2}


@dataclass(frozen=True)
class Recipe:
    method: str
    batch_size: int
    optimisation: Optimisation
    epochs: float
    """The length of a run with no limit, held within `step_range`."""
    step_range: tuple[int, int]
    contrast: Contrast | None = None
    mixings: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        contrast = stored["contrast"] and Contrast(**stored["contrast"])
        return cls(**{**stored, "optimisation": Optimisation(**stored["optimisation"]), "contrast": contrast})

    def default_steps(self, steps_per_epoch: int) -> int:
        fewest, most = self.step_range
        return min(max(round(self.epochs * steps_per_epoch), fewest), most)

    def build_method(self, model: Model, samples: Samples) -> Method:
        if self.contrast is None:
            mixings = [MIXINGS[name](chance=1 / len(self.mixings)) for name in self.mixings]
            return Supervised(
                model, torch.from_numpy(window_targets(samples, model.classes)), self.optimisation, mixings
            )
        if self.method == "instdisc":
            return InstDisc(model, self.optimisation, self.contrast, len(samples))
        return SimCLR(model, self.optimisation, self.contrast)


def default_encoder(spec: InputSpec, options: Training) -> str:
    if isinstance(options, Pretraining) and options.preset == "paper":
        return "resnet18-large" if spec.kind == "audio" else "resnet18-small"
    return "small"


def pools_mirror_images(spec: InputSpec, options: Training) -> bool:
    """That a mirror image shows the same thing is knowledge of the domain, which `--views learned` does without."""
    return isinstance(options, Pretraining) and spec.kind == "image" and options.views in ("auto", "expert")


def pretraining(spec: InputSpec, encoder: dict[str, Any], options: Pretraining) -> tuple[Architecture, Recipe]:
    views = augmented(pretraining_views(spec, options), options.augment, spec, supervised=False)
    if options.preset == "paper":
        head, contrast = [128], Contrast(0.07, published_loss=True)
        optimisation = Optimisation("sgd", 0.03, weight_decay=1e-4, schedule="constant")
        recipe = Recipe(options.objective, 256 if spec.kind == "image" else 128, optimisation, 200, (1, 10**9))
    else:
        width = _HEAD_WIDTH[spec.kind]
        contrast = Contrast(_TEMPERATURE[spec.kind], _VIEWS[spec.kind])
        head = [width]  # the small encoder ends in the head's hidden layer
        if encoder["family"] != "small":
            head, views, contrast = [512, width], at_full_size(views), replace(contrast, views=2)
        recipe = Recipe(options.objective, _BATCH_SIZE, _optimisation(spec, encoder, options), 40, (300, 6000))
    temperature = options.temperature or contrast.temperature
    alternating = options.update == "alternating"
    contrast = replace(contrast, temperature=temperature, alternating=alternating)
    return Architecture(encoder, head, views), _overridden(replace(recipe, contrast=contrast), options)


def supervised(spec: InputSpec, encoder: dict[str, Any], options: Training) -> tuple[Architecture, Recipe]:
    views = augmented(supervised_views(spec), options.augment, spec, supervised=True)
    mixings = tuple(name for name in options.augment if name in MIXINGS)
    recipe = Recipe("supervised", _BATCH_SIZE, _optimisation(spec, encoder, options), 15, (100, 4000), None, mixings)
    return Architecture(encoder, views=views), _overridden(recipe, options)


def _optimisation(spec: InputSpec, encoder: dict[str, Any], options: Training) -> Optimisation:
    # Weights that are trained already need small steps, or they are lost.
    gentleness = 10 if options.init or options.pretrained else 1
    if encoder["family"] in ("lenet", "wide_resnet"):
        return Optimisation("muon", 0.01 / gentleness, weight_decay=0.05)
    if encoder["family"] != "small":
        return Optimisation("adamw", 1e-3 / gentleness, weight_decay=0.05)
    return Optimisation("muon", _LEARNING_RATE[spec.kind] / gentleness, _WEIGHT_DECAY[spec.kind])


def _overridden(recipe: Recipe, options: Training) -> Recipe:
    rate = options.rate_or(recipe.optimisation.learning_rate)
    optimisation = replace(recipe.optimisation, learning_rate=rate)
    return replace(recipe, batch_size=options.batch_size or recipe.batch_size, optimisation=optimisation)
