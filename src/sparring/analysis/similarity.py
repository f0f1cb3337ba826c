"""`cka`: how alike two arrays, or the layers of two modules, are."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.analysis.cka import FEWEST_SAMPLES, Alignment, Estimator, Kernel, Similarity
from sparring.analysis.layers import named_layers, spread_layers
from sparring.backbones.taps import hooked
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.model import Model
from sparring.progress import progress

_USUAL_BATCH, _SMALLEST_BATCH = 256, 32
_MOST_INPUT_VALUES = 2**21
_MOST_EXACT_ROWS = 2048

Pair = tuple[Tensor, Tensor]


def cka(
    first: Any,
    second: Any,
    data: Any = None,
    *,
    layers: Sequence[str] | None = None,
    second_layers: Sequence[str] | None = None,
    kernel: Kernel = "linear",
    estimator: Estimator = "unbiased",
    batch_size: int | None = None,
    device: str = "auto",
) -> Similarity:
    """CKA between two arrays with a row for each sample, or between the layers of two modules on `data`.

    `data` is an array, or an iterable of batches such as a `DataLoader`, which is read once. `layers` are
    names from `named_modules()`, for both modules unless `second_layers` is given; by default six are chosen.
    Small inputs get the exact form, and larger ones, or any with `batch_size`, the mean over minibatches.
    """
    if batch_size is not None and batch_size < FEWEST_SAMPLES:
        raise SparringError(f"batch_size must be at least {FEWEST_SAMPLES}.")
    if isinstance(first, nn.Module) != isinstance(second, nn.Module) or isinstance(first, nn.Module) == (data is None):
        raise SparringError("Give two arrays, or two modules and the data to run them on.")
    if data is None:
        return _of_arrays(_tensor(first), _tensor(second), Alignment((["x"], ["y"]), kernel, estimator), batch_size)
    if isinstance(data, np.ndarray | Tensor):
        everything = _tensor(data)
        parts = shuffled_parts(len(everything), math.prod(everything.shape[1:]), batch_size)
        batches: Iterable[Tensor] = (everything[rows] for rows in parts)
    else:
        batches = _regrouped(data, batch_size)
    names = layers, second_layers or layers
    return of_modules((first, second), ((x, x) for x in batches), names, kernel, estimator, choose_device(device))


def _tensor(values: Any) -> Tensor:
    return values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values, copy=None, order="C"))


def _sizes(values_in_a_sample: int, batch_size: int | None) -> tuple[int, int]:
    """The size of a minibatch, and the most samples that are taken as one."""
    if batch_size:
        return batch_size, batch_size + FEWEST_SAMPLES - 1
    fitting = max(_MOST_INPUT_VALUES // values_in_a_sample, _SMALLEST_BATCH)
    return min(fitting, _USUAL_BATCH), min(fitting + FEWEST_SAMPLES - 1, _MOST_EXACT_ROWS)


def shuffled_parts(count: int, values_in_a_sample: int, batch_size: int | None) -> list[np.ndarray]:
    """Rows for each minibatch. Shuffled, since batches of one class would hide what separates classes."""
    size, most = _sizes(values_in_a_sample, batch_size)
    if count <= most:
        return [np.arange(count)]
    rows = np.random.default_rng(0).permutation(count)
    return np.split(rows, range(size, count - FEWEST_SAMPLES + 1, size))


def _regrouped(loader: Iterable[Any], batch_size: int | None) -> Iterator[Tensor]:
    """A loader's inputs in minibatches, with a last few joined to the batch before."""
    waiting: list[Tensor] = []
    count, started = 0, False
    for batch in loader:
        if isinstance(batch, Mapping):
            raise SparringError("A batch is a tensor, or a tuple that starts with one; not a mapping.")
        waiting.append(_tensor(batch[0] if isinstance(batch, tuple | list) else batch))
        count += len(waiting[-1])
        size, most = _sizes(math.prod(waiting[-1].shape[1:]), batch_size)
        while count > (size + FEWEST_SAMPLES - 1 if started else most):
            held = torch.cat(waiting) if len(waiting) > 1 else waiting[0]
            yield held[:size]
            waiting, count, started = [held[size:]], count - size, True
    if waiting:
        yield torch.cat(waiting)


def _of_arrays(x: Tensor, y: Tensor, alignment: Alignment, batch_size: int | None) -> Similarity:
    if len(x) != len(y):
        raise SparringError(f"The arrays need a row for each of the same samples, but have {len(x)} and {len(y)}.")
    for rows in shuffled_parts(len(x), 1, batch_size):
        alignment.take(0, "x", x[rows])
        alignment.take(1, "y", y[rows])
        alignment.end_batch(len(rows))
    return alignment.result()


def _call(network: nn.Module) -> Callable[[Tensor], object]:
    call = network.project if isinstance(network, Model) and not network.task.predicts else network
    like = next((p for p in network.parameters() if p.is_floating_point()), torch.empty(0))
    return lambda x: call(x.to(like.dtype) if x.is_floating_point() else x)


@torch.no_grad()
def of_modules(
    networks: tuple[nn.Module, nn.Module],
    batches: Iterable[Pair],
    layers: tuple[Sequence[str] | None, Sequence[str] | None],
    kernel: Kernel,
    estimator: Estimator,
    device: torch.device,
    total: int = 0,
) -> Similarity:
    """Each pair of `batches` holds the same samples, as each network takes them."""
    alignment, calls = None, list(map(_call, networks))

    def take(key: tuple[int, str], _: Any, output: Any) -> None:
        assert alignment is not None
        alignment.take(*key, output[0] if isinstance(output, tuple | list) else output)

    with ExitStack() as stack:
        show = stack.enter_context(progress("Comparing", total > 0))
        for network in networks:
            stack.enter_context(evaluating(network, device))
        for done, pair in enumerate(batches, 1):
            inputs = [x.to(device) for x in pair]
            if alignment is None:
                first, second = (
                    named_layers(network, names or spread_layers(network, call, x[:2]))
                    for network, names, call, x in zip(networks, layers, calls, inputs, strict=True)
                )
                alignment = Alignment((list(first), list(second)), kernel, estimator)
            for side, found in enumerate((first, second)):
                with hooked({(side, name): layer for name, layer in found.items()}, take):
                    calls[side](inputs[side])
            alignment.end_batch(len(inputs[0]))
            show(done, total)
    return (alignment or Alignment(([], []), kernel, estimator)).result()
