"""`pretrain`, `train` and `resume`."""

import copy
import logging
import math
import os
import time
import zlib
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import nn

from sparring.analysis.labels import classes_of, window_targets
from sparring.api.models import initialise, load, open_model
from sparring.api.reading import Data, Location, as_path, read, reading_of
from sparring.api.runs import Run, batches_for, claimed
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Model
from sparring.networks.catalogue import build_encoder
from sparring.options import Pretraining, Training
from sparring.recipes import recipe as recipes
from sparring.recipes.encoders import describe_encoder
from sparring.recipes.recipe import Recipe
from sparring.settings import Reading
from sparring.storage.run_folder import RunFolder
from sparring.training.clock import Clock
from sparring.training.devices import choose_device, seeded

logger = logging.getLogger("sparring")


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


def resume(
    run: Location,
    data: Data | None = None,
    *,
    device: str = "auto",
    encoder: nn.Module | None = None,
    started: float | None = None,
) -> Model:
    """Continue a stopped run. Give `data` if it has moved or was in memory, and `encoder` if it was your own."""
    started, chosen_device = started or time.monotonic(), choose_device(device)
    config = RunFolder(as_path(run)).read_config()
    data = config["data"] if data is None else data
    if data is None:
        raise SparringError("This run's data was in memory. In Python, pass it again: resume(run, data).")
    with claimed(as_path(run), chosen_device, overwrite=True) as folder:
        assert folder is not None
        model, checkpoint = load(run, encoder), folder.load_checkpoint()
        if checkpoint["clock"]["fraction"] >= 1:
            return model
        reading = Reading(**config["reading"])
        if reading.labels and isinstance(data, str | os.PathLike):
            reading = replace(reading, labels=as_path(data) / reading.labels)
        samples = read(data, reading, model.spec)
        if _fingerprint(samples, model) != config["fingerprint"]:
            raise SparringError(
                f"The data has changed since this run began. Restore it, or start a new run with --init {run}."
            )
        recipe = Recipe.from_json(config["recipe"])
        batches = batches_for(recipe, model, samples, config["seed"])
        clock = Clock(config["steps"], config["seconds"], started)
        job = Run(model, recipe, batches, clock, chosen_device, folder)
        job.trainer.load_state_dict(checkpoint)
        model.info = checkpoint["info"]
        if job.folder:
            job.folder.rewind_log(checkpoint)
        return job.finish()


def _start(data: Data, out: Location | None, options: Training, started: float) -> Model:
    path, device = None if out is None else as_path(out), choose_device(options.device)
    with claimed(path, device, options.overwrite) as folder:
        parent = None if options.init is None else open_model(options.init)
        paper = isinstance(options, Pretraining) and options.preset == "paper"
        samples = read(data, options, None if parent is None else parent.spec, paper)
        with seeded(torch.device("cpu"), options.seed):
            model, recipe = _plan(samples, options, parent)
        batches = batches_for(recipe, model, samples, options.seed)
        if parent is None:
            initialise(model, samples, options.seed)
        if options.minutes:
            clock = Clock(seconds=60 * options.minutes, started=started)
        else:
            clock = Clock(_steps(options, recipe, batches.per_epoch), started=started)
        if clock.seconds and clock.elapsed > clock.seconds / 2:
            logger.warning("Starting up and reading took %.0f s of --minutes. Reading is cached now.", clock.elapsed)
        job = Run(model, recipe, batches, clock, device, folder)
        if job.folder:
            job.folder.clear()
        job.save()
        if job.folder:
            job.folder.write_config(_config(data, options, job, samples))
        return job.finish()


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


def _steps(options: Training, recipe: Recipe, per_epoch: int) -> int:
    if options.epochs is not None:
        return math.ceil(options.epochs * per_epoch)
    if options.minutes == 0:
        return 0
    return recipe.default_steps(per_epoch) if options.steps is None else options.steps


def _fingerprint(samples: Samples, model: Model) -> str:
    """Labels count only for a run that learns from them."""
    if not model.classes:
        return samples.fingerprint
    return f"{samples.fingerprint}-{zlib.crc32(window_targets(samples, model.classes).tobytes()):08x}"


def _config(data: Data, options: Training, job: Run, samples: Samples) -> dict[str, Any]:
    source = as_path(data).absolute() if isinstance(data, str | os.PathLike) else None
    labels = as_path(options.labels).absolute() if options.labels else None
    if source and labels and labels.is_relative_to(source):
        labels = labels.relative_to(source)  # so that it moves with the data
    return {
        "data": source,
        "reading": asdict(replace(reading_of(options), labels=labels)),
        "fingerprint": _fingerprint(samples, job.model),
        "seed": options.seed,
        "steps": job.clock.steps,
        "seconds": job.clock.seconds,
        "recipe": asdict(job.recipe),
    }
