"""Fine-tuning a pretrained text teacher on a few labels."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from sparring.data import Samples
from sparring.distillation.labels import task_of_labels
from sparring.distillation.options import DistillOptions
from sparring.distillation.text.hub_teacher import TextTeacher
from sparring.errors import SparringError
from sparring.inference import evaluating, outputs_of
from sparring.tasks.choices import Choices
from sparring.tasks.labels import require_labels
from sparring.training.batches import LengthSortedBatches
from sparring.training.loop import Trainer
from sparring.training.method import Batch, Method, Update
from sparring.training.optimisers import AdamW
from sparring.training.run_clock import Clock

_BATCH_SIZE, _EPOCHS, _MOST_TIME_TUNING = 32, 4, 0.35
_MOST_ASKED_FIRST, _SURENESS_AT_FIRST = 2000, 0.1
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
        return {"teacher": AdamW(groups, _RATE_TIMES_WIDTH / network.config.hidden_size, fused=True)}

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return min(0.05 + 10 * fraction, 1 - fraction)

    def updates(self, batch: Batch) -> Iterator[Update]:
        yield Update(self.teacher.task.loss(self.teacher(batch.x), self.wanted[batch.rows]), clip=1.0)


def take_labels(teacher: TextTeacher, labelled: Samples, device: torch.device) -> bool:
    """Returns whether the labels are new to the teacher. It then gets a head that is fitted to its frozen features."""
    require_labels(labelled.table()["label"])
    some = labelled.at_most(_MOST_ASKED_FIRST, np.flatnonzero(labelled.table()["label"].notna()))
    with evaluating(teacher, device):
        teacher.task, new_head = task_of_labels(teacher.task, labelled, some, lambda: outputs_of(teacher, some, device))
    if new_head:
        teacher.give_head(task := teacher.task)
        known = np.flatnonzero(task.learnable(targets := task.targets(some)))
        with evaluating(teacher, device):
            weight, bias = task.fit(outputs_of(teacher.features, some, device, known), targets[known])
        # A head that is sure of every label already would leave the fine-tuning nothing to learn from.
        share = _SURENESS_AT_FIRST if isinstance(task, Choices) else 1
        teacher.head.load_state_dict({"weight": share * weight, "bias": share * bias.clamp(min=-100)})
    return new_head


def teacher_epochs(options: DistillOptions, new_head: bool, has_labels: bool) -> float:
    if options.teacher_epochs and not has_labels:
        raise SparringError("--teacher-epochs needs --labelled FILE.")
    if options.teacher_epochs == 0 and new_head:
        raise SparringError("The teacher does not know these classes, so --teacher-epochs cannot be 0.")
    if options.loss == "labels" or 0 in (options.steps, options.epochs, options.minutes):
        return 0
    return _EPOCHS * new_head if options.teacher_epochs is None else options.teacher_epochs


def fine_tune(
    teacher: TextTeacher,
    labelled: Samples,
    epochs: float,
    options: DistillOptions,
    started: float,
    device: torch.device,
) -> None:
    targets = teacher.task.targets(labelled)
    batches = LengthSortedBatches(labelled, _BATCH_SIZE, options.seed, np.flatnonzero(teacher.task.learnable(targets)))
    seconds = options.minutes and max(60 * options.minutes * _MOST_TIME_TUNING - (time.monotonic() - started), 2)
    clock = Clock(math.ceil(epochs * batches.per_epoch), seconds)
    method = FineTuning(teacher, torch.from_numpy(teacher.task.wanted(targets)))
    Trainer(method, batches, clock, device).run("Fine-tuning the teacher")
