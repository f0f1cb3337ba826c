"""The one training loop."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor

from sparring import distributed
from sparring.devices import seeded
from sparring.errors import SparringError
from sparring.progress import progress
from sparring.training.acceleration import Acceleration
from sparring.training.batches import Steps
from sparring.training.interrupts import stop_requests
from sparring.training.method import Method
from sparring.training.run_clock import Clock

logger = logging.getLogger("sparring")

CHECKPOINT_EVERY_SECONDS = 30.0
_COMPILING_STEPS = 3
_PLAIN = Acceleration()


class Trainer:
    def __init__(
        self, method: Method, batches: Steps, clock: Clock, device: torch.device, acceleration: Acceleration = _PLAIN
    ) -> None:
        self.acceleration = acceleration
        self.method, self.batches, self.clock, self.device = method, batches, clock, device
        method.move_to(device)
        self.optimisers = method.optimisers()
        for optimiser in self.optimisers.values():
            for group in optimiser.param_groups:
                group["initial_lr"] = group["lr"]

    def step(self) -> Tensor | None:
        """Apply the method's updates for one batch, and return the last loss. Nothing waits for a GPU."""
        if self.acceleration.compiled:
            torch.compiler.cudagraph_mark_step_begin()
        for name, optimiser in self.optimisers.items():
            for group in optimiser.param_groups:
                group["lr"] = group["initial_lr"] * self.method.rate_factor(name, self.clock.fraction)
        batch = self.batches.at(self.clock.step, self.device)._replace(fraction=self.clock.fraction)
        loss = None
        keys = self.batches.seed, self.clock.step + 1, distributed.rank()
        with seeded(self.device, *keys), distributed.shared_batch_statistics():
            for loss, names, clip in self.method.updates(batch):
                stepped = [self.optimisers[name] for name in names or self.optimisers]
                parameters = [p for each in stepped for group in each.param_groups for p in group["params"]]
                loss.backward(inputs=parameters)
                distributed.average_gradients(parameters)
                if clip:
                    torch.nn.utils.clip_grad_norm_(parameters, clip)
                for optimiser in stepped:
                    optimiser.step()
                    optimiser.zero_grad()
        self.clock.tick()
        if self.acceleration.compiled and self.clock.step <= _COMPILING_STEPS:
            self.clock.hold()
        return None if loss is None else loss.detach()

    def _read(self, loss: Tensor) -> float:
        value = distributed.mean(loss).item()
        if not math.isfinite(value):
            raise self._diverged()
        return value

    def run(
        self,
        title: str,
        save: Callable[[], None] = lambda: None,
        log: Callable[[dict[str, float]], None] = lambda metrics: None,
    ) -> None:
        """Train to the end. On Ctrl-C or SIGTERM, finish the step, save, and raise `KeyboardInterrupt`."""
        clock, first = self.clock, distributed.rank() == 0
        saved_at, stopping, warned, detail = time.monotonic(), False, False, ""
        self.method.train()
        clock.begin()
        with stop_requests() as stop, progress(title, first) as show, torch.enable_grad(), ExitStack() as steps:
            steps.enter_context(self.acceleration.applied(self.method.accelerated(), self.device))
            while clock.fraction < 1 and not stopping:
                loss = self.step()
                clock.fraction, stopping = distributed.furthest(clock.fraction, stop.is_set())
                if loss is not None and (clock.step % self.method.log_every == 1 or clock.fraction >= 1):
                    value = self._read(loss)
                    detail = f", loss {value:.3f}"
                    log({**clock.state_dict(), "loss": value, **self.method.metrics()})
                    if first and not warned and (problem := self.method.problem(clock.fraction)):
                        logger.warning(problem)
                        warned = True
                show(clock.fraction, detail=f"step {clock.step}{detail}")
                if time.monotonic() - saved_at > CHECKPOINT_EVERY_SECONDS:
                    self._save_if_finite(save)
                    saved_at = time.monotonic()
            steps.close()  # what follows has other shapes, which would be compiled anew
            self.method.conclude()
            self._save_if_finite(save)
        self.method.eval()
        if clock.fraction < 1:
            raise KeyboardInterrupt

    def _save_if_finite(self, save: Callable[[], None]) -> None:
        self.method.settle()
        if not all(tensor.isfinite().all() for tensor in self.method.state_dict().values()):
            raise self._diverged()
        save()

    def _diverged(self) -> SparringError:
        return SparringError(
            f"Training stopped being finite near step {self.clock.step}; the last good checkpoint is kept. "
            "Try a lower --learning-rate."
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "method": self.method.state_dict(),
            "optimisers": {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()},
            "clock": self.clock.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.method.load_state_dict(state["method"])
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(state["optimisers"][name])
        self.clock.load_state_dict(state["clock"])
