"""How well found events agree with labelled ones. Both are tables of `file`, `start`, `end` and `class`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.data.draws import seeded_rows
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions
from sparring.runtime.predicting import find_events, labelled_events, read_for_events

LEAST_OVERLAP = 0.5
# Finding events is four times the work of all other scores, and more events than these hardly move an F1.
_EVENTS_DRAWN, _EVENTS_IN_A_STRETCH = 1000, 25
# In windows, on each side of a stretch, so that the events at its edges are seen whole.
_MARGIN = 4


def score_events(
    network: Network, samples: Samples, left_out: Iterable[str] = (), false_alarms: float | None = None
) -> dict[str, float]:
    """Of `predict --events` on the recordings that have labelled spans, except for those that are `left_out`."""
    if not (files := set(samples.spans()["file"]) - set(left_out)):
        return {}
    options = replace(PredictOptions(**samples.reading.chosen()), events=True, false_alarms=false_alarms, hop=None)
    truth = labelled_events(network, samples, options)
    truth = truth[truth["file"].isin(files)]
    dense, drawn = read_for_events(network, samples.source, options), _Stretches(truth, files)
    windows = dense.table()
    near = np.flatnonzero(drawn.hold(windows, -_MARGIN) | drawn.hold(windows, _MARGIN) | drawn.hold(windows))
    found = find_events(network, dense.at_most(len(near), near), options)
    found, scored = found[drawn.hold(found)], truth[drawn.hold(truth)]
    scores = {"event_f1": round(event_f1(found, scored), 4), "second_f1": round(second_f1(found, scored), 4)}
    return scores | {"events": len(found), "labelled_events": len(scored), "events_not_drawn": len(truth) - len(scored)}


class _Stretches:
    """The labelled recordings, cut before every few events. Of very many events, only some stretches are drawn."""

    def __init__(self, truth: pd.DataFrame, files: set[str]) -> None:
        firsts = truth.loc[truth.groupby("file").cumcount() % _EVENTS_IN_A_STRETCH == 0, ["file", "start"]]
        if eventless := sorted(files - set(truth["file"])):
            firsts = pd.concat([firsts, pd.DataFrame({"file": eventless, "start": 0.0})])
        share = 1 if len(truth) <= 2 * _EVENTS_DRAWN else _EVENTS_DRAWN / len(truth)
        drawn = np.isin(np.arange(len(firsts)), seeded_rows(len(firsts), math.ceil(share * len(firsts))))
        starts = firsts["start"].to_numpy()
        self._of_file = {file: (starts[own[1:]], drawn[own]) for file, own in firsts.groupby("file").indices.items()}

    def hold(self, spans: pd.DataFrame, shift: float = 0) -> np.ndarray:
        """Whether each span's middle, moved by `shift` times its length, lies in a drawn stretch."""
        times = (spans["start"] + (0.5 + shift) * (spans["end"] - spans["start"])).to_numpy()
        held = np.zeros(len(spans), bool)
        for file, rows in spans.groupby("file").indices.items():
            if file in self._of_file:
                cuts, drawn = self._of_file[file]
                stretches = np.searchsorted(cuts, times[rows], "right")
                held[rows] = drawn[stretches]
        return held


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
