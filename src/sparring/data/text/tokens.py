"""Text as token ids of any length."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sparring.data.notes import Notes
from sparring.data.request import Decoded, Request
from sparring.data.spec import InputSpec
from sparring.data.text.sentences import from_files, from_memory
from sparring.extras import need
from sparring.settings import Reading
from sparring.text_marks import PAD

_TEXTS_AT_A_TIME = 20_000
_MOST_MARKS = 4


class Ragged(NamedTuple):
    """Sequences laid end to end."""

    tokens: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, sequences: Iterable[Sequence[int]]) -> Ragged:
        lengths: list[int] = []

        def counted(sequence: Sequence[int]) -> Sequence[int]:
            lengths.append(len(sequence))
            return sequence

        tokens = np.fromiter(chain.from_iterable(map(counted, sequences)), np.int32)
        sizes = np.array(lengths, np.int64)
        return cls(tokens, sizes.cumsum() - sizes, sizes)

    def padded(self, rows: np.ndarray, pad: int) -> np.ndarray:
        places = np.arange(max(self.lengths[rows].max(), 1))
        found = self.tokens.take(self.starts[rows, None] + places, mode="clip")
        real = places < self.lengths[rows, None]
        return np.where(real, found, pad).astype(np.int64)


@lru_cache(4)
def tokenizer_of(spec: InputSpec) -> Any:
    tokenizer = need("tokenizers", "text").Tokenizer.from_str(spec.tokenizer)
    tokenizer.no_padding()
    tokenizer.enable_truncation(spec.shape[0])
    tokenizer.encode_special_tokens = True  # so that a typed "[PAD]" is only text
    return tokenizer


@lru_cache(4)
def marks_of(spec: InputSpec) -> tuple[list[int], list[int]]:
    """The tokens that the tokenizer puts before and after every text."""
    marked = tokenizer_of(spec).encode("a")
    opening, closing = marked.special_tokens_mask.index(0), marked.special_tokens_mask[::-1].index(0)
    return marked.ids[:opening], marked.ids[len(marked) - closing :]


def text_spec(tokenizer: str | None, most_tokens: int, pad: int = PAD) -> InputSpec:
    return InputSpec("text", (most_tokens,), (), (), tokenizer=tokenizer, pad=pad)


def tokenised(texts: Sequence[str], spec: InputSpec) -> Ragged:
    encode = tokenizer_of(spec).encode_batch_fast
    parts = (encode(texts[start : start + _TEXTS_AT_A_TIME]) for start in range(0, len(texts), _TEXTS_AT_A_TIME))
    return Ragged.of(each.ids for part in parts for each in part)


class _OnDemand:
    """A short run or a report looks at few texts of a corpus. All are tokenised once half as many were asked for."""

    def __init__(self, texts: list[str], spec: InputSpec) -> None:
        self._texts, self._spec, self._asked = texts, spec, 0
        self._whole = None if spec.tokenizer else Ragged(*np.broadcast_to(1, (3, len(texts))))

    def _holding(self, rows: np.ndarray) -> tuple[Ragged, np.ndarray]:
        self._asked += len(rows)
        if self._whole is None and 2 * self._asked > len(self._texts):
            self._whole = tokenised(self._texts, self._spec)
        if self._whole is None:
            return tokenised([self._texts[row] for row in rows], self._spec), np.arange(len(rows))
        return self._whole, rows

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        ragged, rows = self._holding(rows)
        return ragged.lengths[rows]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        ragged, rows = self._holding(rows)
        return ragged.padded(rows, self._spec.pad)


def tokens_of(texts: list[str], ids: pd.Series, spec: InputSpec, report: Notes) -> _OnDemand:
    tokens, most = _OnDemand(texts, spec), spec.shape[0]
    if spec.tokenizer:
        sizes = np.fromiter(map(len, map(str.encode, texts)), int)
        long = np.flatnonzero(sizes + _MOST_MARKS >= most)  # a token takes at least a byte
        if len(cut := long[tokens.lengths(long) >= most]):
            report.note(f"Only the first {most} tokens of a long text are read", *ids.iloc[cut])
    return tokens


def read(request: Request, source: Any = None) -> Decoded:
    """Without a model's tokenizer there are only the `texts`, and no batches."""
    request.expect("text")
    table = from_files(request) if source is None else from_memory(source, request)
    spec, texts = request.spec or text_spec(None, 1), table["text"].tolist()
    content = hashlib.sha256("\n".join(texts).encode()).hexdigest()
    found, table.attrs = Reading(**{str(part): value for part, value in table.attrs.items()}), {}
    tokens, table = tokens_of(texts, table["id"], spec, request.report), table.drop(columns="text")
    return Decoded(spec, tokens.padded, table, content, lengths=tokens.lengths, texts=texts, found=found)
