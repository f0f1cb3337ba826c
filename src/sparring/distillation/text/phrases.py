"""More texts for a teacher to answer, made from the tokens of real ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_SWAPPED = 0.12


def rare_words(tokenizer: Any, seen: np.ndarray) -> list[int]:
    """Whole words of the vocabulary that the data hardly has, commonest first in most vocabularies."""
    rare = np.flatnonzero(np.bincount(seen, minlength=tokenizer.get_vocab_size()) < 3).tolist()
    words = tokenizer.decode_batch([[token] for token in rare])
    return [token for token, word in zip(rare, words, strict=True) if len(word.strip()) > 2 and word.strip().isalpha()]


def recombined(texts: list[np.ndarray], count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Spans, splices of two texts, and texts with some tokens swapped for others (after Tang and others, 2019)."""
    everything, lengths = np.concatenate(texts), np.array(list(map(len, texts)))
    if not len(everything):
        return
    pairs = rng.choice(len(texts), (count, 2), p=lengths / lengths.sum())
    for (one, other), (kind, start, end) in zip(pairs, rng.random((count, 3)), strict=True):
        first, second = texts[one], texts[other]
        if kind < 0.4:
            yield np.concatenate([first[: int(start * len(first)) + 1], second[int(end * len(second)) :]])
            continue
        begin = int(start * len(first) / 2)
        span = first[begin : begin + max(int((0.3 + 0.7 * end) * len(first)), 1)]
        swaps = everything[rng.integers(len(everything), size=len(span))]
        yield np.where(rng.random(len(span)) < 2 * _SWAPPED * (kind > 0.55), swaps, span)
