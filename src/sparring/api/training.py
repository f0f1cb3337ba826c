"""`pretrain` and `train`."""

import copy
import time
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import nn

from sparring.analysis.labels import classes_of, window_targets
from sparring.api.models import initialise, open_model
from sparring.api.reading import Data, Location, as_path, read
from sparring.api.runs import Given, Job, claimed, start
from sparring.api.sources import read_unchanged, remembered
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Model
from sparring.networks.catalogue import build_encoder
from sparring.options import Pretraining, Training
from sparring.recipes import recipe as recipes
from sparring.recipes.encoders import describe_encoder
from sparring.recipes.recipe import Recipe
from sparring.training.batches import Batches
from sparring.training.devices import choose_device, seeded


def pretrain(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train an encoder on `data` without looking at any label, and keep the run in the folder `out`.

    `options` are the fields of `sparring.options.Pretraining`; `encoder` may also be your own module, which
    is trained in place, and `init` a `Model`. `minutes` counts from `started`, a `time.monotonic()` reading.
    """
    return _start(data, out, Pretraining(**options), started or time.monotonic())


def train(data: Data, out: Location | None = None, *, started: float | None = None, **options: Any) -> Model:
    """Train a classifier on the labelled samples of `data`. `init=MODEL` fine-tunes that model's encoder.

    `options` are the fields of `sparring.options.Training`; the rest is as for `pretrain`.
    """
    return _start(data, out, Training(**options), started or time.monotonic())


def reopen(config: dict[str, Any], model: Model, given: Given) -> Job[Model]:
    samples = read_unchanged(config["data"], given.data, model.spec, model.classes)
    return _job(model, Recipe.from_json(config["recipe"]), samples, config["seed"])


def _start(data: Data, out: Location | None, options: Training, started: float) -> Model:
    path, device = None if out is None else as_path(out), choose_device(options.device)
    with claimed(path, device, options.overwrite) as folder:
        parent = None if options.init is None else open_model(options.init)
        paper = isinstance(options, Pretraining) and options.preset == "paper"
        samples = read(data, options, None if parent is None else parent.spec, paper)
        if samples.spec.kind == "text":
            raise SparringError("The data is text. Use `distill hf:NAME` for a classifier, or `text autoencoder`.")
        with seeded(torch.device("cpu"), options.seed):
            model, recipe = _plan(samples, options, parent)
        job = _job(model, recipe, samples, options.seed)
        if parent is None:
            initialise(model, samples, options.seed)
        job.config = {
            "job": "train" if model.classes else "pretrain",
            "data": remembered(data, options, samples, model.classes),
            "recipe": asdict(recipe),
        }
        return start(job, options, started, device, folder)


def _job(model: Model, recipe: Recipe, samples: Samples, seed: int) -> Job[Model]:
    labelled = np.flatnonzero(window_targets(samples, model.classes) >= 0) if model.classes else None
    batches = Batches(samples, recipe.batch_size, seed, labelled)
    width = model.encoder.embedding_width
    model.info |= {"method": recipe.method, "samples": len(batches.rows), "embedding_width": width}
    steps = recipe.default_steps(batches.per_epoch)
    return Job(model, lambda: recipe.build_method(model, samples), batches, steps, reported_samples=samples)


def _plan(samples: Samples, options: Training, parent: Model | None) -> tuple[Model, Recipe]:
    spec, own = samples.spec, options.encoder if isinstance(options.encoder, nn.Module) else None
    if parent is not None:
        if options.encoder is not None or options.pretrained:
            raise SparringError("--init brings its own encoder, so leave out --encoder and --pretrained.")
        description, encoder = parent.architecture.encoder, copy.deepcopy(parent.encoder)
    else:
        name = options.encoder or recipes.default_encoder(spec, options)
        description = (
            describe_encoder(name, spec, recipes.pools_mirror_images(spec, options))
            if own is None
            else {"family": "custom"}
        )
        if options.pretrained and description["family"] != "timm":
            raise SparringError("--pretrained needs --encoder timm:NAME.")
        encoder = build_encoder(description, spec.shape, own, options.pretrained)
    if not isinstance(options, Pretraining):
        architecture, recipe = recipes.supervised(spec, description, options)
        classes = classes_of(samples.table()["label"])
        return Model(spec, architecture, encoder).with_classifier(classes, encoder.embedding_width), recipe
    architecture, recipe = recipes.pretraining(spec, description, options)
    model = Model(spec, architecture, encoder)
    if parent is not None and parent.architecture.head == architecture.head:
        model.head.load_state_dict(parent.head.state_dict())
    return model, recipe
