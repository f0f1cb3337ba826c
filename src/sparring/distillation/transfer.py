"""Distilling on the user's own unlabelled data."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from sparring.backbones.taps import Answer
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.model import Model
from sparring.training.method import Batch, Update
from sparring.views.draws import sometimes, uniform

_MOST_KEPT_VALUES = 2**25
# Later answers would hardly be learned, and one slow batch could overrun a timed run.
_LAST_ASKING = 0.85


class Transfer(DistillationMethod):
    """For a cheap teacher: it is asked afresh about crops and blends, so the student learns its whole function."""

    shown_samples = 0

    def updates(self, batch: Batch) -> Iterator[Update]:
        x = sometimes(0.7, self.student.modality.mild_crop()(batch.x), batch.x)
        yield self.teach(sometimes(0.5, x.lerp(x.roll(1, 0), uniform(x, 0, 0.5)), x))


class CachedTransfer(DistillationMethod):
    """For a costly teacher: it sees each sample once, a batch every `steps_per_query` steps, and its answers are kept.

    `fetch` gives the samples at some of `count` rows. Those past what memory holds are left out.
    """

    shown_samples = 0
    order: Tensor
    answers: Tensor
    asked: Tensor

    def __init__(
        self,
        student: Model,
        teacher: Teacher,
        settings: StudentSettings,
        fetch: Callable[[Tensor], Tensor],
        count: int,
        steps_per_query: int,
    ) -> None:
        super().__init__(student, teacher, settings)
        self._fetch, self.steps_per_query = fetch, steps_per_query
        width = student.output_width
        self.register_buffer("order", torch.randperm(count)[: _MOST_KEPT_VALUES // width].clone())
        self.register_buffer("answers", torch.zeros(len(self.order), width))
        self.register_buffer("asked", torch.tensor(0))

    def updates(self, batch: Batch) -> Iterator[Update]:
        size, asked, device = self.settings.batch_size, int(self.asked), self.answers.device
        if batch.step % self.steps_per_query == 0 and asked < len(self.order) and batch.fraction < _LAST_ASKING:
            new = slice(asked, asked + size)
            with torch.no_grad():
                self.answers[new] = self.ask(self._fetch(self.order[new]).to(device)).output
            asked = min(asked + size, len(self.order))
            self.asked.fill_(asked)
        slots = torch.randint(asked, (size,), device=device)
        x = self._fetch(self.order[slots]).to(device)
        yield self.teach(sometimes(0.7, self.student.modality.mild_crop()(x), x), Answer(self.answers[slots], None, {}))

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"samples that the teacher saw": int(self.asked)}
