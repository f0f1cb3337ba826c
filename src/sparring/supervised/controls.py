"""What a model has to beat: what it started from, and no encoder at all."""

import copy
from collections.abc import Iterator

from sparring.backbones.catalogue import build_encoder
from sparring.backbones.encoder import Encoder
from sparring.data import Samples
from sparring.devices import CPU, seeded
from sparring.model import Architecture, Model
from sparring.resolver import initialise, is_public, start_of


def controls_of(model: Model, samples: Samples, seed: int) -> Iterator[tuple[str, Model]]:
    """Random weights are a control only for a model that began from them."""
    if (start := start_of(model)) is not None:
        yield "start", _with_encoder(model, start.encoder)
    elif "start" not in model.info and not is_public(model):
        yield "untrained", untrained(model, samples, seed)
    yield "raw_input", _with_encoder(model, model.modality.raw_encoder())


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
