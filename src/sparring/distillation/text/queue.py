"""The texts that the teacher of a BiLSTM is asked about."""

import numpy as np

from sparring.data import InputSpec
from sparring.data.text.tokens import Ragged, marks_of, tokenizer_of
from sparring.distillation.text.method import ASKED_AT_A_TIME
from sparring.distillation.text.phrases import rare_words, recombined

_MADE_FOR_EACH_REAL, _MOST_MADE = 20, 300_000
_SORTED_TOGETHER = 64 * ASKED_AT_A_TIME


def teacher_queue(texts: list[list[int]], spec: InputSpec, most_made: int, seed: int) -> Ragged:
    """The real texts, then rare words, then made-up texts. Neighbours have one length, so that none is padded."""
    rng, tokenizer = np.random.default_rng(seed), tokenizer_of(spec)
    before, after = marks_of(spec)
    opening, closing = len(before), len(after)
    real = list(dict.fromkeys(tuple(texts[row]) for row in rng.permutation(len(texts))))
    bodies = [np.array(text[opening : len(text) - closing], np.int64) for text in real]
    count, room = min(_MADE_FOR_EACH_REAL * len(real), _MOST_MADE, most_made), spec.shape[0] - opening - closing
    words = [[word] for word in rare_words(tokenizer, np.concatenate(bodies))[: count // 4]]
    made = [*words, *(body[:room].tolist() for body in recombined(bodies, count - len(words), rng))]
    queue = list(dict.fromkeys([*real, *((*before, *body, *after) for body in made)]))
    chunks = (queue[start : start + _SORTED_TOGETHER] for start in range(0, len(queue), _SORTED_TOGETHER))
    return Ragged.of(text for chunk in chunks for text in sorted(chunk, key=len))
