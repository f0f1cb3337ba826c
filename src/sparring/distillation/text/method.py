"""Distilling a transformer into a BiLSTM (Mukherjee and Awadallah, 2019).

The teacher first answers a queue of texts, once and in batches of one length. The student then learns from
the kept answers, with all targets at once or in the published stages.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.backbones.bilstm import BiLSTM
from sparring.data.draws import seeded_rows
from sparring.data.text.tokens import Ragged, marks_of
from sparring.distillation.losses import log_odds
from sparring.distillation.method import DistillationMethod, StudentSettings
from sparring.distillation.teacher import Teacher
from sparring.distillation.text.derived_tokens import DerivedTokens
from sparring.distillation.text.hub_teacher import TextTeacher
from sparring.distillation.text.token_states import TokenStates
from sparring.losses.matching import unexplained
from sparring.model import Model
from sparring.tasks.classes import Classes
from sparring.tasks.number import Number
from sparring.training.method import Batch, Update
from sparring.training.muon import Muon
from sparring.training.optimisers import AdamW

ASKED_AT_A_TIME = 64
_MOST_TIME_ASKING = 0.75
# A random projection to this width keeps the geometry of the teacher's features in a fraction of the memory.
_KEPT_FEATURES = 64
_NEAR_IN_LENGTH = 3000
_WEIGHTS = {"features": 1.0, "logits": 1.0, "hard": 1.0, "labels": 0.1}
_WEIGHT_OF_STATES = 2.0
# Timid logits still pick the right class, but leave every tag under its threshold.
_WEIGHT_OF_TAGS = 10.0
_THAWED = (("head",), ("head", "lstm", "biases"), ("head", "lstm", "biases", "tokens"))
# Adam's, as shares of the learning rate, which is Muon's.
_HEAD_RATE, _TOKEN_RATE = 0.15, 0.045
_DECAY = 0.05


@dataclass(frozen=True)
class Targets:
    names: tuple[str, ...]
    """Some of `features`, `logits`, `hard` and `labels`, in the order of their stages."""
    staged: bool
    timed: bool


class TextTransfer(DistillationMethod):
    """`labelled` holds texts and their labels, as the task's loss takes them."""

    shown_samples = 0
    answers: Tensor
    features: Tensor
    projection: Tensor
    asked: Tensor
    began: Tensor

    def __init__(
        self,
        student: Model,
        teacher: Teacher,
        settings: StudentSettings,
        targets: Targets,
        queue: Ragged,
        labelled: tuple[Ragged, np.ndarray] | None,
    ) -> None:
        super().__init__(student, teacher, settings)
        self.targets, self.queue, self.labelled = targets, queue, labelled
        last, inner = self._theirs.last_linear, student.task.predicts and "features" in targets.names
        kept = _KEPT_FEATURES * bool(last and inner)
        self.translator = nn.Linear(student.encoder.embedding_width, _KEPT_FEATURES)
        self.states = TokenStates(len(queue.tokens) * inner, self._source.width, self._reader.width)
        self.derived = DerivedTokens(self._source.token_table, self._reader.tokens.embedding_dim)
        for name, values in queue._asdict().items():  # for a resumed run, which may not have the text
            self.register_buffer(name, torch.from_numpy(values))
        # Quantities come in their own units, which half precision may not hold.
        precision = torch.float32 if isinstance(student.task, Number) else torch.float16
        self.register_buffer("answers", torch.zeros(len(queue.lengths), teacher.width, dtype=precision))
        self.register_buffer("features", torch.zeros(len(queue.lengths), kept).half())
        self.register_buffer("projection", F.normalize(torch.randn(last.in_features if last else 0, kept), dim=0))
        self.register_buffer("asked", torch.tensor(0))
        self.register_buffer("began", torch.tensor(0.0))
        self.settle()

    @cached_property
    def _reader(self) -> BiLSTM:
        return next(module for module in self.student.modules() if isinstance(module, BiLSTM))

    @cached_property
    def _source(self) -> TextTeacher:
        return next(module for module in self.teacher.network.modules() if isinstance(module, TextTeacher))

    def settle(self) -> None:
        self.derived.write_to(self._reader.tokens)

    def optimisers(self) -> dict[str, Optimizer]:
        reader, rate = self._reader, self.settings.optimisation.learning_rate
        inside, lstm = set(reader.parameters()), [*reader.onward.parameters(), *reader.backward.parameters()]
        heads = (p for part in (self.student, self.translator, self.states) for p in part.parameters())
        adam = partial(AdamW, weight_decay=_DECAY, fused=True)
        return {
            "head": adam([p for p in heads if p not in inside], _HEAD_RATE * rate),
            "lstm": Muon([p for p in lstm if p.ndim > 1], rate, weight_decay=_DECAY),
            "biases": adam([p for p in lstm if p.ndim == 1], _HEAD_RATE * rate),
            "tokens": adam(self.derived.parameters(), _TOKEN_RATE * rate),
        }

    def _done(self, fraction: float) -> float:
        began = self.began.item()
        return max(fraction - began, 0) / (1 - began)

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.settings.optimisation.rate_factor(self._done(fraction))

    def _texts(self, ragged: Ragged, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(ragged.padded(rows, self.student.spec.pad)).to(self.asked.device)

    def _words(self, rows: np.ndarray, x: Tensor) -> tuple[Tensor, Tensor]:
        """Which tokens of these queued texts are no marks or padding, and where each stands in the queue."""
        before, after = marks_of(self.student.spec)
        steps = np.arange(x.shape[1])
        words = (steps >= len(before)) & (steps < self.queue.lengths[rows, None] - len(after))
        places = self.queue.starts[rows, None] + steps
        return torch.from_numpy(words).to(x.device), torch.from_numpy(places).to(x.device)

    def updates(self, batch: Batch) -> Iterator[Update]:
        asked, out_of_time = int(self.asked), self.targets.timed and batch.fraction > _MOST_TIME_ASKING
        if asked < len(self.queue.lengths) and not (out_of_time and asked):
            self._ask_next(asked)
            self.began.fill_(batch.fraction)
            return
        names, parts = self._stage(self._done(batch.fraction))
        with self._reader.tokens.register_forward_hook(lambda _, inputs, stale: self.derived(*inputs)):
            losses = self._teacher_losses(names) if set(names) - {"labels"} else {}
            if self.labelled and "labels" in names:
                texts, wanted = self.labelled
                rows = torch.randint(len(wanted), (self.settings.batch_size // (4 if losses else 2),)).numpy()
                logits = self.student(self._texts(texts, rows))
                losses["labels"] = self.student.task.loss(logits, torch.from_numpy(wanted[rows]).to(logits.device))
        yield Update(torch.stack([_WEIGHTS[name] * loss for name, loss in losses.items()]).sum(), parts, clip=1.0)

    @torch.no_grad()
    def _ask_next(self, asked: int) -> None:
        if not asked and len(self.states.kept):
            rows = seeded_rows(len(self.queue.lengths), 2 * ASKED_AT_A_TIME)
            with self._source.watched() as layers:
                self._source(x := self._texts(self.queue, rows))
            self.states.fit(layers, self._words(rows, x)[0])
        rows = np.arange(asked, min(asked + ASKED_AT_A_TIME, len(self.queue.lengths)))
        with self._source.watched() as layers:
            answer = self.ask(x := self._texts(self.queue, rows))
        new = slice(asked, asked + len(rows))
        self.answers[new] = answer.output.to(self.answers.dtype)
        if len(self.states.kept):
            self.states.keep(layers, *self._words(rows, x))
        if self.features.shape[1]:
            self.features[new] = (answer.features @ self.projection).half()  # type: ignore[operator]
        self.asked += len(rows)

    def _stage(self, done: float) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The targets at this point, and the parts that are not frozen. Each later stage thaws from the top."""
        names = self.targets.names
        if not self.targets.staged:
            return names, _THAWED[-1]
        lengths = np.array([0.1 if name == "labels" else 1.0 for name in names])
        place = float(np.interp(done, [0, *lengths.cumsum() / lengths.sum()], range(len(names) + 1)))
        stage = min(int(place), len(names) - 1)
        return names[stage : stage + 1], _THAWED[min(int(10 * (place - stage)), 2) if stage else -1]

    @cached_property
    def _by_length(self) -> np.ndarray:
        return np.argsort(self.queue.lengths[: int(self.asked)], kind="stable")

    @cached_property
    def _spread(self) -> Tensor:
        return self.answers[: int(self.asked)].float().var().clamp(min=1e-4)

    def _drawn_rows(self) -> np.ndarray:
        count = len(self._by_length)
        reach = min(_NEAR_IN_LENGTH, count)
        near = torch.randint(count, ()) + torch.randint(reach, (self.settings.batch_size,)) - reach // 2
        # Reflected at both ends, so that every text is as likely and none is padded much.
        return self._by_length[torch.where(near < 0, -1 - near, near.minimum(2 * count - 1 - near)).numpy()]

    def _teacher_losses(self, names: tuple[str, ...]) -> dict[str, Tensor]:
        rows = self._drawn_rows()
        x, answers = self._texts(self.queue, rows), self.answers[rows].float()
        with self._reader.watched(x) as states:
            guess = self.guess(x)
        self.observe(x, guess.output.detach(), answers)
        if not self.student.task.predicts:
            return {"features": unexplained(guess.output, answers)}
        losses = {}
        if "features" in names:
            losses["features"] = _WEIGHT_OF_STATES * self.states.loss(torch.cat(states, 2), *self._words(rows, x))
            if self.features.shape[1]:
                losses["features"] += unexplained(self.translator(guess.features), self.features[rows].float())
        if "hard" in names:
            losses["hard"] = F.cross_entropy(guess.output, answers.argmax(1))
        if "logits" in names and isinstance(self.student.task, Classes):
            losses["logits"] = F.mse_loss(log_odds(guess.output), log_odds(answers)) / self._spread
        elif "logits" in names and isinstance(self.student.task, Number):
            losses["logits"] = self.student.task.loss(guess.output, answers)
        elif "logits" in names:
            losses["logits"] = _WEIGHT_OF_TAGS * F.mse_loss(guess.output, answers) / self._spread
        return losses
