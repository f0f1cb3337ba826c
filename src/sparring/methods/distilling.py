"""What every way of distilling shares: the student's loss and optimiser, and what is shown of a run."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from sparring.losses.distillation import divergence, unexplained
from sparring.model import Model
from sparring.networks.taps import Answer, Taps
from sparring.networks.teacher import Teacher
from sparring.training.inference import evaluating
from sparring.training.method import Method, Update
from sparring.training.optimisation import Optimisation
from sparring.views.generic import Crop
from sparring.views.geometry import Flip, Resize
from sparring.views.priors import dead_leaves, drifting_noise

_MATCHED_MAPS = 3
_USUAL_TOKENS = 24
_WIDEST_ORTHOGONALISED, _RATE_OF_WIDE = 256, 1e-3
_WEIGHT_OF_FEATURES = 0.4


@dataclass(frozen=True)
class Lesson:
    """How the student learns. `inner` also matches the teacher's maps and last features."""

    batch_size: int
    optimisation: Optimisation
    temperature: float
    inner: bool

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Lesson":
        return cls(**{**stored, "optimisation": Optimisation(**stored["optimisation"])})


def made_up(student: Model, count: int) -> Tensor:
    """Inputs that need no data and no teacher."""
    if student.spec.kind == "text":
        tokens = torch.randint(4, 12, (count, min(_USUAL_TOKENS, student.spec.shape[0])))
        return tokens.where(tokens != student.spec.pad, 3).to(student.standardise.mean.device)
    like = torch.empty(count, *student.spec.shape, device=student.standardise.mean.device)
    return dead_leaves(like) if student.spec.kind == "image" else student.standardise.undo(drifting_noise(like))


def mild_crop(student: Model) -> Crop:
    return Crop((0.75, 1.0), time_only=student.spec.kind != "image")


def reframing(student: Model) -> nn.Sequential:
    """Changes that make more inputs out of generated ones."""
    if student.spec.kind == "image":
        return nn.Sequential(Resize((0.6, 1.1), shift=0.1), Flip())
    return nn.Sequential(Crop((0.6, 1.0), time_only=True))


def tapped(student: Model, teacher: Teacher) -> tuple[Taps, Taps]:
    example = made_up(student, 2)
    with evaluating(student, example.device):
        return Taps(student, example), Taps(teacher.network, example)


