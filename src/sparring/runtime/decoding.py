"""From a model's named outputs to the columns of `predict`, with NumPy alone."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sparring.errors import SparringError

Arrays = Mapping[str, np.ndarray]
Columns = dict[str, np.ndarray]
Pooling = Literal["mean", "largest", "stretches"]

USUAL_FALSE_ALARMS = 0.05
FALSE_ALARM_RATES = (0.0001, 0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
"""A model stores the threshold of its novelty for each of these."""
# Short of 1, so that the likeliest class stays the likeliest.
_MOST_DOUBT = 0.99


def check_false_alarms(rate: float | None) -> None:
    if rate is not None and not FALSE_ALARM_RATES[0] <= rate <= FALSE_ALARM_RATES[-1]:
        raise SparringError(f"--false-alarms is a share from 0.0001 to 0.5, such as 0.01 for 1%; not {rate:g}.")


def pool(values: np.ndarray, items: np.ndarray, how: Pooling = "mean") -> np.ndarray:
    """A row for each clip, from a row for each window. `items` ascends, and names each window's clip."""
    _, firsts, counts = np.unique(items, return_index=True, return_counts=True)
    if len(firsts) == len(items):
        return values
    if how == "stretches":
        return np.stack([clip.reshape(values.shape[1], -1).max(1) for clip in np.split(values, firsts[1:])])
    if how == "largest":
        return np.maximum.reduceat(values, firsts)
    return (np.add.reduceat(values, firsts).T / counts.astype(values.dtype)).T


class Decoder:
    """`description` is a model's `decoding()`. `false_alarms` replaces the rate that the model was fitted for."""

    exclusive = False
    """Whether a sample has exactly one of the names."""

    def __init__(self, description: Mapping[str, Any], false_alarms: float | None = None) -> None:
        check_false_alarms(false_alarms)
        self.description, self.task, self.names = description, description["task"], description.get("names", [])
        self._names = np.array(self.names)
        self.threshold: float | None = None
        """Of `novelty`, for a model that has learned what is usual."""
        if thresholds := description.get("thresholds"):
            rate = false_alarms or description.get("false_alarms", USUAL_FALSE_ALARMS)
            self.threshold = float(np.interp(np.log(rate), np.log(FALSE_ALARM_RATES), thresholds))
            rare = thresholds[FALSE_ALARM_RATES.index(USUAL_FALSE_ALARMS)]
            self.doubt = rare, max(rare - thresholds[-1], 1e-6), _MOST_DOUBT
            """The novelty at which doubt of the labels begins, how much more makes it whole, and its limit."""
        elif false_alarms:
            raise SparringError("This model has not learned what is usual, so --false-alarms does not apply to it.")

    def pooled(self, arrays: Arrays, items: np.ndarray) -> Columns:
        return {name: pool(values, items, self.pooling(name)) for name, values in arrays.items()}

    def pooling(self, output: str) -> Pooling:
        return "mean"

    def columns(self, arrays: Arrays) -> Columns:
        raise NotImplementedError

    def row(self, arrays: Arrays) -> dict[str, Any]:
        """`columns` for a single row, as Python's own values."""
        return {name: column[0].item() for name, column in self.columns(arrays).items()}

    def probabilities(self, arrays: Arrays) -> np.ndarray:
        """Calibrated, with a column for each of `names`."""
        raise SparringError("This needs a model of classes or tags.")

    @property
    def event_names(self) -> list[Any]:
        """What its events are called. Empty if it has none."""
        return []

    def evidence(self, arrays: Arrays, unknown: np.ndarray) -> np.ndarray:
        """For each window, the probability of each of `event_names`, and last whether to doubt them all."""
        return np.column_stack([self.probabilities(arrays), unknown])

    def strangeness(self, arrays: Arrays) -> Columns:
        if self.threshold is None:
            return self._strangeness_unlearned(arrays)
        return {"novelty": arrays["novelty"], "unknown": ~(arrays["novelty"] <= self.threshold)}

    def _strangeness_unlearned(self, arrays: Arrays) -> Columns:
        count = len(next(iter(arrays.values())))
        return {"novelty": np.full(count, np.nan, np.float32), "unknown": np.zeros(count, bool)}


