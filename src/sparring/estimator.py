"""Sparring as a scikit-learn transformer."""

import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from sparring.embedding import embed
from sparring.errors import SparringError
from sparring.pretraining.pretrain import pretrain
from sparring.resolver import open_model
from sparring.settings import Reading


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit` pretrains an encoder, without labels, and `transform` embeds.

    `X` is whatever `pretrain` takes. A 2-D array or table is one series a row.

    Args:
        model: A model or its folder, to use as it is. `fit` then trains nothing.
        minutes, steps, epochs: At most one limit on the training.
        random_state: The seed, or `None` or a `RandomState` to draw one.
        options: Any others of `pretrain`, such as `{"encoder": "resnet18"}`.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        minutes: float | None = None,
        steps: int | None = None,
        epochs: float | None = None,
        random_state: Any = 0,
        device: str = "auto",
        options: dict[str, Any] | None = None,
    ) -> None:
        self.model, self.minutes, self.steps, self.epochs = model, minutes, steps, epochs
        self.random_state, self.device, self.options = random_state, device, options

    def fit(self, X: Any, y: Any = None) -> Self:
        limits: dict[str, Any] = {"minutes": self.minutes, "steps": self.steps, "epochs": self.epochs}
        samples = self._samples(X, fitting=True)
        if self.model is None:
            # A copy, since `pretrain` trains a given encoder in place, and a second fit must start afresh.
            options = copy.deepcopy(self.options or {})
            given = self.random_state
            seed = int(given if isinstance(given, Integral) else check_random_state(given).randint(2**31))
            self.model_ = pretrain(samples, **limits, seed=seed, device=self.device, **options)
        elif any(limit is not None for limit in limits.values()):
            raise SparringError('A given model is used as it is. To train it further, pass options={"init": model}.')
        else:
            self.model_ = open_model(self.model)
        self._n_features_out = self.model_.encoder.embedding_width
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        reading = {name: value for name, value in (self.options or {}).items() if hasattr(Reading, name)}
        return np.asarray(embed(self.model_, self._samples(X, fitting=False), device=self.device, **reading))

    def _samples(self, X: Any, fitting: bool) -> Any:
        rows_of_numbers = isinstance(X, list) and X and isinstance(X[0], list) and np.ndim(X[0]) == 1
        if not (rows_of_numbers or getattr(X, "ndim", None) == 2):
            return X
        return validate_data(self, X, reset=fitting, ensure_all_finite=False)[:, None]
