"""What label columns mean: one class, several tags, or quantities."""

import re
import unicodedata
from collections import defaultdict
from functools import reduce
from typing import Any, Literal

import numpy as np
import pandas as pd

from sparring.data.notes import Notes, some
from sparring.data.numbers import numbers_of
from sparring.data.request import Request
from sparring.data.values import as_text
from sparring.errors import SparringError

Settled = Literal["classes", "tags", "number"]

TAG_MARK = ";"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER_LIKE = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,' \u00a0]*(e[-+]?\d+)?\)?", re.IGNORECASE)
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n"}


def settle(
    columns: pd.DataFrame, request: Request, changing: bool = False, names: bool = False
) -> tuple[Settled | None, pd.DataFrame]:
    """The task, and its `label`; for quantities also each `label:NAME`.

    Unless the request names the task, fractions are quantities, as are whole numbers that keep `changing`.
    `names`, such as those of folders, are never quantities.
    """
    asked = "classes" if request.task == "anomaly" else request.task
    columns = columns.reset_index(drop=True)
    if len(columns.columns) > 1 and asked != "number" and (tags := _flagged(columns)) is not None:
        several, none = tags.str.contains(TAG_MARK).any(), (tags == "").fillna(False)
        if asked == "tags" or (asked == "auto" and (several or none.mean() > 0.1)):
            return "tags", tags.to_frame("label")
        return "classes", as_categories(tags.mask(none)).to_frame("label")
    if asked == "number" or (asked == "auto" and not names):
        numbers = {name: _numbers(cells, request, asked == "number") for name, cells in columns.items()}
        if all(values is not None for values in numbers.values()):
            found = pd.DataFrame(numbers)
            if found.isna().all(axis=None):
                return None, as_categories(found.iloc[:, 0]).to_frame("label")
            if asked == "number" or changing or len(numbers) > 1 or (found.fillna(0) % 1 != 0).any(axis=None):
                return "number", found.assign(label=found.iloc[:, 0])
    if len(columns.columns) > 1:
        each = (as_categories(cells).astype("string").fillna("") for _, cells in columns.items())
        columns = reduce(lambda left, right: left + TAG_MARK + right, each).str.strip(TAG_MARK).to_frame()
    codes, texts = _distinct(columns.iloc[:, 0])
    if not any(texts):
        return None, _taken(texts, codes).to_frame("label")
    if asked == "tags" or (asked == "auto" and any(TAG_MARK in text for text in texts if text)):
        return "tags", _taken(_tags(texts, codes, request.report), codes, as_integers=False).to_frame("label")
    texts = alike_merged(texts if names else _without_placeholder(texts, request), codes, request.report)
    return "classes" if any(texts) else None, _taken(texts, codes).to_frame("label")


def as_categories(values: pd.Series) -> pd.Series:
    codes, texts = _distinct(values)
    return _taken(texts, codes)


def _distinct(values: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    if values.dtype == object and isinstance(next(iter(values), None), list | tuple | set | np.ndarray):
        values = values.map(lambda tags: TAG_MARK + TAG_MARK.join(map(str, tags)), na_action="ignore")
    codes, distinct = pd.factorize(values)
    return codes, [as_text(value) for value in distinct]


def _taken(texts: list[str | None], codes: np.ndarray, as_integers: bool = True) -> pd.Series:
    """Integers if every value is written as one, and text otherwise, so that "01" is never 1."""
    if as_integers and any(texts) and all(text is None or _PLAIN_INTEGER.fullmatch(text) for text in texts):
        names: Any = pd.array([None if text is None else int(text) for text in texts], dtype="Int64")
    else:
        names = pd.array(texts, dtype="string")
    return pd.Series(names.take(codes, allow_fill=True))


def _numbers(cells: pd.Series, request: Request, required: bool) -> np.ndarray | None:
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        values = cells.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)
    codes, texts = _distinct(cells)
    words = [text for text in texts if text and not _NUMBER_LIKE.fullmatch(text)]
    if not required and len(words) > len(texts) / 20:
        return None
    numbers = numbers_of(texts, request.reading) if any(texts) else np.full(len(texts), np.nan)
    fractions = any(re.search(r"\d[.,]\d", text or "") for text in texts)
    if numbers is None and (required or (words and fractions)):
        remedy = "" if required else " Mend them, or give --task classes."
        raise SparringError(f"The labels are to be numbers, but some are not: {some(words or texts)}.{remedy}")
    return None if numbers is None else np.append(np.where(np.isfinite(numbers), numbers, np.nan), np.nan)[codes]


def _flagged(columns: pd.DataFrame) -> pd.Series | None:
    """The names of the columns that are set in each row, if all hold only yes and no."""
    tags, known = np.full(len(columns), "", object), np.zeros(len(columns), bool)
    for name, cells in columns.items():
        codes, texts = _distinct(cells)
        words = [text and text.casefold() for text in texts]
        if not set(words) <= {*_YES, *_NO, None}:
            return None
        tags[np.array([word in _YES for word in [*words, None]])[codes]] += TAG_MARK + str(name).partition(":")[2]
        known |= np.array([word is not None for word in [*words, None]])[codes]
    return pd.Series(tags, dtype="string").str.removeprefix(TAG_MARK).where(known)


def _tags(texts: list[str | None], codes: np.ndarray, notes: Notes) -> list[str | None]:
    """Each in one order and spelling. Where no cell has the usual mark, commas or bars part them."""
    marks = TAG_MARK if any(TAG_MARK in text for text in texts if text) else ",|"
    split = [[as_text(tag.strip(" []'\"")) for tag in re.split(f"[{marks}]", text or "")] for text in texts]
    uses = np.bincount(codes[codes >= 0], minlength=len(texts))
    each = [tag for tags in split for tag in tags]
    spelled = iter(alike_merged(each, np.repeat(np.arange(len(each)), np.repeat(uses, list(map(len, split)))), notes))
    joined = [TAG_MARK.join(sorted({tag for _ in tags if (tag := next(spelled))})) for tags in split]
    return [text and own for text, own in zip(texts, joined, strict=True)]


def _without_placeholder(texts: list[str | None], request: Request) -> list[str | None]:
    """-1 marks the unlabelled, except beside only 1, among words or other negatives, or as a text's sentiment."""
    others = set(texts) - {None, "-1"}
    is_sentiment = others == {"0", "1"} and request.kind == "text"
    if "-1" not in texts or others == {"1"} or is_sentiment or not all(text and text.isdigit() for text in others):
        return texts
    request.report.note("The label -1 is taken as no label")
    return [None if text == "-1" else text for text in texts]


def alike_merged(texts: list[str | None], codes: np.ndarray, notes: Notes) -> list[str | None]:
    """`Walk` and `walk.` are `walk`, if that is commonest. `A` and `a`, or the chords `AM` and `Am`, stay apart."""
    uses: dict[str, int] = defaultdict(int)
    for text, count in zip(texts, np.bincount(codes[codes >= 0], minlength=len(texts)).tolist(), strict=True):
        uses[text or ""] += count
    spellings = defaultdict(list)
    for text in filter(None, uses):
        spellings[unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text].append(text)
    merged: dict[str | None, str] = {}
    for key, alike in spellings.items():
        letters = sum(map(str.isalpha, key))
        if len(alike) > 1 and (letters > 2 or (letters == 2 and (key in alike or key in ("no", "ok", "on", "up")))):
            merged |= dict.fromkeys(
                alike, min(alike, key=lambda text: (-uses[text], text != key, len(text.encode()), text))
            )
            notes.note("Labels that differ only in spelling are one class", " / ".join(alike))
    return [merged.get(text, text) for text in texts]
