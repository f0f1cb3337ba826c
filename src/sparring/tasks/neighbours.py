"""Answers by a vote among the nearest labelled samples."""

import numpy as np


def neighbours_average(features: np.ndarray, wanted: np.ndarray, queries: np.ndarray, strata: int) -> np.ndarray:
    """The mean of `wanted` over the k nearest by the cosine of centred features; k is 20, or less for few labels."""
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.preprocessing import normalize

    centre, count = features.mean(0), int(np.clip(len(wanted) // (3 * strata), 1, 20))
    voter = KNeighborsRegressor(count, weights="distance", algorithm="brute")
    return np.asarray(voter.fit(normalize(features - centre, copy=False), wanted).predict(normalize(queries - centre)))
