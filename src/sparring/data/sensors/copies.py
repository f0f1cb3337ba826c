"""Finding the channels that are the label in another form."""

import numpy as np
import pandas as pd

_NEARLY_ALL = 0.98
_FEWEST_RUNS = 8


def label_copies(windows: np.ndarray, labels: pd.Series, recordings: pd.Series, coverage: float) -> list[int]:
    """`windows` is (n, channels, time), in the order of the recordings. All are labelled, as `coverage` of the data is.

    A slow sensor can go with a few labels by chance, so the evidence must be such that it could have failed.
    """
    if pd.api.types.is_float_dtype(labels):
        enough = labels.nunique() >= _FEWEST_RUNS
        found = [enough and _is_same_quantity(last, labels.to_numpy()) for last in windows[:, :, -1].T]
    else:
        codes, places = pd.factorize(labels)[0], pd.factorize(recordings)[0]
        runs, classes = 1 + int(np.count_nonzero(np.diff(codes) | np.diff(places))), int(codes.max()) + 1
        repeated = runs >= max(2 * classes, _FEWEST_RUNS if coverage < 0.5 else 0)
        changes_with_it = coverage >= 0.5 and runs > places.max() + 1 and len(codes) >= 2 * runs
        enough = bool(repeated or changes_with_it)
        found = [enough and _codes_the_class(windows[:, channel], codes) for channel in range(windows.shape[1])]
    return [] if all(found) else np.flatnonzero(found).tolist()


def _codes_the_class(channel: np.ndarray, codes: np.ndarray) -> bool:
    """It stands still while the class does, at one value for each class."""
    if np.mean(channel[:, 1:] == channel[:, :-1]) < 0.8:
        return False
    middles = np.partition(channel, channel.shape[1] // 2, axis=1)[:, channel.shape[1] // 2]
    steady = np.mean(channel == middles[:, None], axis=1) >= 0.85
    pairs = pd.DataFrame({"code": codes[steady], "value": middles[steady]}).value_counts()
    if steady.mean() < 0.5 or min(pairs.index.get_level_values(level).nunique() for level in (0, 1)) < 2:
        return False
    return bool(pairs.groupby(level="code").max().sum() >= _NEARLY_ALL * steady.sum())


def _is_same_quantity(values: np.ndarray, labels: np.ndarray) -> bool:
    known = np.isfinite(values)
    if known.sum() < 3 or not (np.ptp(values[known]) and np.ptp(labels[known])):
        return False
    return bool(abs(np.corrcoef(values[known], labels[known])[0, 1]) > 1 - 1e-6)