class Distilling(Method):
    """Subclasses find the inputs. A student with no classes learns the teacher's features instead of its logits."""

    agreement: Tensor
    balance: Tensor
    shown: Tensor
    lessons: Tensor
    shown_samples = 20
    """How many inputs are kept for the report."""
    first_lesson_at = 0.0
    """The share of the run that goes by before the student starts."""

    def __init__(self, student: Model, teacher: Teacher, lesson: Lesson) -> None:
        super().__init__()
        self.student, self.teacher, self.lesson = student, teacher, lesson
        self._own, self._theirs = tapped(student, teacher)
        self.sizes = [size for size in self._own.sizes if size in self._theirs.sizes][-_MATCHED_MAPS:]
        self._student_names: tuple[str, ...] = ()
        self.translators = nn.ModuleList()
        if lesson.inner:
            with evaluating(student, torch.device("cpu")), torch.no_grad():
                x = made_up(student, 2)
                for own, theirs in self._inner_pairs(self.guess(x), self.ask(x)):
                    # An identity, since inherited channels start as the teacher's first ones.
                    self.translators.append(translator := nn.Linear(own.shape[-1], theirs.shape[-1]))
                    nn.init.eye_(translator.weight)
        self.register_buffer("agreement", torch.tensor(0.0))
        self.register_buffer("balance", torch.zeros(len(student.classes)))
        self.register_buffer("shown", torch.zeros(min(self.shown_samples, lesson.batch_size), *student.spec.shape))
        self.register_buffer("lessons", torch.tensor(0))

    def move_to(self, device: torch.device) -> None:
        super().move_to(device)
        self.teacher.move_to(device)

    def own_optimisers(self) -> dict[str, Optimizer]:
        """Those of whatever makes the inputs."""
        return {}

    def optimisers(self) -> dict[str, Optimizer]:
        optimisation, translating = self.lesson.optimisation, list(self.translators.parameters())
        # Orthogonalising these would take longer than the rest of a step.
        wide = {p for p in translating if p.ndim > 1 and min(p.shape) > _WIDEST_ORTHOGONALISED}
        learners = optimisation.build(p for p in (*self.student.parameters(), *translating) if p not in wide)
        if wide:
            learners["wide"] = torch.optim.Adam([p for p in translating if p in wide], _RATE_OF_WIDE, fused=True)
        self._student_names = tuple(learners)
        return learners | self.own_optimisers()

    def rate_factor(self, optimiser: str, fraction: float) -> float:
        if optimiser not in self._student_names:
            return 1.0
        return self.lesson.optimisation.rate_factor(
            max(fraction - self.first_lesson_at, 0) / (1 - self.first_lesson_at)
        )

    def guess(self, x: Tensor) -> Answer:
        return self._own(x, self.sizes)

    def ask(self, x: Tensor) -> Answer:
        answer = self._theirs(x, self.sizes)
        return answer._replace(
            output=answer.of_width(len(self.student.classes) or self.student.encoder.embedding_width)
        )

    def _inner_pairs(self, guess: Answer, answer: Answer) -> list[tuple[Tensor, Tensor]]:
        pairs = [(guess.maps[size], answer.maps[size]) for size in self.sizes]
        if self.student.classes and guess.features is not None and answer.features is not None:
            pairs.append((guess.features, answer.features))
        return pairs

    def student_loss(self, guess: Answer, answer: Answer) -> Tensor:
        target = answer.output.detach()
        if self.student.classes:
            # Over the spread of the logits, so that a bold teacher's do not drown its features.
            spread = target.var(1).mean() + 1e-8 if self.lesson.inner else 1
            loss = divergence(guess.output, target, self.lesson.temperature).mean() / spread
        else:
            loss = unexplained(guess.output, target)
        if self.lesson.inner:
            for translator, (own, theirs) in zip(self.translators, self._inner_pairs(guess, answer), strict=True):
                loss = loss + _WEIGHT_OF_FEATURES * unexplained(translator(own), theirs.detach())
        return loss

    def teach(self, x: Tensor, answer: Answer | None = None, guess: Answer | None = None) -> Update:
        """The student's update on `x`. Passes that have been made already are reused."""
        with torch.no_grad():
            answer = answer or self.ask(x)
        guess = guess or self.guess(x)
        self.observe(x, guess.output, answer.output)
        return Update(self.student_loss(guess, answer), self._student_names)

    @torch.no_grad()
    def observe(self, x: Tensor, guess: Tensor, answer: Tensor) -> None:
        self.lessons += 1
        weight = (1 / self.lessons).clamp(min=0.02)
        if self.shown_samples:
            self.shown[: len(x)] = x[: len(self.shown)]
        if self.student.classes:
            self.agreement.lerp_((guess.argmax(1) == answer.argmax(1)).float().mean(), weight)
            self.balance.lerp_(F.one_hot(answer.argmax(1), len(self.balance)).float().mean(0), weight)
        else:
            self.agreement.lerp_(centred_cosine(guess, answer), weight)

    def metrics(self) -> dict[str, float]:
        return {"agreement": 100 * self.agreement.item()}

    def in_range(self, x: Tensor) -> Tensor:
        return x.clamp(0, 1) if self.student.spec.kind == "image" else x


def centred_cosine(guess: Tensor, answer: Tensor) -> Tensor:
    """The mean cosine about the teacher's mean, which a student that gives one answer to everything cannot earn."""
    centre = answer.mean(0)
    return F.cosine_similarity(guess - centre, answer - centre).mean()
