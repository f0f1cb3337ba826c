"""The BiLSTM student, and the texts that its teacher is asked about."""

import re
from typing import Any

import numpy as np

from sparring.data import InputSpec
from sparring.data.text.tokens import Ragged, marks_of, tokenizer_of
from sparring.distillation.options import DistillOptions
from sparring.distillation.text.phrases import rare_words, recombined
from sparring.distillation.text.transfer import ASKED_AT_A_TIME
from sparring.errors import SparringError

_TOKEN_WIDTH, _HIDDEN, _DROPOUT = 64, 80, 0.1
_MADE_FOR_EACH_REAL, _MOST_MADE = 20, 300_000
_SORTED_TOGETHER = 64 * ASKED_AT_A_TIME


def describe_student(name: str, spec: InputSpec) -> dict[str, Any]:
    sizes = re.fullmatch(r"auto|bilstm(?:-([1-9][0-9]{0,3})-([1-9][0-9]{0,3}))?", name)
    if not sizes:
        raise SparringError(
            f"A student of text is bilstm, or bilstm-EMBEDDING-HIDDEN as in bilstm-64-80, not '{name}'."
        )
    widths = {"token_width": int(sizes[1] or _TOKEN_WIDTH), "hidden": int(sizes[2] or _HIDDEN)}
    vocabulary = tokenizer_of(spec).get_vocab_size()
    return {"family": "bilstm", "vocabulary": vocabulary, "pad": spec.pad, **widths, "dropout": _DROPOUT}


def target_names(options: DistillOptions, classifies: bool, labelled: bool) -> tuple[str, ...]:
    if options.loss == "labels" and not labelled:
        raise SparringError("--loss labels needs --labelled FILE.")
    if options.loss in ("logits", "hard") and not classifies:
        raise SparringError(f"The teacher is an encoder, so --loss {options.loss} needs --labelled FILE.")
    if options.loss == "labels" or not classifies:
        return ("labels",) if classifies else ("features",)
    if options.loss == "features":
        raise SparringError("A text classifier's student needs its logits: use --loss both.")
    return (*(("features", "logits") if options.loss in ("auto", "both") else (options.loss,)), *["labels"] * labelled)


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
