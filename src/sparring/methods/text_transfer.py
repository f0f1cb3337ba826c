"""Distilling a transformer into a BiLSTM (Mukherjee and Awadallah, 2019).

The teacher first answers a queue of texts, once and in batches of one length. The student then learns from
the kept answers, with all targets at once or in the published stages.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.data.text.tokens import Ragged
from sparring.losses.distillation import unexplained
from sparring.methods.distilling import Distilling, Lesson
from sparring.model import Model
from sparring.networks.bilstm import BiLSTM
from sparring.networks.teacher import Teacher
from sparring.training.method import Batch, Update

ASKED_AT_A_TIME = 64
_MOST_TIME_ASKING = 0.7
# A random projection to this width keeps the geometry of the teacher's features in a fraction of the memory.
_KEPT_FEATURES = 64
_NEAR_IN_LENGTH = 3000
_WEIGHTS = {"features": 1.0, "logits": 1.0, "hard": 1.0, "labels": 0.1}
_PARTS = ("head", "lstm", "tokens")


@dataclass(frozen=True)
class Targets:
    names: tuple[str, ...]
    """Some of `features`, `logits`, `hard` and `labels`, in the order of their stages."""
    staged: bool
    timed: bool


class TextTransfer(Distilling):
    """`labelled` holds texts and their class indices."""

    shown_samples = 0
    tokens: Tensor
    starts: Tensor
    lengths: Tensor
    answers: Tensor
    features: Tensor
    projection: Tensor
    asked: Tensor
    began: Tensor

    def __init__(
        self,
        student: Model,
        teacher: Teacher,
        lesson: Lesson,
        targets: Targets,
        queue: Ragged,
        labelled: tuple[Ragged, np.ndarray] | None,
    ) -> None:
        super().__init__(student, teacher, lesson)
        self.targets, self.labelled, self._by_length = targets, labelled, None
        last = self._theirs.last_linear if student.classes else None
        kept = _KEPT_FEATURES * bool(last and "features" in targets.names)
        self.translator = nn.Linear(student.encoder.embedding_width, _KEPT_FEATURES)
        for name, values in queue._asdict().items():
            self.register_buffer(name, torch.from_numpy(values))
        self.register_buffer("answers", torch.zeros(len(queue.lengths), teacher.width).half())
        self.register_buffer("features", torch.zeros(len(queue.lengths), kept).half())
        self.register_buffer("projection", F.normalize(torch.randn(last.in_features if last else 0, kept), dim=0))
        self.register_buffer("asked", torch.tensor(0))
        self.register_buffer("began", torch.tensor(0.0))
        self._queue: Ragged | None = None

    def optimisers(self) -> dict[str, Optimizer]:
        (reader,) = (module for module in self.student.modules() if isinstance(module, BiLSTM))
        inside, rate = set(reader.parameters()), self.lesson.optimisation.learning_rate
        head = [p for p in (*self.student.parameters(), *self.translator.parameters()) if p not in inside]
        groups = head, [*reader.onward.parameters(), *reader.backward.parameters()], list(reader.tokens.parameters())
        self._student_names = _PARTS
        return {
            name: torch.optim.AdamW(group, rate * (3 if name == "tokens" else 1), weight_decay=decay, fused=True)
            for name, group, decay in zip(_PARTS, groups, (0.05, 0.05, 0.0), strict=True)
        }

    def _done(self, fraction: float) -> float:
        began = self.began.item()
        return max(fraction - began, 0) / (1 - began)

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        return self.lesson.optimisation.rate_factor(self._done(fraction))

    def _texts(self, ragged: Ragged, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(ragged.padded(rows, self.student.spec.pad)).to(self.asked.device)

    def updates(self, batch: Batch) -> Iterator[Update]:
        self._queue = self._queue or Ragged(*(each.cpu().numpy() for each in (self.tokens, self.starts, self.lengths)))
        asked = int(self.asked)
        if asked < len(self.lengths) and not (self.targets.timed and batch.fraction > _MOST_TIME_ASKING and asked):
            self._ask_next(self._queue, asked)
            self.began.fill_(batch.fraction)
            return
        names, parts = self._stage(self._done(batch.fraction))
        losses = self._teacher_losses(self._queue, asked, names) if set(names) - {"labels"} else {}
        if self.labelled and "labels" in names:
            texts, classes = self.labelled
            rows = torch.randint(len(classes), (self.lesson.batch_size // (4 if losses else 2),)).numpy()
            logits = self.student(self._texts(texts, rows))
            losses["labels"] = F.cross_entropy(logits, torch.from_numpy(classes[rows]).to(logits.device))
        yield Update(torch.stack([_WEIGHTS[name] * loss for name, loss in losses.items()]).sum(), parts, clip=1.0)

    @torch.no_grad()
    def _ask_next(self, queue: Ragged, asked: int) -> None:
        rows = np.arange(asked, min(asked + ASKED_AT_A_TIME, len(queue.lengths)))
        answer = self.ask(self._texts(queue, rows))
        self.answers[rows] = answer.output.half()
        if self.features.shape[1]:
            self.features[rows] = (answer.features @ self.projection).half()  # type: ignore[operator]
        self.asked += len(rows)

    def _stage(self, done: float) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The targets at this point, and the parts that are not frozen. Each later stage thaws from the top."""
        names = self.targets.names
        if not self.targets.staged:
            return names, _PARTS
        lengths = np.array([0.1 if name == "labels" else 1.0 for name in names])
        place = float(np.interp(done, [0, *lengths.cumsum() / lengths.sum()], range(len(names) + 1)))
        stage = min(int(place), len(names) - 1)
        thawed = len(_PARTS) if stage == 0 else 1 + int(10 * (place - stage))
        return names[stage : stage + 1], _PARTS[:thawed]

    def _teacher_losses(self, queue: Ragged, asked: int, names: tuple[str, ...]) -> dict[str, Tensor]:
        if self._by_length is None:
            self._by_length = np.argsort(queue.lengths[:asked], kind="stable")  # type: ignore[assignment]
            self._spread = self.answers[:asked].float().var().clamp(min=1e-4)
        near = torch.randint(asked, ()) + torch.randint(min(_NEAR_IN_LENGTH, asked), (self.lesson.batch_size,))
        # Reflected at both ends, so that every text is as likely and none is padded much.
        near = near - min(_NEAR_IN_LENGTH, asked) // 2
        rows = self._by_length[torch.where(near < 0, -1 - near, near.minimum(2 * asked - 1 - near)).numpy()]  # type: ignore[index]
        x, answers = self._texts(queue, rows), self.answers[rows].float()
        guess = self.guess(x)
        self.observe(x, guess.output.detach(), answers)
        if not self.student.classes:
            return {"features": unexplained(guess.output, answers)}
        losses = {"hard": F.cross_entropy(guess.output, answers.argmax(1))}
        losses["logits"] = F.mse_loss(log_odds(guess.output), log_odds(answers)) / self._spread
        if self.features.shape[1]:
            losses["features"] = unexplained(self.translator(guess.features), self.features[rows].float())
        return {name: loss for name, loss in losses.items() if name in names}


def log_odds(logits: Tensor) -> Tensor:
    """log(p / (1 - p)) for each class, without forming a p that may round to 1."""
    top = logits.argmax(1, keepdim=True)
    rest = logits.scatter(1, top, -torch.inf).logsumexp(1, keepdim=True)
    logs = logits.log_softmax(1).scatter(1, top, -1.0)
    return (logs - (-logs.exp()).log1p()).scatter(1, top, logits.gather(1, top) - rest)
