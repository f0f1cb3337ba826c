"""`pretrain`: an encoder from data with no labels."""

import time
from typing import Any

from sparring.data import Samples
from sparring.model import Model
from sparring.pretraining import adaptation
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import ContrastiveRecipe, plan_pretraining
from sparring.reading import Data, Location
from sparring.training.recipe import Recipe, run_recipe

reopen = ContrastiveRecipe.reopen


def pretrain(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train an encoder on `data` without looking at any label, and keep the run in the folder `out`.

    `options` are the fields of `sparring.pretraining.options.PretrainOptions`; `encoder` may also be your own module,
    which is trained in place, and `init` a `Model`. `minutes` counts from `started`, a `time.monotonic()` reading.
    """
    started, chosen = started or time.monotonic(), PretrainOptions(**options)
    if adaptation.applies(chosen):
        return adaptation.adapt(data, out, chosen, started)

    def plan(samples: Samples, parent: Model | None) -> tuple[Model, Recipe]:
        return plan_pretraining(samples, chosen, parent)

    return run_recipe("pretrain", plan, data, out, chosen, started, paper=chosen.preset == "paper")
