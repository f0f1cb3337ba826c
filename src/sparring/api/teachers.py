"""Opening what `distill` is given as TEACHER."""

import os
import re
import sys
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import nn

from sparring.api.models import open_model
from sparring.api.reading import as_path
from sparring.data import InputSpec
from sparring.errors import SparringError
from sparring.model import Model
from sparring.networks.hub import HubImages, hugging_face, timm_images
from sparring.networks.teacher import Teacher, own_copy


@dataclass(frozen=True)
class Opened:
    """A teacher's own copy of its network, and what is known of it."""

    network: nn.Module
    reference: str | None
    """How to open it again."""
    spec: InputSpec | None = None
    side: int | None = None
    """Of the images that it was trained on."""
    classes: list[Any] = field(default_factory=list)
    is_encoder: bool = False


def open_teacher(teacher: Any) -> Opened:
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


def open_again(stored: dict[str, Any], given: Any) -> Opened:
    if given is None and stored["reference"] is None:
        raise SparringError("This run's teacher was in memory. In Python, pass it again as teacher=.")
    return open_teacher(stored["reference"] if given is None else given)


def check_unchanged(teacher: Teacher, stored: dict[str, Any]) -> Teacher:
    if teacher.fingerprint != stored["fingerprint"]:
        raise SparringError("The teacher has changed since this run began. Restore it, or start a new run.")
    return teacher


def _described(network: nn.Module, reference: str | None) -> Opened:
    if isinstance(network, Model):
        if network.spec.kind == "text":
            raise SparringError("A teacher of text is hf:NAME. This model is small already.")
        network.head, network.views = nn.Sequential(), nn.Sequential()  # only its own training ran them
        return Opened(network, reference, network.spec, classes=network.classes, is_encoder=not network.classes)
    if isinstance(network, HubImages):
        return Opened(network, reference, None, network.size[0], network.classes, not network.classes)
    return Opened(network, reference)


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
