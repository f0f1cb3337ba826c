"""What a network costs, in time and in operations."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

_SECONDS, _MOST_CALLS = 0.15, 50


@torch.no_grad()
def seconds_a_call(network: Callable[[Tensor], Tensor], x: Tensor) -> float:
    """The median over as many calls as fit in a moment."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < _SECONDS and len(times) < _MOST_CALLS):
        started = time.perf_counter()
        network(x).cpu()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


class _Counting(TorchDispatchMode):
    """As `FlopCounterMode`, which overlooks a CPU's LSTMs, and takes over a second to import PyTorch's compiler."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        from torch.utils.flop_counter import flop_registry

        with self:
            if (result := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                return result
        result = func(*args, **kwargs or {})
        if formula := flop_registry.get(func.overloadpacket):
            self.total += formula(*args, **kwargs or {}, out_val=result)
        elif func is torch.ops.aten.mkldnn_rnn_layer.default:
            self.total += 2 * args[0][..., 0].numel() * (args[1].numel() + args[2].numel())
        return result


def operations(network: nn.Module, example: Tensor) -> float:
    """Floating-point operations for one sample."""
    with torch.no_grad(), _Counting() as counter:
        network(example)
    return max(counter.total / len(example), 1)
