"""The translation game: a sender translates into a pivot language, and a receiver from that into a third.

Play rewards only the third language, so the pivot is free to drift from the human one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.data import InputSpec
from sparring.data.text.tokens import tokenised, tokenizer_of
from sparring.storage.saved import Saved
from sparring.text.games.iterated_learning import Game
from sparring.text.scores import bleu
from sparring.text.sequences import Translator
from sparring.text_marks import PAD

SOURCE, PIVOT, TARGET = range(3)
_MOST_HELD_OUT, _TEMPERATURE = 500, 0.5
_NEAR_IN_LENGTH = 1000


class Translators(Saved):
    """`taught` is the most lines that they were pretrained on."""

    def __init__(self, specs: Sequence[InputSpec], width: int, taught: int | None = None) -> None:
        super().__init__()
        self.specs, self.width, self.taught = specs, width, taught
        source, pivot, target = (tokenizer_of(spec).get_vocab_size() for spec in specs)
        self.sender, self.receiver = Translator(source, pivot, width), Translator(pivot, target, width)

    @torch.no_grad()
    def translate(self, texts: Sequence[str]) -> tuple[list[str], list[str]]:
        """The sender's messages, and what the receiver makes of them."""
        tokens = torch.from_numpy(tokenised(texts, self.specs[SOURCE]).padded(np.arange(len(texts)), PAD))
        messages, results = [], []
        for part in tokens.to(self.sender.exit.weight.device).split(50):
            message = self.sender.write(part[:, : int((part != PAD).sum(1).max())])[0]
            messages += tokenizer_of(self.specs[PIVOT]).decode_batch(message.tolist())
            results += tokenizer_of(self.specs[TARGET]).decode_batch(self.receiver.write(message)[0].tolist())
        return messages, results

    def description(self) -> dict[str, Any]:
        languages = [spec.to_json() for spec in self.specs]
        return {"kind": "translators", "languages": languages, "width": self.width, "taught": self.taught}

    @classmethod
    def described(cls, stored: dict[str, Any], encoder: Any = None) -> Translators:
        return cls(list(map(InputSpec.from_json, stored["languages"])), stored["width"], stored.get("taught"))


def parts_of(count: int, most_taught: int | None) -> list[np.ndarray]:
    """The rows that are held out, those for pretraining, and those for play, whose pivot is never read."""
    rows, held = np.random.default_rng(0).permutation(count), min(_MOST_HELD_OUT, count // 10)
    return np.split(rows, [held, held + min((count - held + 1) // 2, most_taught or count)])


def translation_game(
    corpus: Sequence[Sequence[str]], agents: Translators, batch_size: int, device: torch.device
) -> Game:
    sides = [tokenised(texts, spec) for texts, spec in zip(corpus, agents.specs, strict=True)]
    held_out, *others = parts_of(len(corpus[SOURCE]), agents.taught)
    taught, played = (rows[np.argsort(sides[SOURCE].lengths[rows], kind="stable")] for rows in others)

    def draw(rows: np.ndarray, *languages: int) -> list[Tensor]:
        near = torch.randint(len(rows), ()) + torch.randint(_NEAR_IN_LENGTH, (batch_size,))
        return [
            torch.from_numpy(sides[each].padded(rows[near.numpy() % len(rows)], PAD)).to(device) for each in languages
        ]

    def supervised(agents: Translators, step: int = 0) -> Tensor:
        source, pivot, target = draw(taught, SOURCE, PIVOT, TARGET)
        return agents.sender.loss(agents.sender.read(source), pivot) + agents.receiver.loss(
            agents.receiver.read(pivot), target
        )

    def task(agents: Translators) -> Tensor:
        source, target = draw(played, SOURCE, TARGET)
        return agents.receiver.loss(agents.receiver.read(*agents.sender.write(source, _TEMPERATURE)), target)

    @torch.no_grad()
    def overheard(teacher: Translators) -> tuple[Tensor, Tensor, Tensor]:
        source, target = draw(played, SOURCE, TARGET)
        return source, teacher.sender.write(source)[0], target

    def sender(student: Translators, teacher: Translators) -> Tensor:
        source, message, _ = overheard(teacher)
        return student.sender.loss(student.sender.read(source), message)

    def receiver(student: Translators, teacher: Translators) -> Tensor:
        _, message, target = overheard(teacher)
        return student.receiver.loss(student.receiver.read(message), target)

    def scores(agents: Translators) -> dict[str, float]:
        source, pivot, target = ([texts[row] for row in held_out] for texts in corpus)
        messages, results = agents.translate(source)
        return {"held-out task": bleu(results, target), "held-out language": bleu(messages, pivot)}

    return Game(task, (sender, receiver), supervised, scores, supervised)
