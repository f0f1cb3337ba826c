"""Seeded iterated learning (Lu and others, 2020), and the arms that it is compared with."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sparring.errors import SparringError
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisation import Optimisation
from sparring.training.optimisers import Adam

Arm = Literal["gumbel", "s2p", "sil", "ssil"]


@dataclass(frozen=True)
class Game:
    """What agents are trained on. Each function draws its own batch, on the agents' device."""

    task_loss: Callable[[Any], Tensor]
    """Of agents that play together."""
    imitation_losses: Sequence[Callable[[Any, Any], Tensor]] = ()
    """Each of (student, teacher), such as the sender's and then the receiver's. They are trained in turn."""
    supervised_loss: Callable[[Any], Tensor] | None = None
    """On the data that the agents were pretrained on."""
    scores: Callable[[Any], dict[str, float]] = field(default=lambda agents: {})
    pretraining_loss: Callable[[Any, int], Tensor] | None = None
    """Of the agents and the step."""

    def scored(self, agents: nn.Module) -> dict[str, float]:
        return {name: float(value) for name, value in self.scores(agents).items()}


@dataclass(frozen=True)
class Generations:
    arm: Arm
    teacher_steps: int
    imitation_steps: int
    learning_rate: float
    supervision: float = 1.0
    """The weight of the supervised loss in `s2p` and `ssil`."""
    imitation_rate: float | None = None
    pretraining: Optimisation | None = None
    pretraining_share: float = 0.0
    pretraining_steps: int = 0
    clip: float | None = None
    log_every: int = 100
    receiver: Optimisation | None = None
    """How the agents' `receiver` learns after pretraining, if not as the rest do. All then follow its schedule."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Generations:
        names = ("pretraining", "receiver")
        nested: dict[str, Any] = {name: Optimisation(**stored[name]) for name in names if stored.get(name)}
        return cls(**stored | nested)


class IteratedLearning(Method):
    """`gumbel` plays the task alone, and `s2p` adds the supervised loss. In `sil` and `ssil` a copy plays in those
    two ways, and the agents then imitate it briefly: too briefly to pick up its private code.
    """

    played: Tensor

    def __init__(self, agents: nn.Module, game: Game, plan: Generations) -> None:
        super().__init__()
        self.iterated, self.supervised = plan.arm in ("sil", "ssil"), plan.arm in ("s2p", "ssil")
        if self.iterated and not game.imitation_losses:
            raise SparringError(f"The arm {plan.arm} needs an imitation loss.")
        if self.supervised and game.supervised_loss is None:
            raise SparringError(f"The arm {plan.arm} needs a supervised loss.")
        self.agents, self.game, self.plan, self.log_every = agents, game, plan, plan.log_every
        self.teacher = copy.deepcopy(agents) if self.iterated else None
        self.register_buffer("played", torch.tensor(0))
        self._names: dict[str, tuple[str, ...]] = {}

    def optimisers(self) -> dict[str, Optimizer]:
        plan = self.plan
        roles = {"pretraining": plan.pretraining.build(self.agents.parameters()) if plan.pretraining else {}}
        roles["player"] = self._learners(
            "player", self.agents if self.teacher is None else self.teacher, plan.learning_rate
        )
        if self.teacher is not None:
            roles["student"] = self._learners("student", self.agents, plan.imitation_rate or plan.learning_rate)
        self._names = {role: tuple(found) for role, found in roles.items()}
        return {name: each for found in roles.values() for name, each in found.items()}

    def _learners(self, role: str, agents: nn.Module, rate: float) -> dict[str, Optimizer]:
        found, apart = {}, set()
        if self.plan.receiver:
            apart = set(own := list(agents.get_submodule("receiver").parameters()))
            found = {f"{role}'s receiver's {name}": each for name, each in self.plan.receiver.build(own).items()}
        others = [p for p in agents.parameters() if p.requires_grad and p not in apart]
        return {role: Adam(others, rate, fused=True), **found}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        plan, share = self.plan, self.plan.pretraining_share
        if optimiser in self._names["pretraining"]:
            return plan.pretraining.rate_factor(min(fraction / share, 1)) if plan.pretraining and share else 1.0
        return (
            plan.receiver.rate_factor((fraction - share) / (1 - share))
            if plan.receiver and share <= fraction < 1
            else 1.0
        )

    def _play(self, players: nn.Module) -> Update:
        loss = self.game.task_loss(players)
        if self.supervised and self.game.supervised_loss:
            loss = loss + self.plan.supervision * self.game.supervised_loss(players)
        return Update(loss, self._names["player"], self.plan.clip)

    def updates(self, batch: Batch) -> Iterator[Update]:
        plan, game = self.plan, self.game
        if game.pretraining_loss and (batch.step < plan.pretraining_steps or batch.fraction < plan.pretraining_share):
            yield Update(game.pretraining_loss(self.agents, batch.step), self._names["pretraining"])
            return
        if self.teacher is None:
            yield self._play(self.agents)
            return
        generation = plan.teacher_steps + plan.imitation_steps * len(game.imitation_losses)
        age = int(self.played) % generation
        self.played += 1
        if age == 0:
            self.teacher.load_state_dict(self.agents.state_dict())
        self.teacher.train(age < plan.teacher_steps)
        if age < plan.teacher_steps:
            yield self._play(self.teacher)
        else:
            imitation = game.imitation_losses[(age - plan.teacher_steps) // plan.imitation_steps]
            yield Update(imitation(self.agents, self.teacher), self._names["student"], plan.clip)

    def problem(self, fraction: float) -> str | None:
        if fraction >= 1 and 0 < self.played <= self.plan.teacher_steps:
            return "The run ended before the first imitation, so play changed nothing. Lower --teacher-steps."
        return None

    @torch.no_grad()
    def metrics(self) -> dict[str, float]:
        self.agents.eval()
        scores = self.game.scored(self.agents)
        self.agents.train()
        return scores
