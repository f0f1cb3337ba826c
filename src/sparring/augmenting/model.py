"""A stored DAGAN, and its use in another model's training."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from sparring.data import InputSpec
from sparring.devices import choose_device, seeded
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.options import DeviceOptions
from sparring.reading import Data, read
from sparring.resolver import ModelLike, load
from sparring.storage.saved import Saved
from sparring.tasks.task import FEATURES
from sparring.views.classmates import Classmates
from sparring.views.pipeline import stage

_AT_A_TIME = 64


class Dagan(Saved):
    task = FEATURES
    """It predicts nothing."""

    def __init__(self, spec: InputSpec, width: int) -> None:
        super().__init__()
        self.spec, self.width = spec, width
        self.generator = Classmates(**self.arguments())

    def arguments(self) -> dict[str, Any]:
        spec, picture = self.spec, not modality_of(self.spec).time_only
        return {"shape": spec.shape, "mean": spec.mean, "std": spec.std, "width": self.width, "picture": picture}

    def description(self) -> dict[str, Any]:
        return {"kind": "dagan", "input": self.spec.to_json(), "width": self.width}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: Any = None) -> Dagan:
        return cls(InputSpec.from_json(stored["input"]), stored["width"])


def _opened(dagan: ModelLike) -> Dagan:
    opened = dagan if isinstance(dagan, nn.Module) else load(dagan)
    if not isinstance(opened, Dagan):
        raise SparringError("This needs a run of `dagan`.")
    return opened


def classmates(dagan: ModelLike, data: Data, *, seed: int = 0, **options: Any) -> np.ndarray:
    """A generated sample for each window of `data`, as the readers would give it. Another `seed` gives others.

    `options` are the fields of `sparring.options.DeviceOptions`.
    """
    opened, chosen = _opened(dagan), DeviceOptions(**options)
    samples, device = read(data, chosen, opened.spec), choose_device(chosen.device)
    with evaluating(opened, device), seeded(device, abs(seed)), torch.no_grad():
        parts = (samples.batch(slice(start, start + _AT_A_TIME)) for start in range(0, len(samples), _AT_A_TIME))
        return np.concatenate([opened.generator.generate(torch.from_numpy(x).to(device)).cpu() for x in parts])


def add_classmates(model: Model, dagan: ModelLike) -> None:
    """Put a frozen copy of the generator before `model`'s views, so that its run needs the DAGAN's folder no more."""
    opened = _opened(dagan)
    theirs, own = opened.spec, model.spec
    if (theirs.kind, theirs.shape) != (own.kind, own.shape):
        raise SparringError(
            f"The DAGAN makes {theirs.kind} samples of shape {theirs.shape}, but this data is {own.kind} of shape "
            f"{own.shape}. Give both commands the same --size or --window."
        )
    if set(theirs.channels) == set(own.channels) and theirs.channels != own.channels:
        raise SparringError(f"The DAGAN reads the channels in another order: {', '.join(theirs.channels)}.")
    views = [stage("classmates", **opened.arguments()), *model.architecture.views]
    model.architecture = replace(model.architecture, views=views)
    model.views = nn.Sequential(copy.deepcopy(opened.generator), *model.views)
