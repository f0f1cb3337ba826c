"""Running a network over a data set, a batch at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from sparring.data import Samples
from sparring.data.cache import scratch_file
from sparring.progress import progress

_VALUES_IN_A_BATCH = 2**18
_TEXTS_IN_A_BATCH = 64
_MOST_BYTES_IN_MEMORY = 2**26


@contextmanager
def evaluating(network: nn.Module, device: torch.device) -> Iterator[None]:
    """Lend `network` to `device` in evaluation mode, and hand it back as it was."""
    home = next(network.parameters(), torch.empty(0)).device
    modes = {module: module.training for module in network.modules()}
    try:
        network.to(device).eval()
        yield
    finally:
        network.to(home)
        for module, training in modes.items():
            module.training = training


def _zeros(rows: int, width: int) -> np.ndarray:
    if 4 * rows * width <= _MOST_BYTES_IN_MEMORY:
        return np.zeros((rows, width), np.float32)
    with scratch_file() as file:
        return np.memmap(file, np.float32, "w+", shape=(rows, width))


@torch.no_grad()
def outputs_of(
    function: Callable[[Tensor], Tensor],
    samples: Samples,
    device: torch.device,
    items: np.ndarray | None = None,
    per_window: bool = False,
) -> np.ndarray:
    """One row for each item, or each of the ascending `items`: the mean of `function` over its windows."""
    windows = np.arange(len(samples)) if items is None else np.flatnonzero(np.isin(samples.items, items))
    _, owners, counts = np.unique(windows if per_window else samples.items[windows], False, True, True)
    size = int(np.clip(_VALUES_IN_A_BATCH // math.prod(samples.spec.shape), 1, 256))
    if samples.lengths is not None:
        by_length = np.argsort(samples.lengths[windows], kind="stable")
        windows, owners, size = windows[by_length], owners[by_length], _TEXTS_IN_A_BATCH
    outputs: np.ndarray | None = None
    with progress("Embedding") as show:
        for start in range(0, len(windows), size):
            owner = owners[start : start + size]
            x = torch.from_numpy(samples.batch(windows[start : start + size]))
            values = function(x.to(device)).float().cpu()
            if outputs is None:
                outputs = _zeros(len(counts), values.shape[1])
            shares = values / torch.from_numpy(counts[owner, None])
            torch.from_numpy(outputs).index_add_(0, torch.from_numpy(owner), shares)
            show(start + size, len(windows))
    assert outputs is not None
    return outputs
