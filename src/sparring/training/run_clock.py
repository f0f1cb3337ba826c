"""How much of a run is done, by steps or by wall time."""

import time
from dataclasses import dataclass, field

# Kept back from a timed run for saving and leaving.
_CLOSING_SECONDS = 1.0


@dataclass
class Clock:
    """With both `steps` and `seconds`, the nearer limit counts. `started` is a `time.monotonic()` reading."""

    steps: int | None = None
    seconds: float | None = None
    started: float = field(default_factory=time.monotonic)
    kept_back: float = 0.0
    """Seconds of a timed run for what follows its training."""
    step: int = 0
    fraction: float = 0.0
    spent_before: float = 0.0
    _last_tick: float = 0.0

    def __post_init__(self) -> None:
        if self.steps == 0:
            self.fraction = 1.0

    @property
    def elapsed(self) -> float:
        return self.spent_before + time.monotonic() - self.started

    def begin(self) -> None:
        """Call just before the first step: the schedule is spread over the time that is left by then."""
        self._last_tick = self.elapsed

    def tick(self) -> None:
        """Count one finished step."""
        self.step += 1
        by_steps = self.step / self.steps if self.steps else 0.0
        if self.seconds is None:
            self.fraction = by_steps
            return
        now = self.elapsed
        took, left = now - self._last_tick, self.seconds - _CLOSING_SECONDS - self.kept_back - now
        # Stop at whichever step ends nearer to the limit.
        self.fraction = 1.0 if left <= took / 2 else self.fraction + (1 - self.fraction) * took / (took + left)
        self.fraction, self._last_tick = max(self.fraction, by_steps), now

    def hold(self) -> None:
        """Take back a timed schedule's progress, so that slow first steps do not use up its warm-up."""
        if self.seconds and self.fraction < 1:
            self.fraction = 0.0

    def state_dict(self) -> dict[str, float]:
        return {"step": self.step, "fraction": self.fraction, "seconds": self.elapsed}

    def load_state_dict(self, state: dict[str, float]) -> None:
        self.step, self.fraction, self.spent_before = int(state["step"]), state["fraction"], state["seconds"]
