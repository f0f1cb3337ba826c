"""Builds networks from the descriptions that model files hold."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn

from sparring.backbones.adapted import Adapted
from sparring.backbones.bilstm import BiLSTM, SentenceCode
from sparring.backbones.encoder import Encoder, ModuleEncoder, Projected
from sparring.backbones.joined import JoinedEncoder
from sparring.backbones.lenet import LeNet
from sparring.backbones.public.catalogue import public_encoder
from sparring.backbones.resnet import ResNet
from sparring.backbones.small import SmallEncoder
from sparring.backbones.wide_resnet import WideResNet
from sparring.errors import SparringError


def build_encoder(
    description: dict[str, Any],
    shape: tuple[int, ...],
    module: nn.Module | None = None,
    pretrained: bool = False,
) -> Encoder:
    """`shape` is one sample's. `module` is the user's own network, for the family `custom`."""
    arguments = dict(description)
    encoder: Encoder
    match arguments.pop("family"):
        case "small":
            encoder = (JoinedEncoder if "pooled" in arguments else SmallEncoder)(**arguments)
        case "resnet":
            encoder = ResNet(shape[0], dims=len(shape) - 1, **arguments)
        case "lenet":
            encoder = LeNet(shape, **arguments)
        case "wide_resnet":
            encoder = WideResNet(shape[0], dims=len(shape) - 1, **arguments)
        case "bilstm":
            encoder = BiLSTM(**arguments)
        case "sentence_code":
            encoder = SentenceCode(**arguments)
        case "projected":
            return Projected(build_encoder(arguments.pop("inner"), shape), **arguments)
        case "timm":
            encoder = public_encoder(description, shape, pretrained=pretrained)
        case "hf":
            return public_encoder(description, shape)
        case "adapted":
            public, own, settings = (arguments[name] for name in ("public", "own", "settings"))
            own = own and build_encoder(own, (shape[0], *settings["beside"]["size"]))
            return Adapted(build_encoder(public, shape), own, **settings)
        case "custom" if module is not None:
            return ModuleEncoder(module, shape)
        case "custom":
            raise SparringError(
                "This model's encoder is your own module, which its files cannot rebuild. "
                "In Python, pass one like it as encoder= to sparring.load or sparring.resume."
            )
        case family:
            raise SparringError(f"Unknown kind of encoder '{family}'.")
    return encoder.to(memory_format=torch.channels_last)


def build_head(inputs: int, widths: list[int]) -> nn.Sequential:
    """A projection head: linear for one width, an MLP for more, and nothing for none."""
    head = nn.Sequential()
    for before, after in pairwise([inputs, *widths]):
        if head:
            head.extend(nn.Sequential(nn.BatchNorm1d(before), nn.ReLU()))
        head.append(nn.Linear(before, after))
    return head
