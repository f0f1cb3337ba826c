"""How long a network takes."""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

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
