"""The Lewis signalling game: a sender names an object's five properties, and a receiver recovers them."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.storage.saved import Saved
from sparring.text.games.iterated_learning import Game

PROPERTIES = VALUES = 5
WORDS = PROPERTIES * VALUES
PRETRAINING_STEPS = 50
_RECEIVER_STEPS, _PRETRAINING_BATCH = 30, 5
_PLAYED, _TAUGHT = 31, 11
_HIDDEN, _TEMPERATURE = 200, 10.0


class LewisAgents(Saved):
    """Both are linear, through a hidden layer. The receiver hears each word alone."""

    def __init__(self) -> None:
        super().__init__()
        self.sender, self.receiver = (
            nn.Sequential(nn.Linear(WORDS, _HIDDEN, bias=False), nn.Linear(_HIDDEN, outputs, bias=False))
            for outputs in (PROPERTIES * WORDS, VALUES)
        )
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.1)

    def speak(self, objects: Tensor) -> Tensor:
        """(n, properties) values to (n, properties, words) logits."""
        seen = F.one_hot(objects, VALUES).flatten(1).float()
        return (seen @ (self.sender[1].weight @ self.sender[0].weight).T).unflatten(1, (PROPERTIES, WORDS))  # type: ignore[operator]

    def listen(self, words: Tensor) -> Tensor:
        """From ids or one-hot rows."""
        heard = words if words.is_floating_point() else F.one_hot(words, WORDS).float()
        return heard @ (self.receiver[1].weight @ self.receiver[0].weight).T  # type: ignore[operator]

    def description(self) -> dict[str, Any]:
        return {"kind": "lewis agents"}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: Any = None) -> LewisAgents:
        return cls()


def _surprise(logits: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1), targets.flatten()) * PROPERTIES


def lewis_game(seed: int, batch_size: int, device: torch.device) -> Game:
    """31 of the 3,125 objects are played with, 11 of those are taught in the true language, and the rest held out."""
    everything = torch.cartesian_prod(*[torch.arange(VALUES)] * PROPERTIES)
    everything = everything[torch.randperm(len(everything), generator=torch.Generator().manual_seed(seed))].to(device)
    offsets = VALUES * torch.arange(PROPERTIES, device=device)

    def draw(among: int, count: int = batch_size) -> Tensor:
        return everything[torch.randint(among, (count,), device=device)]

    def task(agents: LewisAgents) -> Tensor:
        objects = draw(_PLAYED)
        return _surprise(agents.listen(F.gumbel_softmax(agents.speak(objects), _TEMPERATURE, hard=True)), objects)

    def taught(agents: LewisAgents, step: int = 0, count: int = _PRETRAINING_BATCH) -> Tensor:
        objects = draw(_TAUGHT, count)
        loss = _surprise(agents.speak(objects), objects + offsets)
        return loss + _surprise(agents.listen(objects + offsets), objects) if step < _RECEIVER_STEPS else loss

    def sender(student: LewisAgents, teacher: LewisAgents) -> Tensor:
        objects = draw(_PLAYED)
        return _surprise(student.speak(objects), teacher.speak(objects).argmax(2))

    def receiver(student: LewisAgents, teacher: LewisAgents) -> Tensor:
        words = F.gumbel_softmax(student.speak(draw(_PLAYED)).detach()).argmax(2)
        return _surprise(student.listen(words), teacher.listen(words).argmax(2))

    def scores(agents: LewisAgents) -> dict[str, float]:
        words = agents.speak(everything).argmax(2)
        right = {"task": agents.listen(words).argmax(2) == everything, "language": words == everything + offsets}
        parts = {"played": slice(_PLAYED), "held-out": slice(_PLAYED, None)}
        return {
            f"{part} {name}": 100 * hits[rows].float().mean().item()
            for part, rows in parts.items()
            for name, hits in right.items()
        }

    return Game(task, (sender, receiver), taught, scores, taught)
