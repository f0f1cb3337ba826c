"""Public image networks."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import use_fast_convolutions
from sparring.backbones.layout import as_planes
from sparring.backbones.public.encoder import PublicEncoder, loading, take_out
from sparring.errors import SparringError
from sparring.extras import need


def resized(x: Tensor, size: Sequence[int] | None) -> Tensor:
    if size is None or tuple(x.shape[2:]) == tuple(size):
        return x
    return F.interpolate(x, tuple(size), mode="bilinear", antialias=x.shape[2] > size[0])


def _mean_over_positions(layer: Tensor) -> Tensor:
    """Of a map (n, channels, rows, columns), or of tokens (n, positions, channels)."""
    return layer.mean((2, 3) if layer.ndim == 4 else 1)


def timm_network(name: str, **arguments: Any) -> Any:
    with loading(f"timm:{name}"):
        return need("timm", "timm").create_model(name, **arguments)


def build_timm(
    name: str,
    shape: tuple[int, ...],
    pretrained: bool = False,
    arguments: dict[str, Any] | None = None,
    classifier: str | None = None,
) -> Any:
    """Without `arguments` it has no classifier, and takes the channels of `shape`."""
    if len(shape) != 3:
        raise SparringError("timm encoders take images and audio, not series.")
    # Neither the name nor the arguments of a model file may point to a hub repository or a local file.
    if not need("timm", "timm").is_model(name):
        raise SparringError(f"timm has no network called '{name}'.")
    arguments = {"in_chans": shape[0], "num_classes": 0} if arguments is None else arguments
    safe = {key: value for key, value in arguments.items() if not key.startswith(("pretrained", "checkpoint"))}
    network = timm_network(name, pretrained=pretrained, **safe)
    take_out(network, classifier)
    return network


class TimmImages(PublicEncoder):
    """Input is resized to `size`, or else only where the network has one fixed size.

    `layers` are the indices of the stages whose means join the embedding.
    """

    network: Any

    def __init__(
        self, network: Any, shape: tuple[int, ...], size: Sequence[int] | None = None, layers: Sequence[int] = ()
    ) -> None:
        super().__init__(network)
        self.size, self.layers = size, list(layers)
        use_fast_convolutions(network.to(memory_format=torch.channels_last))
        self.measure(torch.zeros(1, *shape))

    def _planes(self, x: Tensor) -> Tensor:
        config = self.network.pretrained_cfg
        if self.size is None and config.get("fixed_input_size"):
            x = F.interpolate(x, tuple(config["input_size"][1:]), mode="bilinear")
        return as_planes(resized(x, self.size))

    def feature_map(self, x: Tensor) -> Tensor:
        return self.network.forward_features(self._planes(x))

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        if not (layers and self.layers):
            return [self.network(self._planes(x)).flatten(1)]
        last, stages = self.network.forward_intermediates(self._planes(x), indices=self.layers)
        return [self.network.forward_head(last).flatten(1), *map(_mean_over_positions, stages)]


class HubImages(PublicEncoder):
    """`order` lists the input's channels as the network wants them. `layers` are indices of its hidden states."""

    def __init__(
        self,
        network: nn.Module,
        shape: tuple[int, ...],
        size: Sequence[int],
        order: Sequence[int] | None = None,
        layers: Sequence[int] = (),
        any_size: bool = False,
    ) -> None:
        super().__init__(network)
        self.size, self.order, self.layers = size, order and list(order), list(layers)
        asks = any_size and "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
        self._arguments = {"interpolate_pos_encoding": True} if asks else {}
        self.measure(torch.zeros(1, *shape))

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        x, wanted = resized(x[:, self.order] if self.order else x, self.size), self.layers if layers else []
        output = self.network(x, output_hidden_states=bool(wanted), **self._arguments)
        own = output.get("logits", output.get("pooler_output"))
        if own is None:
            last = output.last_hidden_state
            own = last[:, 0] if last.ndim == 3 else _mean_over_positions(last)
        return [own.flatten(1), *(_mean_over_positions(output.hidden_states[index]) for index in wanted)]
