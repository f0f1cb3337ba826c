"""What a network costs, in time and in operations."""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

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


def operations(network: nn.Module, example: Tensor) -> float:
    """Floating-point operations for one sample."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(example)
    return max(counter.get_total_flops() / len(example), 1)
