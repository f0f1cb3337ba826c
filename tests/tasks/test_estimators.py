import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from torch import nn

from sparring import AnomalyDetector, Classifier, Embedder, Regressor, Tagger


@pytest.mark.parametrize("estimator", [Embedder, Classifier, Regressor, AnomalyDetector])
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator(steps=0) if estimator is Embedder else estimator(nn.Flatten()), on_skip=None)


def test_a_classifier_pretrains_and_knows_what_it_has_not_seen(waves, rng):
    names = np.array([-1, 7])[waves["y"]]
    assert cross_val_score(Classifier(steps=1), waves["x"], names, cv=2).min() > 0.9
    fitted = Classifier(steps=0).fit(waves["x"], names, groups=np.arange(48) // 8)
    assert fitted.is_unknown(rng.normal(size=(3, 3, 40))).all() and fitted.is_unknown(waves["x"]).mean() < 0.1


def test_a_tagger_keeps_its_columns(rng):
    x = rng.normal(size=(200, 12))
    y = (x > 0.5).astype(int) * (np.arange(12) != 4)
    assert (Tagger(nn.Flatten()).fit(x[:150], y[:150]).predict(x[150:]) == y[150:]).mean(0).min() > 0.8


def test_a_regressor_gives_intervals(rng):
    x = rng.normal(size=(600, 3))
    y = x[:, :2] * [1, 50] + rng.normal(0, [0.1, 5], (600, 2))
    low, high = Regressor(nn.Flatten()).fit(x[:300], y[:300]).predict_interval(x[300:])
    np.testing.assert_allclose(((low <= y[300:]) & (y[300:] <= high)).mean(0), 0.9, atol=0.06)
