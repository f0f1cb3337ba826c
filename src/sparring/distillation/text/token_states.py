"""A target for every token: the teacher's inner states, which tell the student far more than one answer a text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sparring.losses.matching import unexplained

_COMPONENTS = 32
_DEPTHS = (2 / 3, 5 / 6)
_LARGEST_IN_MEDIANS = 3
_MOST_TOKENS = 4_000_000
# Bytes then reach five times the spread of the first component.
_STEPS_IN_A_SPREAD = 25


class TokenStates(nn.Module):
    """Keeps the main components of two late layers, a byte each, for the first of `tokens` laid end to end."""

    kept: Tensor
    centre: Tensor
    projection: Tensor

    def __init__(self, tokens: int, teacher_width: int, student_width: int) -> None:
        super().__init__()
        self.translator = nn.Linear(student_width, _COMPONENTS)
        self.register_buffer("kept", torch.zeros(min(tokens, _MOST_TOKENS), _COMPONENTS, dtype=torch.int8))
        self.register_buffer("centre", torch.zeros(len(_DEPTHS) * teacher_width))
        self.register_buffer("projection", torch.zeros(len(self.centre), _COMPONENTS))

    @staticmethod
    def _joined(layers: Sequence[Tensor], chosen: Tensor) -> Tensor:
        states = torch.cat([layers[round(depth * (len(layers) - 1))][chosen] for depth in _DEPTHS], 1)
        # Networks that normalise before each layer have a few huge states, which would set the scale.
        sizes = states.norm(dim=1, keepdim=True) + 1e-12
        return states * (_LARGEST_IN_MEDIANS * sizes.median() / sizes).clamp(max=1)

    def fit(self, layers: Sequence[Tensor], chosen: Tensor) -> None:
        """`layers` are (texts, tokens, width) from the embeddings up, and `chosen` marks the tokens that count."""
        states = self._joined(layers, chosen)
        if len(states) > 1:
            _, values, directions = torch.pca_lowrank(states, min(_COMPONENTS, *states.shape))
            self.centre.copy_(states.mean(0))
            spread = values[0].clamp(min=1e-6) / len(states) ** 0.5
            self.projection[:, : len(values)] = directions * (_STEPS_IN_A_SPREAD / spread)

    def keep(self, layers: Sequence[Tensor], chosen: Tensor, places: Tensor) -> None:
        chosen = chosen & (places < len(self.kept))
        components = (self._joined(layers, chosen) - self.centre) @ self.projection
        self.kept[places[chosen]] = components.round().clamp(-127, 127).to(torch.int8)

    def loss(self, states: Tensor, chosen: Tensor, places: Tensor) -> Tensor:
        chosen = chosen & (places < len(self.kept))
        targets = self.kept[places[chosen]].float() / _STEPS_IN_A_SPREAD
        guesses = self.translator(states[chosen])
        return unexplained(guesses, targets) if len(targets) > 1 else 0 * guesses.sum()
