"""Sparring as scikit-learn estimators."""

import copy
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    OutlierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, check_random_state, validate_data

from sparring.devices import choose_device
from sparring.embedding import embed
from sparring.errors import SparringError
from sparring.model import Model
from sparring.pretraining.pretrain import pretrain
from sparring.reading import read
from sparring.resolver import model_and_samples
from sparring.runtime.decoding import Columns, Decoder, decoder_for
from sparring.settings import Reading
from sparring.supervised.answers import answers_of
from sparring.supervised.options import ProbeOptions
from sparring.supervised.probe import fit_unscored

# Smaller batches take other routines, which round differently. Filled up, a row's answer is the same in any company.
_SMALLEST_BATCH = 32


def _is_table(X: Any) -> bool:
    """Whether scikit-learn's rules for a 2-D array of numbers apply to it."""
    if isinstance(X, list):
        return bool(X) and isinstance(X[0], list) and np.ndim(X[0]) == 1
    if issparse(X) or isinstance(X, pd.DataFrame):
        return True
    array = np.asarray(X) if hasattr(X, "__array__") and getattr(X, "ndim", 0) <= 2 else None
    return array is not None and (array.ndim == 2 or array.dtype.kind in "biuf")


class _OnAnEncoder(BaseEstimator):
    """`X` is whatever `pretrain` takes. A 2-D array or table is one series a row.

    Args:
        model: A model, its folder or a public model's name, to use as it is. Without it, `fit` pretrains one.
        minutes, steps, epochs: At most one limit on the pretraining.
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    @property
    def _reading(self) -> dict[str, Any]:
        return {name: value for name, value in (self.options or {}).items() if hasattr(Reading, name)}

    def _seed(self) -> int:
        given = self.random_state
        return int(given if isinstance(given, Integral) else check_random_state(given).randint(2**31))

    def _encoder(self, data: Any) -> Model:
        limits: dict[str, Any] = {"minutes": self.minutes, "steps": self.steps, "epochs": self.epochs}
        if self.model is None:
            # A copy, since `pretrain` trains a given encoder in place, and a second fit must start afresh.
            options = copy.deepcopy(self.options or {})
            return pretrain(data, **limits, seed=self._seed(), device=self.device, **options)
        if any(limit is not None for limit in limits.values()):
            raise SparringError('A given model is used as it is. To train it further, pass options={"init": model}.')
        return model_and_samples(self.model, data, Reading(**self._reading))[0]

    def _data(self, X: Any, fitting: bool) -> Any:
        if not _is_table(X):
            return X
        fewest = 2 if fitting else 1
        return validate_data(self, X, reset=fitting, ensure_all_finite="allow-nan", ensure_min_samples=fewest)[:, None]

    def _queries(self, X: Any) -> tuple[Any, slice]:
        """The data to run, and the rows of the result that were asked for."""
        check_is_fitted(self)
        data = self._data(X, fitting=False)
        if _is_table(X) and len(data) < _SMALLEST_BATCH:
            return data[np.arange(_SMALLEST_BATCH) % len(data)], slice(len(data))
        return data, slice(None)


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _OnAnEncoder):
    """`fit` pretrains an encoder, without labels, and `transform` embeds."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = self._encoder(self._data(X, fitting=True))
        self._n_features_out = self.model_.encoder.embedding_width
        return self

    def transform(self, X: Any) -> np.ndarray:
        data, asked = self._queries(X)
        return np.asarray(embed(self.model_, data, device=self.device, **self._reading)[asked])


