"""Choosing a device, and seeding it without disturbing the caller's random numbers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from sparring.errors import SparringError

CPU = torch.device("cpu")


def choose_device(name: str = "auto") -> torch.device:
    """Under `torchrun` each process takes its own card. MPS must be named: PyTorch has had wrong gradients there."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SparringError(f"The device '{name}' is not available here. Try --device cpu.") from error


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last convolves fastest, but on MPS its BatchNorm and pooling give wrong gradients, or abort."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def move(network: torch.nn.Module, device: torch.device) -> None:
    network.to(device)
    if memory_format(device) == torch.contiguous_format:
        network.to(memory_format=torch.contiguous_format)


@contextmanager
def seeded(device: torch.device, *keys: int) -> Iterator[None]:
    """Within it, random numbers on the CPU and on `device` depend only on `keys`."""
    seed = int(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif not on_cpu:
            torch.get_device_module(device).manual_seed(seed)
        yield
