"""Quick classifiers on fixed features, and splits that keep groups whole."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize
from threadpoolctl import threadpool_limits

from sparring.data.draws import seeded_rows
from sparring.errors import SparringError

Split = tuple[np.ndarray, np.ndarray]

_FOLDS = 5
_VALUES_WORTH_THREADS = 50_000_000
_ENOUGH_SCORED, _MOST_SCORED = 2000, 5000


def fit_linear(features: np.ndarray, targets: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression on standardised features, as the weight and bias of a layer on the raw ones."""
    scaler = StandardScaler().fit(features)
    # A feature that barely moves among few labels must not be blown up where it does move.
    scale = np.maximum(np.sqrt(scaler.var_), 0.1 * np.sqrt(scaler.var_.mean()) + 1e-12)
    scaled = ((features - scaler.mean_.astype(np.float32)) / scale.astype(np.float32)).astype(np.float32)
    # NumPy's and SciPy's threads take turns here, and each pool spins while the other works.
    one_thread = threadpool_limits(1 if scaled.size < _VALUES_WORTH_THREADS else None, "blas")
    with one_thread, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=min(1.0, 500 / len(targets)), max_iter=200).fit(scaled, targets)
    # Classes that these labels lack can never win. With two classes, scikit-learn fits only the second.
    weight, bias = np.zeros((classes, features.shape[1])), np.full(classes, -1e9)
    bias[fitted.classes_] = 0
    rows = fitted.classes_[-len(fitted.coef_) :]
    weight[rows] = fitted.coef_ / scale
    bias[rows] = fitted.intercept_ - weight[rows] @ scaler.mean_
    return weight.astype(np.float32), bias.astype(np.float32)


def nearest_neighbour_votes(features: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Classes by cosine kNN on centred features; k is 20, or less for few labels."""
    neighbours = int(np.clip(len(targets) // (3 * len(np.unique(targets))), 1, 20))
    centre = features.mean(0)
    voter = KNeighborsClassifier(neighbours, weights="distance", algorithm="brute")
    return np.asarray(voter.fit(normalize(features - centre), targets).predict(normalize(queries - centre)))


def limit_per_class(rows: np.ndarray, targets: np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """A seeded draw of at most `most` of `rows` for each class."""
    if most is None:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    return np.sort(np.concatenate([shuffled[targets[shuffled] == c][:most] for c in np.unique(targets[rows])]))


def held_out_splits(rows: np.ndarray, targets: np.ndarray, groups: np.ndarray, seed: int) -> list[Split]:
    """Folds of a five-fold split of `rows`, as many as it takes to score 2,000 of them; at most 5,000 of a fold."""
    targets, groups = targets[rows], groups[rows]
    group_count = len(np.unique(groups))
    folds = min(_FOLDS, group_count, np.bincount(targets).max())
    splits: list[Split] = []
    if folds > 1:
        grouped = group_count < len(rows)
        splitter = (StratifiedGroupKFold if grouped else StratifiedKFold)(folds, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for fit, scored in splitter.split(rows, targets, groups if grouped else None):
                scorable = len(np.unique(targets[fit])) > 1 and np.isin(targets[scored], targets[fit]).any()
                if scorable and sum(len(split[1]) for split in splits) < _ENOUGH_SCORED:
                    splits.append((rows[fit], rows[scored[seeded_rows(len(scored), _MOST_SCORED)]]))
    if not splits:
        raise SparringError(
            f"The labels lie in {group_count} recording(s), group(s) or file(s), too few to hold some out and "
            "still see each class. Label more of them, or give --test DATA."
        )
    return splits
