"""What a network costs, in time and in operations."""

import math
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


def _multiply_adds(name: str, inputs: Any, result: Any) -> int:
    if name in ("mm", "bmm", "addmm", "baddbmm"):
        left = inputs[1] if "add" in name else inputs[0]
        return result.numel() * left.shape[-1]
    if name == "convolution":
        x, weight, *_, transposed, _, _ = inputs
        return (x if transposed else result).numel() * math.prod(weight.shape[1:])
    if name.startswith("_scaled_dot_product"):
        query, key, value = (each.shape for each in inputs[:3])
        return math.prod(query[:-1]) * key[-2] * (key[-1] + value[-1])
    if name == "mkldnn_rnn_layer":
        return math.prod(inputs[0].shape[:-1]) * (inputs[1].numel() + inputs[2].numel())
    return 0


class _Counting(TorchDispatchMode):
    """As `FlopCounterMode`, which overlooks a CPU's LSTMs, and takes over a second to import PyTorch's compilers."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self:
            if (result := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                return result
        result = func(*args, **kwargs or {})
        self.total += 2 * _multiply_adds(func.overloadpacket.__name__, args, result)
        return result


def operations(network: nn.Module, example: Tensor) -> float:
    """Floating-point operations for one sample."""
    with torch.no_grad(), _Counting() as counter:
        network(example)
    return max(counter.total / len(example), 1)
