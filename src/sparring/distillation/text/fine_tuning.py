"""Fine-tuning a pretrained text teacher on a few labels."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from sparring.distillation.text.hub_teacher import TextTeacher
from sparring.training.method import Batch, Method, Update

# The usual rate of 5e-5 for BERT, raised in proportion for narrower networks.
_RATE_TIMES_WIDTH, _HEAD_RATE = 5e-5 * 768, 2e-3


class FineTuning(Method):
    wanted: Tensor

    def __init__(self, teacher: TextTeacher, wanted: Tensor) -> None:
        super().__init__()
        self.teacher = teacher
        self.register_buffer("wanted", wanted, persistent=False)

    def optimisers(self) -> dict[str, Optimizer]:
        network = self.teacher.network
        # Few labels touch few tokens, and the table is much of the optimiser's work.
        network.get_input_embeddings().requires_grad_(False)
        body = [parameter for parameter in network.parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": body},
            {"params": list(self.teacher.head.parameters()), "lr": _HEAD_RATE},
        ]
        return {"teacher": torch.optim.AdamW(groups, _RATE_TIMES_WIDTH / network.config.hidden_size, fused=True)}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return min(0.05 + 10 * fraction, 1 - fraction)

    def updates(self, batch: Batch) -> Iterator[Update]:
        yield Update(self.teacher.task.loss(self.teacher(batch.x), self.wanted[batch.rows]), clip=1.0)
