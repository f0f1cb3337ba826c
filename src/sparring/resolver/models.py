"""Opening what a verb is given as MODEL, and making new encoders."""

import copy
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import nn

from sparring.backbones.encoder import ModuleEncoder
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.model import Architecture, Model
from sparring.reading import Data, Location, as_path, read
from sparring.settings import Reading
from sparring.storage.saved import Saved, open_saved

ModelLike = Location | nn.Module

_VALUES_TO_START_FROM = 2**20
_CLASSES = {
    "encoder": "model:Model",
    "autoencoder": "text.models:Autoencoder",
    "text gan": "text.models:TextGan",
    "lewis agents": "text.games.lewis:LewisAgents",
    "translators": "text.games.translation:Translators",
    "own agents": "text.games.own:OwnAgents",
}


def load(folder: Location, encoder: nn.Module | None = None) -> Any:
    """Open a model or run folder. A model trained on your own `encoder` needs one like it to fill."""

    def build(stored: dict[str, Any]) -> Saved:
        return resolve_name(f"sparring.{_CLASSES[stored['kind']]}").described(stored, encoder)

    return open_saved(as_path(folder), build)


def open_model(model: Any) -> Model:
    opened = model if isinstance(model, nn.Module) else load(model)
    if isinstance(opened, Model):
        return opened
    if isinstance(opened, Saved):
        raise SparringError(
            f"This needs a model with an encoder, not one of the kind '{opened.description()['kind']}'."
        )
    raise SparringError("This needs a Sparring model or its folder, not a plain torch module.")


def model_and_samples(model: ModelLike, data: Data, options: Reading) -> tuple[Model, Samples]:
    """A plain `torch` module is taken as an encoder, and gets the samples unstandardised."""
    if isinstance(model, Model) or not isinstance(model, nn.Module):
        opened = open_model(model)
        return opened, read(data, options, opened.spec)
    samples = read(data, options)
    channels = samples.spec.shape[0]
    spec = replace(samples.spec, mean=(0.0,) * channels, std=(1.0,) * channels)
    encoder = ModuleEncoder(copy.deepcopy(model), spec.shape)
    return Model(spec, Architecture({"family": "custom"}), encoder), samples


@torch.no_grad()
def initialise(model: Model, samples: Samples, seed: int) -> None:
    """Give a new encoder the start that it takes from the data."""
    count = int(np.clip(_VALUES_TO_START_FROM // np.prod(samples.spec.shape), 8, 256))
    rows = np.random.default_rng(seed).choice(len(samples), min(count, len(samples)), replace=False)
    model.encoder.initialise(model.standardise(torch.from_numpy(samples.batch(rows))))


def outputs_by_part(model: Model, samples: Samples, device: torch.device) -> dict[str, np.ndarray]:
    """The embeddings, as `backbone`, and the outputs of the projection `head` if there is one."""
    calls = {"backbone": model.embed} | ({"head": model.project} if len(model.head) else {})
    with evaluating(model, device):
        return {part: outputs_of(call, samples, device, thread_safe=model.thread_safe) for part, call in calls.items()}
