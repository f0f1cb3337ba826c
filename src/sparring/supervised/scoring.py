"""A score with its interval, and with each group's own."""

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.runtime.decoding import Columns
from sparring.tasks.choices import percent
from sparring.tasks.task import Figures, Task

_MOST_GROUPS_LISTED = 200


def mean_interval(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """A 95% interval of the mean. Samples of one group count for less, as far as they err together.

    For hits and misses it is Wilson's, which allows for mistakes even where none was seen.
    """
    from scipy.special import stdtrit

    count, mean = len(values), float(values.mean())
    totals = np.bincount(pd.factorize(groups)[0], values - mean)
    variance = float(np.square(values - mean).sum()) / max(count - 1, 1)
    error = stdtrit(max(count - 1, 1), 0.975) ** 2 * variance / count
    if 1 < len(totals) < count:
        between = np.square(totals).sum() / count**2 * len(totals) / (len(totals) - 1)
        error = max(error, stdtrit(len(totals) - 1, 0.975) ** 2 * between)
    if values.dtype != bool:
        return mean - error**0.5, mean + error**0.5
    pull = error / variance if variance else 1.96**2 / count
    centre, reach = mean + pull / 2, (pull * mean * (1 - mean) + pull**2 / 4) ** 0.5
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)


def figures_of(task: Task, outputs: np.ndarray, columns: Columns, samples: Samples, items: np.ndarray) -> Figures:
    """`outputs` and `columns` have a row for each of these labelled `items`."""
    targets, groups = task.targets(samples)[items], samples.table()["group"].to_numpy()[items]
    merits = task.merits(outputs, targets)
    defined = not np.isnan(merits.mean())
    figures: Figures = {
        "task": task.kind,
        task.score_name: task.score_of(merits.mean()) if defined else None,
        "interval": sorted(map(task.score_of, mean_interval(merits, groups))) if defined else None,
    }
    members = pd.Series(items).groupby(groups).indices
    if 1 < len(members) < len(items) and len(members) <= _MOST_GROUPS_LISTED:
        scores = {str(name): (len(rows), task.headline(outputs[rows], targets[rows])) for name, rows in members.items()}
        figures["per_group"] = {
            name: {"samples": count, task.score_name: score}
            for name, (count, score) in scores.items()
            if not np.isnan(score)
        }
    if "unknown" in columns:
        figures["false_alarms"] = percent(columns["unknown"].mean())
    return figures | task.scores(columns, samples, items)
