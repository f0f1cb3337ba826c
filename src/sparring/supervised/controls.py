"""What a model has to beat: what it started from, and no encoder at all."""

import copy
import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.catalogue import build_encoder
from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes
from sparring.data import Samples
from sparring.devices import CPU, seeded
from sparring.model import Architecture, Model
from sparring.resolver import initialise, is_public, start_of

_MOST_RAW_VALUES = 4096


class _RawInput(Encoder):
    """The input itself, averaged down where it is too large for a quick probe."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        shrink = max(math.prod(shape) / _MOST_RAW_VALUES, 1) ** (1 / (len(shape) - 1))
        self.sides = sides = (1, *shape[1:])[-2:]
        self.cell = [min(math.ceil(shrink), side) for side in sides]
        cells = math.prod(math.ceil(side / cell) for side, cell in zip(sides, self.cell, strict=True))
        self.width = self.embedding_width = shape[0] * cells

    def feature_map(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(F.interpolate(as_planes(x), self.sides, mode="bilinear"), self.cell, ceil_mode=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.feature_map(x).flatten(1)


class _BagOfTokens(Encoder):
    """Which tokens a text has, folded into a few thousand places."""

    def __init__(self, pad: int) -> None:
        super().__init__()
        self.pad, self.width, self.embedding_width = pad, _MOST_RAW_VALUES, _MOST_RAW_VALUES

    def forward(self, x: Tensor) -> Tensor:
        counts = torch.zeros(len(x), self.width, device=x.device)
        return counts.scatter_add(1, x % self.width, (x != self.pad).float()).clamp(max=1)


def controls_of(model: Model, samples: Samples, seed: int) -> Iterator[tuple[str, Model]]:
    """Random weights are a control only for a model that began from them."""
    if (start := start_of(model)) is not None:
        yield "start", _with_encoder(model, start.encoder)
    elif "start" not in model.info and not is_public(model):
        yield "untrained", untrained(model, samples, seed)
    yield "raw_input", raw_input(model)


def raw_input(model: Model) -> Model:
    spec = model.spec
    return _with_encoder(model, _BagOfTokens(spec.pad) if spec.kind == "text" else _RawInput(spec.shape))


def untrained(model: Model, samples: Samples, seed: int) -> Model:
    """The same network as `pretrain --steps 0` would start it on `samples`."""
    with seeded(CPU, seed):
        if model.architecture.encoder["family"] == "custom":
            encoder = copy.deepcopy(model.encoder).cpu()
            for layer in encoder.modules():
                getattr(layer, "reset_parameters", lambda: None)()
        else:
            encoder = build_encoder(model.architecture.encoder, model.spec.shape)
    control = _with_encoder(model, encoder)
    initialise(control, samples, seed)
    return control


def _with_encoder(model: Model, encoder: Encoder) -> Model:
    control = Model(model.spec, Architecture(model.architecture.encoder), encoder)
    control.views = copy.deepcopy(model.views).cpu()
    return control
