"""The three lists of an audit: likely label mistakes, duplicates and outliers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparring.analysis.copies import CopyFinder
from sparring.analysis.mistakes import held_out_guesses
from sparring.analysis.neighbours import Neighbours, neighbours
from sparring.analysis.space import Space
from sparring.analysis.timeline import Timeline
from sparring.data import Samples

FINDINGS = "label mistake", "duplicate", "outlier"
_FEWEST_LABELS, _FEWEST_RUNS = 10, 3
_FEWEST_OUTLIERS, _SHARE_OF_OUTLIERS = 10, 0.01
_USUAL_MISSES = 4


@dataclass(frozen=True)
class Faults:
    """Each list has the columns `item`, `score` and `reason`, and the worst first."""

    mistakes: pd.DataFrame | None
    """Also `likely_label`. None if the labels are too few to check each other."""
    duplicates: pd.DataFrame
    """Also `original`: the earlier item that it copies."""
    outliers: pd.DataFrame
    near: Neighbours


def faults_of(samples: Samples, space: Space, quick: bool = False) -> Faults:
    """If `quick`, only the likeliest pairs are tried as copies."""
    table, near, finder = samples.table(), neighbours(space.components), CopyFinder(samples)
    timeline = Timeline(table)
    return Faults(
        label_mistakes(table["label"], samples.task, space, timeline),
        _duplicates(*finder.copies(near, timeline, quick), table["label"]),
        _outliers(space.distances(near.nearest).mean(1), finder.blank, timeline),
        near,
    )


def _outliers(distances: np.ndarray, blank: np.ndarray, timeline: Timeline) -> pd.DataFrame:
    ratios = distances / max(np.median(distances), 0.1 * distances.mean(), 1e-12)
    count = int(blank.sum() + max(_SHARE_OF_OUTLIERS * len(ratios), min(_FEWEST_OUTLIERS, len(ratios) // 4)))
    scores = np.where(blank, ratios.max() + 1, ratios)
    items = timeline.apart(np.argsort(-scores, kind="stable"), count)
    items = items[blank[items] | (ratios[items] > 1)]
    reasons = [
        "blank: it hardly varies" if blank[item] else f"{ratios[item]:.2f} times as far from others as is usual"
        for item in items
    ]
    return pd.DataFrame({"item": items, "score": scores[items], "reason": pd.array(reasons, "string")})


def _duplicates(pairs: np.ndarray, matches: np.ndarray, labels: pd.Series) -> pd.DataFrame:
    """Every member of a set of copies but its first, so that one is left if all that are listed are removed."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    sets = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(labels),) * 2), directed=False)[1]
    firsts = np.unique(sets, return_index=True)[1][sets]
    found = pd.DataFrame({"item": pairs.ravel(), "score": matches.repeat(2), "original": firsts[pairs.ravel()]})
    found = found[found["item"] != found["original"]].drop_duplicates("item")
    codes = pd.factorize(labels)[0][found[["item", "original"]].to_numpy()]
    clash = (codes >= 0).all(1) & (codes[:, 0] != codes[:, 1])
    reasons = np.where(found["score"] == 1, "a copy", "an altered copy") + np.where(clash, ", with another label", "")
    return found.assign(reason=pd.array(reasons.tolist(), "string"))


def label_mistakes(labels: pd.Series, task: str | None, space: Space, timeline: Timeline) -> pd.DataFrame | None:
    items, codes = np.flatnonzero(labels.notna()), pd.factorize(labels)[0]
    if len(items) < _FEWEST_LABELS or codes.max() < 1:
        return None
    known, directions = labels.iloc[items], space.directions[items]
    # A stretch that was mislabelled as a whole must not vouch for itself, unless its class has little else.
    runs = timeline.runs(codes)[items]
    scarce = pd.Series(runs).groupby(codes[items]).transform("nunique").to_numpy() < _FEWEST_RUNS
    runs = np.where(scarce, -1 - items, runs)
    if task == "number":
        values = known.to_numpy(float)
        likely = held_out_guesses(directions, (values - values.mean())[:, None], runs)[:, 0] + values.mean()
        misses = abs(values - likely)
        scores = misses / max(np.median(misses), 1e-12)
        doubtful, likely = scores > _USUAL_MISSES, np.array([f"{value:.4g}" for value in likely])
    elif task == "tags":
        tags = known.str.get_dummies(";")
        guesses = held_out_guesses(directions, tags.to_numpy(np.float32), runs)
        scores = abs(guesses - tags.to_numpy()).max(1)
        doubtful, likely = scores > 0.5, np.array([";".join(tags.columns[row > 0.5]) for row in guesses])
    else:
        classes = pd.get_dummies(known)
        guesses, given = held_out_guesses(directions, classes.to_numpy(np.float32), runs), classes.to_numpy(bool)
        best = guesses.argmax(1)
        scores = np.where(given, -np.inf, guesses).max(1) - 2 * guesses[given]
        doubtful = (best != given.argmax(1)) & (given.sum(0) > 1)[given.argmax(1)]
        likely = classes.columns.astype(str).to_numpy()[best]
    found = pd.DataFrame({"item": items, "score": scores, "likely_label": pd.array(likely, "string")})[doubtful]
    found = found.sort_values("score", ascending=False, kind="stable")
    return found.assign(reason="similar samples say " + found["likely_label"].replace("", "no tag"))
