"""Running a network over a data set, a batch at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from sparring.data import Samples
from sparring.data.cache import scratch_file
from sparring.data.parallel import in_order
from sparring.devices import move
from sparring.progress import progress

_VALUES_IN_A_BATCH = 2**18
_TEXTS_IN_A_BATCH = 64
_MOST_BATCHES_AT_ONCE = 4
_MOST_BYTES_IN_MEMORY = 2**26


@contextmanager
def evaluating(network: nn.Module, device: torch.device) -> Iterator[None]:
    """Lend `network` to `device` in evaluation mode, and hand it back as it was."""
    home = next(network.parameters(), torch.empty(0)).device
    modes = {module: module.training for module in network.modules()}
    try:
        move(network.eval(), device)
        yield
    finally:
        network.to(home)
        for module, training in modes.items():
            module.training = training


def zero_rows(rows: int, width: int) -> np.ndarray:
    """In memory, or in a nameless file if they are many."""
    if 4 * rows * width <= _MOST_BYTES_IN_MEMORY:
        return np.zeros((rows, width), np.float32)
    with scratch_file() as file:
        return np.memmap(file, np.float32, "w+", shape=(rows, width))


def batch_size_for(samples: Samples) -> int:
    if samples.lengths is not None:
        return _TEXTS_IN_A_BATCH
    return int(np.clip(_VALUES_IN_A_BATCH // math.prod(samples.spec.shape), 1, 256))


def on_all_cores[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Small networks use cores better on several batches at once than by sharing out each operation."""
    cores = torch.get_num_threads()
    workers = min(cores, len(jobs) // 2, _MOST_BATCHES_AT_ONCE)
    if workers < 2:
        yield from map(work, jobs)
        return
    try:
        yield from in_order(work, jobs, workers, partial(torch.set_num_threads, cores // workers))
    finally:
        torch.set_num_threads(cores)


def outputs_of(
    function: Callable[[Tensor], Tensor],
    samples: Samples,
    device: torch.device,
    items: np.ndarray | None = None,
    per_window: bool = False,
    thread_safe: bool = False,
    show: Callable[[int, int], None] | None = None,
) -> np.ndarray:
    """One row for each item, or each of the ascending `items`: the mean of `function` over its windows.

    `show` is told the windows done and their total, in place of the usual progress bar.
    """
    windows = samples.window_rows(items)
    _, owners, counts = np.unique(windows if per_window else samples.items[windows], False, True, True)
    if samples.lengths is not None:
        by_length = np.argsort(samples.lengths(windows), kind="stable")
        windows, owners = windows[by_length], owners[by_length]
    size = batch_size_for(samples)
    parts = [slice(start, start + size) for start in range(0, len(windows), size)]

    @torch.no_grad()
    def run(part: slice) -> np.ndarray:
        return function(torch.from_numpy(samples.batch(windows[part])).to(device)).float().cpu().numpy()

    outputs: np.ndarray | None = None
    results = on_all_cores(run, parts) if thread_safe and device.type == "cpu" else map(run, parts)
    with progress("Running the model") as bar:
        for part, values in zip(parts, results, strict=True):
            owner = owners[part]
            if outputs is None:
                outputs = zero_rows(len(counts), values.shape[1])
            if len(counts) == len(windows):
                outputs[owner] = values
            else:
                firsts = np.flatnonzero(np.diff(owner, prepend=-1))
                outputs[owner[firsts]] += np.add.reduceat(values / counts[owner, None], firsts)
            (show or bar)(part.stop, len(windows))
    assert outputs is not None
    return outputs
