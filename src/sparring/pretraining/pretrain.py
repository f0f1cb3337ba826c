"""`pretrain`: an encoder from data with no labels."""

import time
from typing import Any

from sparring.data import Samples
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import ContrastiveRecipe, pretraining
from sparring.reading import Data, Location
from sparring.training.recipe import Recipe, run_recipe, starting_point

reopen = ContrastiveRecipe.reopen


def pretrain(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train an encoder on `data` without looking at any label, and keep the run in the folder `out`.

    `options` are the fields of `sparring.pretraining.options.PretrainOptions`; `encoder` may also be your own module,
    which is trained in place, and `init` a `Model`. `minutes` counts from `started`, a `time.monotonic()` reading.
    """
    started, chosen = started or time.monotonic(), PretrainOptions(**options)
    paper = chosen.preset == "paper"

    def plan(samples: Samples, parent: Model | None) -> tuple[Model, Recipe]:
        spec, modality = samples.spec, modality_of(samples.spec)
        # That a mirror image shows the same thing is knowledge of the domain, which `--views learned` does without.
        mirrored = modality.defaults.mirrors and chosen.views in ("auto", "expert")
        usual = modality.published.encoder if paper else "small"
        description, encoder = starting_point(spec, chosen, parent, usual, mirrored)
        architecture, recipe = pretraining(spec, description, chosen)
        model = Model(spec, architecture, encoder)
        if parent is not None:
            model.seen.inherit(parent.seen)
        if parent is not None and parent.architecture.head == architecture.head:
            model.head.load_state_dict(parent.head.state_dict())
        return model, recipe

    return run_recipe("pretrain", plan, data, out, chosen, started, paper)