class ClassDecoder(Decoder):
    exclusive = True

    @property
    def event_names(self) -> list[Any]:
        return self.names

    def columns(self, arrays: Arrays) -> Columns:
        probabilities = self.probabilities(arrays)
        answer = {"class": self._answer(arrays["logits"]), "confidence": self._confidence(probabilities)}
        return answer | self.strangeness(arrays) | self._each(probabilities)

    def probabilities(self, arrays: Arrays) -> np.ndarray:
        sure, unsure = self._from_logits(arrays["logits"] / self.description.get("temperature", 1.0))
        if self.threshold is None:
            return sure
        # Past the usual threshold, the labels say less and less of a sample.
        rare, span, most = self.doubt
        return sure + np.fmax(np.fmin((arrays["novelty"] - rare) / span, most), 0)[:, None] * (unsure - sure)

    def row(self, arrays: Arrays) -> dict[str, Any]:
        """For one row, NumPy's overhead would be as much as a small network's work."""
        if not self.exclusive:
            return super().row(arrays)
        (logits,), temperature = arrays["logits"].tolist(), self.description.get("temperature", 1.0)
        top = max(logits)
        odds = [math.exp((logit - top) / temperature) for logit in logits]
        scale, least = 1 / sum(odds), 0.0
        if self.threshold is None:
            novelty, unknown = 1 - scale, scale < 0.5
        else:
            novelty, (rare, span, most) = arrays["novelty"].item(), self.doubt
            unknown, doubt = (
                not novelty <= self.threshold,
                0.0 if novelty <= rare else min(most, (novelty - rare) / span),
            )
            scale, least = scale * (1 - doubt), doubt / len(odds)
        answer = {
            "class": self.names[logits.index(top)],
            "confidence": scale + least,
            "novelty": novelty,
            "unknown": unknown,
        }
        for column, odd in zip(self._probability_columns, odds, strict=True):
            answer[column] = odd * scale + least
        return answer

    @cached_property
    def _probability_columns(self) -> list[str]:
        return [f"p_{name}" for name in self.names]

    def _from_logits(self, logits: np.ndarray) -> tuple[np.ndarray, float]:
        """The probabilities, and what each would be if nothing were known."""
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True), 1 / len(self.names)

    def _answer(self, logits: np.ndarray) -> np.ndarray:
        return self._names[logits.argmax(1)]

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(1)

    def _each(self, probabilities: np.ndarray) -> Columns:
        return dict(zip(self._probability_columns, probabilities.T, strict=True))

    def _strangeness_unlearned(self, arrays: Arrays) -> Columns:
        confidence = self._confidence(self.probabilities(arrays))
        return {"novelty": 1 - confidence, "unknown": confidence < 0.5}


class TagDecoder(ClassDecoder):
    exclusive = False

    def pooling(self, output: str) -> Pooling:
        """If tags were learned from spans of time, a clip has those of any of its windows."""
        return "largest" if output == "logits" and "durations" in self.description else "mean"

    def _from_logits(self, logits: np.ndarray) -> tuple[np.ndarray, float]:
        return 0.5 + 0.5 * np.tanh(logits / 2), 0.5

    def _answer(self, logits: np.ndarray) -> np.ndarray:
        return np.array([";".join(map(str, self._names[present])) for present in logits > 0])

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """That every tag is right."""
        return np.maximum(probabilities, 1 - probabilities).prod(1)


class NumberDecoder(Decoder):
    def columns(self, arrays: Arrays) -> Columns:
        each = [self._quantity(index, values) for index, values in enumerate(arrays["values"].T)]
        named = {
            f"{column}_{name}": values
            for name, columns in zip(self.names, each, strict=True)
            for column, values in columns.items()
        }
        return each[0] | self.strangeness(arrays) | (named if len(each) > 1 else {})

    def _quantity(self, index: int, values: np.ndarray) -> Columns:
        limits, intervals = self.description.get("limits"), self.description.get("intervals")
        low, high = limits[index] if limits else (None, None)
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        value = values.clip(low, high)
        reach = np.interp(values, *intervals[index]).astype(values.dtype) if intervals else np.nan
        return {"value": value, "low": (value - reach).clip(low, high), "high": (value + reach).clip(low, high)}


class AnomalyDecoder(Decoder):
    @property
    def event_names(self) -> list[Any]:
        return ["anomaly"]

    def evidence(self, arrays: Arrays, unknown: np.ndarray) -> np.ndarray:
        return np.column_stack([unknown, 0 * unknown])

    def pooling(self, output: str) -> Pooling:
        """A clip is as strange as its strangest window, and its parts are then shares of the whole clip."""
        return "stretches" if output == "parts" else "largest"

    def columns(self, arrays: Arrays) -> Columns:
        if "parts" not in arrays:
            return self.strangeness(arrays)
        parts = arrays["parts"]
        each = {f"novelty_{name}": column for name, column in zip(self.names, parts.T, strict=True)}
        return self.strangeness(arrays) | {"strangest": self._names[parts.argmax(1)]} | each


_DECODERS = {"classes": ClassDecoder, "tags": TagDecoder, "number": NumberDecoder, "anomaly": AnomalyDecoder}


def decoder_for(description: Mapping[str, Any], false_alarms: float | None = None) -> Decoder:
    if description["task"] not in _DECODERS:
        raise SparringError("This model has no classifier. Make one with `probe --out` or `train`.")
    return _DECODERS[description["task"]](description, false_alarms)
