"""Lower precision and compilation, lent to a method's networks for the length of a run."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from sparring import distributed
from sparring.training.run_clock import Clock

# Compiling takes about a minute, which only a run this long repays.
_SECONDS_WORTH_COMPILING, _STEPS_WORTH_COMPILING = 300, 10_000


def _cpu_has_bfloat16() -> bool:
    """Without these instructions it is emulated, and far slower than float32."""
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


@dataclass(frozen=True)
class Acceleration:
    bfloat16: bool = False
    compiled: bool = False

    @classmethod
    def chosen(
        cls, precision: str, compile: str, device: torch.device, clock: Clock, pays_on_cpu: bool = False
    ) -> Acceleration:
        cuda = device.type == "cuda"
        if precision == "auto":
            on_cpu = device.type == "cpu" and pays_on_cpu and _cpu_has_bfloat16()
            precision = (
                "bfloat16" if on_cpu or (cuda and torch.cuda.get_device_capability(device)[0] >= 8) else "float32"
            )
        if compile == "auto":
            long = (clock.seconds or 0) >= _SECONDS_WORTH_COMPILING or (clock.steps or 0) >= _STEPS_WORTH_COMPILING
            able = cuda and not distributed.active() and find_spec("triton") and shutil.which("cc")
            compile = "on" if long and able and torch.cuda.get_device_capability(device)[0] >= 8 else "off"
        return cls(precision == "bfloat16", compile == "on")

    @contextmanager
    def applied(self, calls: Iterable[tuple[nn.Module, str]], device: torch.device) -> Iterator[None]:
        """Within it, each named call of a module is accelerated. It still returns float32, so losses stay in that."""
        with ExitStack() as stack:
            for module, name in calls if self.bfloat16 or self.compiled else ():
                setattr(module, name, self._wrapped(getattr(module, name), device))
                stack.callback(delattr, module, name)
            cudnn = torch.backends.cudnn
            if device.type == "cuda" and not (cudnn.deterministic or torch.are_deterministic_algorithms_enabled()):
                stack.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
                cudnn.benchmark = True
            yield

    def _wrapped(self, call: Callable[[Tensor], Tensor], device: torch.device) -> Callable[[Tensor], Tensor]:
        if self.compiled:
            call = torch.compile(call, mode="reduce-overhead" if device.type == "cuda" else None, dynamic=False)

        def wrapped(x: Tensor) -> Tensor:
            # One block a call: a block around several updates would keep stale weights.
            with torch.autocast(device.type, torch.bfloat16, enabled=self.bfloat16):
                # A copy, since a CUDA graph writes over its output when it runs again.
                return call(x).to(torch.float32, copy=True)

        return wrapped
