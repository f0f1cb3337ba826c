"""Collectives for runs launched by `torchrun`. Each also works in a single process."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.overrides import TorchFunctionMode


def launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def active() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    return dist.get_rank() if active() else 0


def world_size() -> int:
    return dist.get_world_size() if active() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the group that `torchrun` describes, unless there is none or the caller already has."""
    if active() or not launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Optimisers import this module, and its default arguments keep whatever group exists by then. That group's
    # threads would outlive `destroy_process_group` and could abort the process as Python exits.
    import_module("torch.distributed.nn")
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


class _Sum(torch.autograd.Function):
    """PyTorch deprecates its public collectives with gradients in favour of private ones."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        total = x.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Sum.apply(gradient)


def mean(x: Tensor) -> Tensor:
    """The mean of `x` over processes. Gradients flow back to all of them."""
    return _Sum.apply(x) / world_size() if active() else x


def gather(x: Tensor) -> Tensor:
    """Every process's rows, in rank order. Gradients flow back to all of them."""
    if not active():
        return x
    return _Sum.apply(torch.cat([x if other == rank() else torch.zeros_like(x) for other in range(world_size())]))


def furthest(fraction: float, stopping: bool) -> tuple[float, bool]:
    """Agree on the fraction of the run that is done, and on whether any process was asked to stop."""
    if not active():
        return fraction, stopping
    # A caller's own group may have NCCL alone, which takes no tensor on the CPU.
    device = "cpu" if "cpu:" in dist.get_backend_config() else "cuda"
    state = torch.tensor([fraction, stopping], dtype=torch.float64, device=device)
    dist.all_reduce(state, dist.ReduceOp.MAX)
    return state[0].item(), bool(state[1])


def average_gradients(parameters: Iterable[Tensor]) -> None:
    if not active():
        return
    gradients = [p.grad for p in parameters if p.grad is not None]
    averaged = mean(torch.cat([gradient.flatten() for gradient in gradients]))
    for gradient, part in zip(gradients, averaged.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))


def _batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    **_: Any,
) -> Tensor:
    axes, given = [0, *range(2, x.ndim)], x.dtype
    x = x.to(torch.promote_types(given, torch.float32))  # under autocast it is bfloat16, and the statistics are not
    centre = mean(x.mean(axes, keepdim=True))
    variance = mean((x - centre).square().mean(axes, keepdim=True))
    if running_mean is not None and running_var is not None:
        count = world_size() * x.numel() / x.shape[1]
        running_mean.lerp_(centre.detach().flatten(), momentum)
        running_var.lerp_(variance.detach().flatten() * count / (count - 1), momentum)
    y = (x - centre) * (variance + eps).rsqrt()
    y = y if weight is None else y * weight.view_as(centre)
    return (y if bias is None else y + bias.view_as(centre)).to(given)


class _SharedStatistics(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.nn.functional.batch_norm and kwargs["training"]:
            return _batch_norm(*args, **kwargs)
        return func(*args, **kwargs)


def shared_batch_statistics() -> AbstractContextManager[Any]:
    """Within it, BatchNorm uses the batch of all processes. Unlike `nn.SyncBatchNorm`, it runs on CPUs."""
    return _SharedStatistics() if active() else nullcontext()
