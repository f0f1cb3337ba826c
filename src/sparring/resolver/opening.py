"""Opening a trained network, wherever it comes from."""

import copy
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from sparring.errors import SparringError
from sparring.model import Model
from sparring.reading import Location, as_path
from sparring.resolver.hub_models import open_hub
from sparring.resolver.timm_models import open_timm
from sparring.storage.files import read_json
from sparring.storage.guards import CONFIG, DESCRIPTION
from sparring.storage.migrations import FORMAT
from sparring.storage.saved import Saved, open_saved

FOLDERS: WeakKeyDictionary[nn.Module, Path] = WeakKeyDictionary()
"""Where each model that is in use was loaded from."""

_FUNCTION = r"[\w.]{2,}:\w+"
_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin")
_CLASSES = {
    "encoder": "model:Model",
    "autoencoder": "text.models:Autoencoder",
    "text gan": "text.models:TextGan",
    "lewis agents": "text.games.lewis:LewisAgents",
    "translators": "text.games.translation:Translators",
    "own agents": "text.games.own:OwnAgents",
    "dagan": "augmenting.model:Dagan",
}


def names_public(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).startswith(("hf:", "timm:"))


def is_public(model: Model) -> bool:
    """Whether its encoder began as published weights."""
    return "settings" in model.architecture.encoder


def resizes_pictures(model: Model) -> bool:
    """A public image model takes pictures of any size."""
    return is_public(model) and model.spec.side is not None


def holds_public(source: Any) -> bool:
    """Like `is_public`, for whatever `resolve` takes, without opening it."""
    if isinstance(source, Model):
        return is_public(source)
    if not isinstance(source, str | os.PathLike) or not (stored := as_path(source) / DESCRIPTION).is_file():
        return names_public(source)
    return "settings" in read_json(stored, FORMAT).get("architecture", {}).get("encoder", {})


def resolve(source: Any, side: int | None = None) -> nn.Module:
    """A `Saved` model for a folder, `hf:NAME` or `timm:NAME`, and the user's own for a module or `module:function`.

    A public image model reads pictures at `side`, if it is given.
    """
    if isinstance(source, nn.Module):
        return source
    name = os.fspath(source)
    if names_public(name):
        library, _, place = str(reference_of(source)).partition(":")
        return open_hub(place, side) if library == "hf" else open_timm(place, side)
    if as_path(name).suffix.lower() in _CHECKPOINTS and not as_path(name).is_dir():
        raise SparringError(
            f"{name} holds weights, but not the code of their network. Write a function that builds the network and "
            "loads them, and name it as module:function. 'Your own checkpoint' in docs/distillation.md shows how."
        )
    if re.fullmatch(_FUNCTION, name) and not as_path(name).exists():
        return _called(*name.split(":"))
    if not as_path(name).exists():
        raise SparringError(f"{name} is not a model or run folder: it does not exist. {_hint(name)}".strip())
    if (as_path(name) / CONFIG).is_file() and not (as_path(name) / DESCRIPTION).exists():
        raise SparringError(f"{name} has no model.json. If it holds a Hugging Face model, name it as hf:{name}.")
    return load(name)


def _hint(name: str) -> str:
    return "A public model is named as hf:NAME or timm:NAME." if not Path(name).is_absolute() else ""


def reference_of(source: Any) -> str | None:
    """The name by which `resolve` finds it again, from any working folder."""
    if isinstance(source, nn.Module):
        return None
    name = source.as_posix() if isinstance(source, Path) else os.fspath(source)  # a hub's names have forward slashes
    prefix = next((each for each in ("hf:", "timm:local-dir:") if name.startswith(each)), "")
    place = name.removeprefix(prefix)
    return prefix + str(as_path(place).absolute()) if place and as_path(place).exists() else name


def load(folder: Location, encoder: nn.Module | None = None) -> Any:
    """Open a model or run folder, `hf:NAME` or `timm:NAME`.

    A model trained on your own `encoder` needs one like it to fill.
    """
    if names_public(folder):
        return resolve(folder)

    def build(stored: dict[str, Any]) -> Saved:
        return resolve_name(f"sparring.{_CLASSES[stored['kind']]}").described(stored, encoder)

    model = open_saved(as_path(folder), build)
    FOLDERS[model] = as_path(folder).absolute()
    return model


def _called(module: str, function: str) -> nn.Module:
    # As `python -m` would, so that a file beside the user is found.
    sys.path.append(str(Path.cwd()))
    try:
        network = getattr(import_module(module.removesuffix(".py")), function)()
    except Exception as error:
        raise SparringError(f"{module}:{function} did not load: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(Path.cwd()))
    if not isinstance(network, nn.Module):
        raise SparringError(f"{module}:{function} returned a {type(network).__name__}, not a torch module.")
    return network


def own_copy(network: nn.Module) -> Any:
    # Weight normalisation keeps computed tensors as attributes, which `deepcopy` refuses.
    attributes = (value for module in network.modules() for value in vars(module).values())
    computed = {
        id(value): value.detach().clone() for value in attributes if isinstance(value, Tensor) and value.grad_fn
    }
    with torch.no_grad():
        return copy.deepcopy(network, computed)
