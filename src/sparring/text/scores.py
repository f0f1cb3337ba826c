"""Scores of written text, and the plain samplers that a generator has to beat."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from sparring.extras import need


def _grams(items: Sequence[Any], n: int) -> list[Any]:
    return [items[start : start + n] for start in range(len(items) - n + 1)]


def _has_words(texts: Sequence[str]) -> bool:
    """Scripts that use no spaces are scored by character."""
    return sum(text.count(" ") for text in texts) * 20 > sum(map(len, texts))


def bleu(written: Sequence[str], references: Sequence[str]) -> float:
    """Corpus BLEU from 0 to 100, with one reference for each text."""
    metric = need("sacrebleu", "text").BLEU(tokenize="13a" if _has_words(references) else "char", force=True)
    return round(float(metric.corpus_score(list(written), [list(references)]).score), 2)


class RealText:
    """A corpus that samples are compared with as a whole."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self._split = texts, str.split if _has_words(texts) else list
        self._characters = [Counter(chain.from_iterable(_grams(text, n) for text in texts)) for n in range(1, 5)]
        words = [tuple(self._split(text)) for text in texts]
        self._words = [set(chain.from_iterable(_grams(text, n) for text in words)) for n in range(1, 5)]
        # Not a text's last word, which may have been cut short.
        self._whole_words = set(chain.from_iterable(text[:-1] for text in words))

    def scores(self, samples: Sequence[str]) -> dict[str, float]:
        """JS-n in bits between character n-grams; BLEU-n with the corpus as references; two percentages."""
        from scipy.spatial.distance import jensenshannon

        found = {}
        for n, real in enumerate(self._characters, 1):
            own = Counter(chain.from_iterable(_grams(text, n) for text in samples))
            keys = list(real | own)
            apart = jensenshannon([own[k] for k in keys], [real[k] for k in keys], 2) ** 2 if own and real else 1
            found[f"JS-{n}"] = float(apart)
        words = [tuple(self._split(text)) for text in samples]
        known = [[gram in real for text in words for gram in _grams(text, n)] for n, real in enumerate(self._words, 1)]
        precisions = [sum(hits) / max(len(hits), 1) for hits in known]
        found |= {f"BLEU-{n}": 100 * math.prod(precisions[:n]) ** (1 / n) for n in (2, 3, 4)}
        spelled = [word in self._whole_words for text in words for word in text[:-1] if word.isalpha()]
        found["real words"] = 100 * sum(spelled) / max(len(spelled), 1)
        found["distinct"] = 100 * len(set(samples)) / len(samples)
        return {name: round(value, 3) for name, value in found.items()}

    def independent_characters(self, count: int) -> list[str]:
        draw, frequencies = random.Random(0).choices, self._characters[0]
        lengths = map(len, draw(self.texts, k=count))
        return ["".join(draw(list(frequencies), list(frequencies.values()), k=length)) for length in lengths]

    def trigram_samples(self, count: int) -> list[str]:
        following, choose = defaultdict(list), random.Random(0).choice
        for gram in chain.from_iterable(_grams(f"\n\n{text}\n", 3) for text in self.texts):
            following[gram[:2]].append(gram[2])
        longest, samples = max(map(len, self.texts)), []
        for _ in range(count):
            text = "\n\n"
            while len(text) < longest + 2 and (character := choose(following[text[-2:]])) != "\n":
                text += character
            samples.append(text[2:])
        return samples


def held_out_rows(texts: Sequence[str], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and a tenth of the distinct texts, at most `most`, of which training sees no copy."""
    codes, distinct = pd.factorize(np.array(texts, object))
    last_rows = np.zeros(len(distinct), int)
    np.maximum.at(last_rows, codes, np.arange(len(texts)))
    held = np.random.default_rng(0).permutation(last_rows)[: min(most, len(distinct) // 10)]
    return np.flatnonzero(~np.isin(codes, codes[held])), np.sort(held)
