"""How well found events agree with labelled ones. Both are tables of `file`, `start`, `end` and `class`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions
from sparring.runtime.predicting import find_events, read_for_events

LEAST_OVERLAP = 0.5


def score_events(
    network: Network, samples: Samples, left_out: Iterable[str] = (), false_alarms: float | None = None
) -> dict[str, float]:
    """Of `predict --events` on the recordings that have labelled spans, except for those that are `left_out`."""
    truth = samples.spans().rename(columns={"label": "class"})
    truth = truth[~truth["file"].isin(set(left_out))]
    if truth.empty:
        return {}
    options = replace(PredictOptions(**samples.reading.chosen()), events=True, false_alarms=false_alarms, hop=None)
    found, background = find_events(network, read_for_events(network, samples.source, options), options)
    found, truth = found[found["file"].isin(truth["file"])], truth[~truth["class"].astype(str).isin(background)]
    scores = {"event_f1": round(event_f1(found, truth), 4), "second_f1": round(second_f1(found, truth), 4)}
    return scores | {"events": len(found), "labelled_events": len(truth)}


def event_f1(found: pd.DataFrame, truth: pd.DataFrame) -> float:
    """An event is right if it shares at least half of its union with a labelled one, which counts only once."""
    right = 0
    for ours, theirs in _by_file_and_class(found, truth):
        taken = np.zeros(len(theirs), bool)
        ours = ours[np.argsort(ours[:, 0])]
        for start, end in ours:
            shared = np.minimum(end, theirs[:, 1]) - np.maximum(start, theirs[:, 0])
            union = np.maximum(end, theirs[:, 1]) - np.minimum(start, theirs[:, 0])
            if len(fitting := np.flatnonzero(~taken & (shared >= LEAST_OVERLAP * union))):
                taken[fitting[0]] = True
        right += int(taken.sum())
    return 2 * right / max(len(found) + len(truth), 1)


def second_f1(found: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Over each class and each whole second; a class is present in a second that any of its events touches."""
    both = total = 0
    for pair in _by_file_and_class(found, truth):
        ours, theirs = map(_seconds, pair)
        both, total = both + len(np.intersect1d(ours, theirs)), total + len(ours) + len(theirs)
    return 2 * both / max(total, 1)


def _seconds(spans: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([np.empty(0), *(np.arange(np.floor(start), end) for start, end in spans)]))


def _by_file_and_class(found: pd.DataFrame, truth: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    ours, theirs = (
        {
            key: spans[["start", "end"]].to_numpy(float)
            for key, spans in table.groupby([table["file"], table["class"].astype(str).str.casefold()])
        }
        for table in (found, truth)
    )
    none = np.empty((0, 2))
    return ((ours.get(key, none), theirs.get(key, none)) for key in ours.keys() | theirs.keys())
