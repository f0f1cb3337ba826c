"""Opening a trained network, wherever it comes from."""

import copy
import os
import re
import sys
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sparring.backbones.hub import HubImages, hugging_face, timm_images
from sparring.data import InputSpec
from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import as_path
from sparring.resolver.models import open_model


@dataclass(frozen=True)
class Backbone:
    """A teacher's own copy of its network, and what is known of it."""

    network: nn.Module
    reference: str | None
    """How to open it again."""
    spec: InputSpec | None = None
    side: int | None = None
    """Of the images that it was trained on."""
    classes: list[Any] = field(default_factory=list)
    is_encoder: bool = False


def resolve(teacher: Any) -> Backbone:
    if isinstance(teacher, nn.Module):
        return _described(own_copy(teacher), None)
    name = os.fspath(teacher)
    if as_path(name).exists():
        return _described(open_model(name), str(as_path(name).absolute()))
    if name.startswith("timm:"):
        return _described(timm_images(name.removeprefix("timm:")), name)
    if name.startswith("hf:"):
        place = name.removeprefix("hf:")
        place = str(as_path(place).absolute()) if as_path(place).is_dir() else place
        return _described(hugging_face(place), f"hf:{place}")
    if re.fullmatch(r"[\w.]{2,}:\w+", name):
        return _described(_called(*name.split(":")), name)
    raise SparringError(f"The teacher {name} is not a model folder, timm:NAME, hf:NAME or module:function.")


def _described(network: nn.Module, reference: str | None) -> Backbone:
    if isinstance(network, Model):
        if network.spec.kind == "text":
            raise SparringError("A teacher of text is hf:NAME. This model is small already.")
        network.head, network.views = nn.Sequential(), nn.Sequential()  # only its own training ran them
        return Backbone(network, reference, network.spec, classes=network.classes, is_encoder=not network.task.predicts)
    if isinstance(network, HubImages):
        return Backbone(network, reference, None, network.size[0], network.classes, not network.classes)
    return Backbone(network, reference)


def _called(module: str, function: str) -> nn.Module:
    # As `python -m` would, so that a file beside the user is found.
    sys.path.append(str(Path.cwd()))
    try:
        network = getattr(import_module(module.removesuffix(".py")), function)()
    except Exception as error:
        raise SparringError(f"The teacher {module}:{function} did not load: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(Path.cwd()))
    if not isinstance(network, nn.Module):
        raise SparringError(f"{module}:{function} returned a {type(network).__name__}, not a torch module.")
    return own_copy(network)


def own_copy(network: nn.Module) -> nn.Module:
    # Weight normalisation keeps computed tensors as attributes, which `deepcopy` refuses.
    attributes = (value for module in network.modules() for value in vars(module).values())
    computed = {
        id(value): value.detach().clone() for value in attributes if isinstance(value, Tensor) and value.grad_fn
    }
    with torch.no_grad():
        return copy.deepcopy(network, computed)
