"""A user's own agents, as a run's folder holds them."""

from typing import Any

from torch import nn

from sparring.errors import SparringError
from sparring.storage.saved import Saved


class OwnAgents(Saved):
    def __init__(self, agents: nn.Module) -> None:
        super().__init__()
        self.agents = agents

    def description(self) -> dict[str, Any]:
        return {"kind": "own agents"}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: nn.Module | None = None) -> OwnAgents:
        if encoder is None:
            raise SparringError("This run trained your own agents. In Python, pass ones like them as encoder=.")
        return cls(encoder)
