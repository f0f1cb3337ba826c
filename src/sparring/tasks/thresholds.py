"""From the scores of held-out samples to a threshold that new ones pass at a given rate."""

import math

import numpy as np

from sparring.runtime.decoding import USUAL_FALSE_ALARMS


def threshold(scores: np.ndarray, rate: float) -> float:
    """What a new score passes at this rate. Past the end of the known ones, their tail is taken to be exponential."""
    ordered, count = np.sort(scores), len(scores)
    if (count + 1) * rate >= 1:
        found = ordered[math.ceil((count + 1) * (1 - rate) - 1e-9) - 1]
    else:
        tail = ordered[-max(count // 10, 4) :]
        found = ordered[-1] - (tail[-max(len(tail) - 1, 1) :].mean() - tail[0]) * math.log((count + 1) * rate)
    return 1.001 * float(found)  # so that rounding cannot flag a sample that ties with it


def share_to_aim_for(scores: np.ndarray, groups: np.ndarray) -> float:
    """Of a rate. Alarms that crowd into a few groups count as only a few, so new groups would raise more of them."""
    groups, alarms = np.unique(groups, return_inverse=True)[1], scores > threshold(scores, USUAL_FALSE_ALARMS)
    if not alarms.any():
        return 1.0
    excess = np.bincount(groups, alarms) / alarms.sum() - np.bincount(groups) / len(groups)
    return 1 - float(np.clip(np.square(excess).sum() - 1 / alarms.sum(), 0, 0.5))
