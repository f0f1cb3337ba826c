"""Looking inside any network: its feature maps, its last features and its weighted layers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

Size = tuple[int, ...]
_WEIGHTED = (nn.Conv1d, nn.Conv2d, nn.Linear)


class Answer(NamedTuple):
    output: Tensor
    features: Tensor | None
    """What the last linear layer reads."""
    maps: dict[Size, Tensor]
    """For each resolution, the last map at it, as (n, positions, channels)."""


class Layer(NamedTuple):
    module: nn.Conv1d | nn.Conv2d | nn.Linear
    weight: Tensor
    """A view of the module's as (outputs, input channels, *taps), whatever order it reads them in."""
    size: Size
    """Of its output map."""


@contextmanager
def hooked(modules: Mapping[Any, nn.Module], hook: Callable[[Any, tuple[Any, ...], Any], object]) -> Iterator[None]:
    """Within it, `hook(key, inputs, output)` follows each call of these modules."""

    def call(key: Any, inputs: tuple[Any, ...], output: Any) -> None:
        hook(key, inputs, output)

    with ExitStack() as stack:
        for key, module in modules.items():
            stack.enter_context(module.register_forward_hook(lambda _, i, o, key=key: call(key, i, o)))
        yield


def _size(feature_map: Tensor) -> Size:
    return tuple(side for side in feature_map.shape[2:] if side > 1)


class Taps:
    """Finds its way through `network` by running it on `example`, which must change nothing in it."""

    def __init__(self, network: nn.Module, example: Tensor) -> None:
        self.network = network
        self.layers: list[Layer] = []
        self.last_linear: nn.Linear | None = None
        self._maps: dict[Size, nn.Module] = {}
        calls: list[tuple[nn.Module, Any, Any]] = []
        modules = {m: m for m in network.modules()}
        with torch.no_grad(), hooked(modules, lambda *call: calls.append(call)):
            output = network(example)
        latest = None
        for module, inputs, result in calls:
            if not isinstance(result, Tensor) or result.ndim < 2 or len(result) != len(example):
                continue
            if isinstance(module, _WEIGHTED) and all(layer.module is not module for layer in self.layers):
                self.layers.append(Layer(module, _by_channel(module, inputs[0], latest), _size(result)))
            if isinstance(module, nn.Linear) and result.shape == output.shape:
                self.last_linear = module
            # A transformer's tokens have three axes too, but linear layers make them.
            convolved = self.layers and not isinstance(self.layers[-1].module, nn.Linear)
            if convolved and result.ndim >= example.ndim:
                latest = result
                if _size(result):
                    self._maps[_size(result)] = module

    @property
    def sizes(self) -> list[Size]:
        return list(self._maps)

    def __call__(self, x: Tensor, sizes: list[Size]) -> Answer:
        """Run the network, and keep its maps of these `sizes`."""
        found: dict[Size, Tensor] = {}

        def keep(size: Size, inputs: tuple[Any, ...], output: Tensor) -> None:
            if not size:
                found[size] = inputs[0]
            elif _size(output) == size:
                found[size] = output.movedim(1, -1).flatten(1, -2)

        last: dict[Size, nn.Module] = {(): self.last_linear} if self.last_linear else {}
        with hooked({size: self._maps[size] for size in sizes} | last, keep):
            output = self.network(x)
        return Answer(output, found.pop((), None), found)


def _by_channel(module: nn.Conv1d | nn.Conv2d | nn.Linear, read: Tensor, latest_map: Tensor | None) -> Tensor:
    weight = module.weight.data
    if not isinstance(module, nn.Linear):
        return weight.squeeze(2) if weight.ndim == 4 and weight.shape[2] == 1 else weight
    if latest_map is not None and _size(latest_map) and latest_map.numel() == read.numel():
        channels = latest_map.shape[1]
        if torch.equal(latest_map.movedim(1, -1).flatten(), read.flatten()):
            return weight.unflatten(1, (-1, channels)).mT
        return weight.unflatten(1, (channels, -1))
    return weight
