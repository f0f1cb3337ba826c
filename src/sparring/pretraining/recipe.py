"""Every choice of a pretraining run, resolved from the options and the data."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sparring.data import InputSpec, Samples
from sparring.modalities import modality_of
from sparring.model import Architecture, Model
from sparring.pretraining.contrastive import Contrast
from sparring.pretraining.instdisc import InstDisc
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.simclr import SimCLR
from sparring.pretraining.views import at_full_size, pretraining_views
from sparring.training.augment import augmented
from sparring.training.method import Method
from sparring.training.optimisation import Optimisation
from sparring.training.recipe import BATCH_SIZE, Recipe, optimisation_for


@dataclass(frozen=True)
class ContrastiveRecipe(Recipe):
    contrast: Contrast

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return super().from_json({**stored, "contrast": Contrast(**stored["contrast"])})

    def build_method(self, model: Model, samples: Samples) -> Method:
        if self.method == "instdisc":
            return InstDisc(model, self.optimisation, self.contrast, len(samples))
        return SimCLR(model, self.optimisation, self.contrast)


def pretraining(spec: InputSpec, encoder: dict[str, Any], options: PretrainOptions) -> tuple[Architecture, Recipe]:
    modality = modality_of(spec)
    views, usual = augmented(pretraining_views(modality, options), options.augment, modality), modality.defaults
    if options.preset == "paper":
        head, contrast = [128], Contrast(0.07, published_loss=True)
        optimisation = Optimisation("sgd", options.rate_or(0.03), weight_decay=1e-4, schedule="constant")
        size, epochs, step_range = modality.published.batch_size, 200, (1, 10**9)
    else:
        # The small encoder ends in the head's hidden layer.
        head, contrast = [usual.head_width], Contrast(usual.temperature, usual.views)
        if encoder["family"] != "small":
            head, views, contrast = [512, *head], at_full_size(views), replace(contrast, views=2)
        optimisation, size, epochs, step_range = optimisation_for(spec, encoder, options), BATCH_SIZE, 40, (300, 6000)
    temperature = options.temperature or contrast.temperature
    contrast = replace(contrast, temperature=temperature, alternating=options.update == "alternating")
    recipe = ContrastiveRecipe(
        options.objective, options.batch_size or size, optimisation, epochs, step_range, contrast
    )
    return Architecture(encoder, head, views), recipe
