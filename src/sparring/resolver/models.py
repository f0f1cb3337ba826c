"""What a verb is given as MODEL, with the data that it reads."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from sparring.backbones.encoder import ModuleEncoder
from sparring.data import InputSpec, Samples
from sparring.errors import SparringError
from sparring.modalities import modality_of
from sparring.model import Architecture, Model
from sparring.reading import Data, Location, read
from sparring.resolver.opening import own_copy, resolve
from sparring.settings import Reading
from sparring.storage.saved import Saved

ModelLike = Location | nn.Module

_VALUES_TO_START_FROM = 2**20


def open_model(model: Any, side: int | None = None) -> Model:
    opened = resolve(model, side)
    if isinstance(opened, Model):
        return opened
    if isinstance(opened, Saved):
        raise SparringError(
            f"This needs a model with an encoder, not one of the kind '{opened.description()['kind']}'."
        )
    raise SparringError("This needs a Sparring model, its folder, hf:NAME or timm:NAME, not a plain torch module.")


def model_and_samples(model: ModelLike, data: Data, options: Reading) -> tuple[Model, Samples]:
    """A plain `torch` module is taken as an encoder, and gets the samples unstandardised."""
    network = resolve(model, options.size)
    if isinstance(network, Saved):
        opened = open_model(network)
        samples = read(data, options, opened.spec)
        return (with_spec(opened, samples.spec) if opened.spec.any_length else opened), samples
    samples = read(data, options)
    if not options.size and (spec := modality_of(samples.spec).spec_at_own_size(samples)) != samples.spec:
        samples = read(data, options, spec)
    return around_module(own_copy(network), samples.spec), samples


def with_spec(model: Model, spec: InputSpec) -> Model:
    """A model with the same layers, for an encoder that takes input of many sizes."""
    changed = Model(spec, model.architecture, model.encoder)
    changed.classifier, changed.seen, changed.info = model.classifier, model.seen, dict(model.info)
    return changed.train(model.training)


def around_module(network: nn.Module, spec: InputSpec) -> Model:
    channels = spec.shape[0]
    unstandardised = replace(spec, mean=(0.0,) * channels, std=(1.0,) * channels)
    return Model(unstandardised, Architecture({"family": "custom"}), ModuleEncoder(network, spec.shape))


@torch.no_grad()
def initialise(model: Model, samples: Samples, seed: int) -> None:
    """Give a new encoder the start that it takes from the data."""
    count = int(np.clip(_VALUES_TO_START_FROM // np.prod(samples.spec.shape), 8, 256))
    rows = np.random.default_rng(seed).choice(len(samples), min(count, len(samples)), replace=False)
    model.encoder.initialise(model.standardise(torch.from_numpy(samples.batch(rows))))
