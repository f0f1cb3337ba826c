"""The two figures of the quality tables: logistic regression on all labels, and on ten a class."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

MOST_ROWS = 20_000
FEW_LABELS = 10
FEW_DRAWS = 20


def score(
    embed_train: Callable[[np.ndarray], np.ndarray], labels: np.ndarray, test: np.ndarray, truth: np.ndarray, full: bool
) -> dict[str, float]:
    """Accuracies in percent. `embed_train` is asked once, for the ascending training rows that are used."""
    shuffles = [np.random.default_rng(seed).permutation(len(labels)) for seed in range(FEW_DRAWS)]
    classes = np.unique(labels)
    fits = {"few": (1.0, [np.concatenate([s[labels[s] == c][:FEW_LABELS] for c in classes]) for s in shuffles])}
    if full:
        fits["all"] = (0.1, [shuffles[0][:MOST_ROWS]])
    used = np.unique(np.concatenate([rows for _, draws in fits.values() for rows in draws]))
    train = embed_train(used)

    def accuracy(rows: np.ndarray, inverse_penalty: float) -> float:
        features = train[np.searchsorted(used, rows)]
        scaler = StandardScaler().fit(features)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(C=inverse_penalty, max_iter=200).fit(scaler.transform(features), labels[rows])
        return 100 * float(fitted.score(scaler.transform(test), truth))

    return {name: float(np.mean([accuracy(rows, c) for rows in draws])) for name, (c, draws) in fits.items()}
