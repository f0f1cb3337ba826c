"""`train`: a whole network, from labels."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sparring.data import Samples
from sparring.modalities import modality_of
from sparring.modalities.modality import STANDARDISE
from sparring.model import Architecture, Model
from sparring.options import TrainOptions
from sparring.reading import Data, Location
from sparring.supervised.methods import Supervised
from sparring.tasks.labels import classes_of
from sparring.training.augment import MIXINGS, augmented
from sparring.training.method import Method
from sparring.training.recipe import BATCH_SIZE, Recipe, optimisation_for, run_recipe, starting_point
from sparring.views.pipeline import stage


@dataclass(frozen=True)
class SupervisedRecipe(Recipe):
    mixings: tuple[str, ...] = ()

    def rows(self, model: Model, samples: Samples) -> np.ndarray:
        return np.flatnonzero(model.task.targets(samples)[samples.items] >= 0)

    def build_method(self, model: Model, samples: Samples) -> Method:
        mixings = [MIXINGS[name](chance=1 / len(self.mixings)) for name in self.mixings]
        targets = torch.from_numpy(model.task.targets(samples)[samples.items])
        return Supervised(model, targets, self.optimisation, mixings)


reopen = SupervisedRecipe.reopen


def train(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train a classifier on the labelled samples of `data`. `init=MODEL` fine-tunes that model's encoder.

    `options` are the fields of `sparring.options.TrainOptions`; the rest is as for `pretrain`.
    """
    started, chosen = started or time.monotonic(), TrainOptions(**options)

    def plan(samples: Samples, parent: Model | None) -> tuple[Model, Recipe]:
        spec, modality = samples.spec, modality_of(samples.spec)
        description, encoder = starting_point(spec, chosen, parent)
        # Mild crops only: any other change might be the very thing that the labels tell apart.
        views = [STANDARDISE, stage("crop", sides=(0.8, 1.0), time_only=modality.time_only)]
        views = augmented(views, chosen.augment, modality, mixes_labels=True)
        optimisation, size = optimisation_for(spec, description, chosen), chosen.batch_size or BATCH_SIZE
        mixings = tuple(name for name in chosen.augment if name in MIXINGS)
        recipe = SupervisedRecipe("supervised", size, optimisation, 15, (100, 4000), mixings)
        model = Model(spec, Architecture(description, views=views), encoder)
        return model.with_classifier(classes_of(samples.table()["label"]), encoder.embedding_width), recipe

    return run_recipe("train", plan, data, out, chosen, started)
