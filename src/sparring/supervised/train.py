"""`train`: a whole network, from labels."""

import time
from dataclasses import dataclass, replace
from typing import Any

from sparring.data import Samples
from sparring.modalities import modality_of
from sparring.model import Architecture, Model
from sparring.reading import Data, Location
from sparring.supervised.holding_out import HoldOut
from sparring.supervised.methods import Supervised
from sparring.supervised.options import SupervisedOptions
from sparring.tasks.kinds import task_for
from sparring.training.augment import MIXINGS, augmented
from sparring.training.jobs import Job
from sparring.training.recipe import BATCH_SIZE, Recipe, optimisation_for, run_recipe, starting_point

_SECONDS_TO_CONCLUDE = 0.5


@dataclass(frozen=True)
class SupervisedRecipe(Recipe):
    mixings: tuple[str, ...] = ()
    holds_out: bool = False

    def job(self, model: Model, samples: Samples, seed: int) -> Job[Model]:
        batches = HoldOut(model, samples, self.batch_size, seed, self.holds_out)

        def method() -> Supervised:
            mixings = [MIXINGS[name](chance=1 / len(self.mixings)) for name in self.mixings]
            return Supervised(model, batches.targets[samples.items], self.optimisation, mixings, batches)

        return replace(self.job_on(batches, model, samples, method), figures_seconds=_SECONDS_TO_CONCLUDE)


reopen = SupervisedRecipe.reopen


def train(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train a network on the labelled samples of `data`. `init=MODEL` fine-tunes that model's encoder.

    `options` are the fields of `sparring.supervised.options.SupervisedOptions`; the rest is as for `pretrain`.
    """
    started, chosen = started or time.monotonic(), SupervisedOptions(**options)

    def plan(samples: Samples, parent: Model | None) -> tuple[Model, Recipe]:
        spec, modality, task = samples.spec, modality_of(samples.spec), task_for(samples, chosen.task)
        task.facts |= chosen.facts
        description, encoder = starting_point(spec, chosen, parent)
        views = augmented(modality.supervised_views(), chosen.augment, modality, mixes_labels=True)
        optimisation, size = optimisation_for(spec, description, chosen), chosen.batch_size or BATCH_SIZE
        mixings = tuple(name for name in chosen.augment if name in MIXINGS)
        model = Model(spec, Architecture(description, views=views), encoder).with_task(task, encoder.embedding_width)
        if parent is not None:
            model.seen.inherit(parent.seen)
        if chosen.dagan is not None:
            from sparring.augmenting.model import add_classmates

            add_classmates(model, chosen.dagan)
        return model, SupervisedRecipe("supervised", size, optimisation, 15, (100, 4000), mixings, holds_out=True)

    return run_recipe("train", plan, data, out, chosen, started)
