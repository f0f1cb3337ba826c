"""Which new encoder a name or a module stands for."""

import re
from typing import Any

from torch import nn

from sparring.backbones.catalogue import build_encoder
from sparring.backbones.encoder import Encoder
from sparring.data import InputSpec
from sparring.errors import SparringError
from sparring.modalities import modality_of

_LARGEST_SIDE_FOR_SMALL_STEM = 64
_LENET_FILTERS = {"lenet5": [6, 16], "lenet5-half": [3, 8]}


def describe_encoder(name: str, spec: InputSpec, mirrored: bool = False) -> dict[str, Any]:
    if name == "small":
        return {"family": "small", **modality_of(spec).small_encoder(mirrored)}
    if resnet := re.fullmatch(r"resnet(18|50)(?:-(small|large))?(?:-w([1-9][0-9]{0,2}))?", name):
        large = resnet[2] == "large" if resnet[2] else max(spec.shape[1:]) > _LARGEST_SIDE_FOR_SMALL_STEM
        return {"family": "resnet", "depth": int(resnet[1]), "large_stem": large, "width": int(resnet[3] or 64)}
    if name in _LENET_FILTERS:
        return {"family": "lenet", "filters": _LENET_FILTERS[name]}
    if wide := re.fullmatch(r"wrn-([0-9]{1,3})-([1-9][0-9]?)", name):
        if int(wide[1]) % 6 != 4 or int(wide[1]) < 10:
            raise SparringError(f"A wide ResNet's depth is 10, 16, 22, 28 and so on, not {wide[1]}.")
        return {"family": "wide_resnet", "depth": int(wide[1]), "width": int(wide[2])}
    if name.startswith("timm:"):
        return {"family": "timm", "name": name.removeprefix("timm:")}
    if name.startswith("hf:"):
        raise SparringError(f"A Hugging Face network comes with its weights: use --init {name}.")
    raise SparringError(
        f"Unknown encoder '{name}'. "
        "Choose small, resnet18, resnet50, lenet5, lenet5-half, wrn-DEPTH-WIDTH or timm:NAME."
    )


def new_encoder(
    source: str | nn.Module, spec: InputSpec, mirrored: bool = False, pretrained: bool = False
) -> tuple[dict[str, Any], Encoder]:
    """The description that a model file holds, and the network."""
    description = describe_encoder(source, spec, mirrored) if isinstance(source, str) else {"family": "custom"}
    return description, build_encoder(description, spec.shape, None if isinstance(source, str) else source, pretrained)