class _Answerer(_OnAnEncoder):
    """`model_` is what `probe` would save. `false_alarms` is the share of usual samples that may be `unknown`."""

    _task: ClassVar[Any]

    def __init__(
        self,
        model: Any = None,
        *,
        minutes: float | None = None,
        steps: int | None = None,
        epochs: float | None = None,
        false_alarms: float = 0.05,
        random_state: Any = 0,
        device: str = "auto",
        options: dict[str, Any] | None = None,
    ) -> None:
        limits: dict[str, Any] = {"minutes": minutes, "steps": steps, "epochs": epochs}
        super().__init__(model, **limits, random_state=random_state, device=device, options=options)
        self.false_alarms = false_alarms

    def _fit(self, data: Any, **beside: Any) -> Self:
        """`beside` are `y` and `groups`. Data in files brings its own."""
        if given := {name: values for name, values in beside.items() if values is not None}:
            labelled = (dict(data) if isinstance(data, Mapping) else {"x": data}) | given
            if not isinstance(labelled["x"], list) and not hasattr(labelled["x"], "shape"):
                raise SparringError("y and groups go with samples in an array or a list. For files, use `probe`.")
            check_consistent_length(*labelled.values())
        chosen = {"task": self._task, "false_alarms": self.false_alarms, "seed": self._seed(), "device": self.device}
        options = ProbeOptions(**chosen, **self._reading)
        self.model_ = fit_unscored(self._encoder(data), labelled if given else data, options)
        return self

    def _required(self, y: Any) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return y

    @property
    def _decoder(self) -> Decoder:
        return decoder_for(self.model_.decoding())

    def _answers(self, X: Any) -> Columns:
        data, asked = self._queries(X)
        samples = read(data, Reading(**self._reading), self.model_.spec, task=self._task)
        answers = answers_of(self.model_, samples, choose_device(self.device))
        return {name: values[asked].astype(np.float64) for name, values in answers.items()}

    def novelty(self, X: Any) -> np.ndarray:
        """Higher is stranger. 5% of usual samples pass 1."""
        answers = self._answers(X)
        return self._decoder.strangeness(answers)["novelty"]

    def is_unknown(self, X: Any) -> np.ndarray:
        answers = self._answers(X)
        return self._decoder.strangeness(answers)["unknown"]


class Classifier(ClassifierMixin, _Answerer):
    """One class a sample, with calibrated probabilities. The model's own classes are positions in `classes_`."""

    _task = "classes"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        data, y = self._data(X, fitting=True), column_or_1d(self._required(y), warn=True)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A classifier needs at least two classes, but y has only one class.")
        return self._fit(data, y=indices, groups=groups)

    def predict(self, X: Any) -> np.ndarray:
        best = self._answers(X)["logits"].argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        answers = self._answers(X)
        return self._decoder.probabilities(answers)


class Tagger(ClassifierMixin, _Answerer):
    """Several labels a sample. `y` has a column of 0 and 1 for each tag."""

    _task = "tags"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        tags.target_tags.single_output, tags.target_tags.multi_output = False, True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        data, y = self._data(X, fitting=True), check_array(self._required(y), ensure_2d=False, input_name="y")
        if y.ndim != 2 or not np.isin(y, (0, 1)).all():
            raise ValueError("y needs a column of 0 and 1 for each tag, as MultiLabelBinarizer gives.")
        self.classes_ = np.arange(y.shape[1])
        # The mark in front keeps a sample without tags from being read as unlabelled.
        return self._fit(data, y=[";" + ";".join(map(str, np.flatnonzero(row))) for row in y], groups=groups)

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X) > 0.5).astype(int)

    def predict_proba(self, X: Any) -> np.ndarray:
        answers = self._answers(X)
        probabilities = np.zeros((len(answers["logits"]), len(self.classes_)))
        probabilities[:, list(map(int, self.model_.classes))] = self._decoder.probabilities(answers)
        return probabilities


class Regressor(RegressorMixin, _Answerer):
    """One or more quantities a sample."""

    _task = "number"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        data = self._data(X, fitting=True)
        y = check_array(self._required(y), ensure_2d=False, dtype=np.float64, input_name="y")
        self._shape = y.shape[1:]
        return self._fit(data, y=y, groups=groups)

    def _columns(self, X: Any, *parts: str) -> list[np.ndarray]:
        answers = self._answers(X)
        columns, names = self._decoder.columns(answers), self.model_.classes
        each = ([columns.get(f"{part}_{name}", columns[part]) for name in names] for part in parts)
        return [np.stack(quantities, 1).reshape(-1, *self._shape) for quantities in each]

    def predict(self, X: Any) -> np.ndarray:
        return self._columns(X, "value")[0]

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of an interval that is meant to hold 90% of the true values."""
        low, high = self._columns(X, "low", "high")
        return low, high


class AnomalyDetector(OutlierMixin, _Answerer):
    """`fit` takes normal samples. As in scikit-learn, `predict` gives 1 for normal and -1 for an anomaly."""

    _task = "anomaly"

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        self._fit(self._data(X, fitting=True), groups=groups)
        self.offset_ = -(self._decoder.threshold or 1.0)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Lower is stranger."""
        return -self.novelty(X)

    def decision_function(self, X: Any) -> np.ndarray:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        return np.where(self.decision_function(X) < 0, -1, 1)
