"""Making a `Model` of a public network, with its own classifier if it has one."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sparring.backbones.public.catalogue import public_encoder
from sparring.backbones.public.encoder import take_out
from sparring.data import InputSpec
from sparring.model import Architecture, Model
from sparring.tasks.kinds import TASKS


def distinct_names(names: Sequence[str]) -> list[Any]:
    """Class names, numbered where one occurs twice. Placeholders such as LABEL_0 become plain indices."""
    if list(names) == [f"LABEL_{index}" for index in range(len(names))]:
        return list(range(len(names)))
    return [name if names.count(name) == 1 else f"{name} ({index})" for index, name in enumerate(names)]


@torch.no_grad()
def split_off_classifier(network: nn.Module, outputs: Callable[[], Tensor]) -> tuple[str | None, nn.Linear]:
    """Take the last layer out of `network`, which `outputs` runs, and return its name and itself.

    Where no one layer gives the logits, the network stays whole, and the layer that is returned changes nothing.
    """
    logits = outputs()
    width = logits.shape[1]
    for name, layer in reversed(list(network.named_modules())):
        if isinstance(layer, nn.Linear) and layer.out_features == width:
            take_out(network, name)
            try:
                if torch.allclose(layer(outputs()), logits, atol=1e-4):
                    return name, layer
            except RuntimeError:
                pass
            network.set_submodule(name, layer)
            break
    unchanged = nn.Linear(width, width, bias=False)
    nn.init.eye_(unchanged.weight)
    return None, unchanged


def public_model(
    spec: InputSpec,
    description: dict[str, Any],
    network: nn.Module,
    classes: list[Any],
    last: nn.Linear | None,
    task: str = "classes",
) -> Model:
    model = Model(spec, Architecture(description), public_encoder(description, spec.shape, network))
    if last is not None:
        model = model.with_task(TASKS[task](classes), last.in_features, readout="output")
        assert model.classifier is not None
        bias = torch.zeros(len(classes)) if last.bias is None else last.bias
        model.classifier.load_state_dict({"weight": last.weight, "bias": bias}, strict=False)
    return model.eval()
