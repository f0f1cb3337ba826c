"""What the other labels say that each label should be."""

import numpy as np

from sparring.analysis.space import kernel
from sparring.data.draws import seeded_rows

_LANDMARKS, _FOLDS, _PENALTY = 512, 20, 0.3


def held_out_guesses(directions: np.ndarray, targets: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """For each row of `targets`, what kernel ridge regression gives when fitted without its whole run."""
    landmarks = directions[seeded_rows(len(directions), _LANDMARKS)]
    distinct, runs = np.unique(runs, return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(distinct))[runs] % _FOLDS
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    # Nystrom's features: their inner products are the kernel.
    values, vectors = np.linalg.eigh(kernel(landmarks, landmarks).astype(np.float64))
    whitening = (vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])).astype(np.float32)
    features = [kernel(directions[part], landmarks) @ whitening for part in parts]
    grams = [(own.T @ own).astype(np.float64) for own in features]
    moments = [own.T @ targets[part] for own, part in zip(features, parts, strict=True)]
    gram, moment = sum(grams, _PENALTY * np.eye(whitening.shape[1])), sum(moments)
    guesses = np.empty(targets.shape, np.float32)
    for part, own, own_gram, own_moment in zip(parts, features, grams, moments, strict=True):
        guesses[part] = own @ np.linalg.solve(gram - own_gram, moment - own_moment)
    return guesses
