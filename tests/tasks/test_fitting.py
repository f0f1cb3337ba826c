import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.nn import functional as F

from sparring.runtime.decoding import decoder_for
from sparring.tasks.anomaly import Anomaly
from sparring.tasks.classes import Classes
from sparring.tasks.novelty import Novelty, Usual
from sparring.tasks.tags import Tags
from sparring.tasks.thresholds import share_to_aim_for, threshold


@pytest.mark.parametrize(
    ("count", "width", "present"), [(90, 4, [0, 1, 3]), (40, 300, [0, 1, 2, 3]), (650, 650, [0, 1, 2])]
)
def test_the_head_is_scikit_learns_logistic_regression(rng, monkeypatch, count, width, present):
    monkeypatch.setattr("sparring.tasks.linear._INDEPENDENT_LABELS", count)
    y = rng.choice(present, 2 * count)
    x = ((rng.normal(size=(2 * count, width)) + 0.3 * y[:, None]) * rng.uniform(1, 4, width) + 10).astype(np.float32)
    task = Classes([0, 1, 2, 3])
    found = torch.tensor(task.outputs(x, *task.fit(x[:count], y[:count]))).softmax(1)[:, present]
    peer = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-6, max_iter=999)).fit(x[:count], y[:count])
    assert np.abs(found.numpy() - peer.predict_proba(x)).mean() < 0.01


@pytest.mark.parametrize(("task", "plain"), [(Classes, F.cross_entropy), (Tags, F.binary_cross_entropy_with_logits)])
def test_a_misfit_is_the_plain_loss_and_its_gradient(rng, task, plain):
    logits, wanted = torch.tensor(rng.normal(0, 9, (5, 3)), requires_grad=True), rng.dirichlet([1] * 3, 5)
    (expected := plain(logits, torch.tensor(wanted), reduction="sum")).backward()
    loss, gradient = task.misfit(logits.detach().numpy(), wanted)
    assert loss == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, logits.grad, atol=1e-9)


def test_a_part_that_says_nothing_is_given_less_weight(rng):
    y = np.arange(1060) % 3
    x = rng.normal(size=(1060, 1020)).astype(np.float32)
    x[:, :20] += 0.8 * rng.normal(size=(3, 20))[y]
    task = Classes([0, 1, 2])
    plain, weighed = (
        task.headline(task.outputs(x[60:], *task.fit(x[:60], y[:60], p)), y[60:]) for p in ((), (20, 1000))
    )
    assert weighed > plain + 10


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=2, max_size=30))
def test_anomaly_merits_average_to_the_auroc(pairs):
    scores, odd = np.array([*pairs, (2, True), (3, False)]).T
    assert Anomaly().merits(scores, odd).mean() == pytest.approx(roc_auc_score(odd, scores))


@pytest.mark.parametrize(("count", "rate"), [(200, 0.05), (40, 0.01), (10, 0.05)])
def test_a_threshold_is_passed_at_about_its_rate(rng, count, rate):
    passed = np.mean([np.exp(1 - threshold(1 + rng.exponential(size=count), rate)) for _ in range(400)])
    assert 0.6 * rate < passed < 1.6 * rate


@pytest.mark.parametrize(("count", "spread", "uncorrected"), [(8, 1.0, 0.065), (20, 0.0, 0.05)])
def test_new_groups_pass_a_threshold_at_its_rate_however_much_groups_differ(rng, count, spread, uncorrected):
    groups, rates = np.arange(count).repeat(100), []
    for _ in range(1500):
        scores = spread * rng.normal(size=count)[groups] + rng.normal(size=len(groups))
        limits = [threshold(scores, 0.05 * share) for share in (1, share_to_aim_for(scores, groups))]
        rates.append(ndtr(-np.array(limits) / np.hypot(1, spread)))
    assert np.mean(rates, 0) == pytest.approx([uncorrected, 0.05], abs=0.006)


def test_a_long_clip_is_as_strange_as_its_strangest_moment():
    decoder = decoder_for({"task": "anomaly", "names": ["early", "late"], "thresholds": [1.0] * 8})
    arrays = {"novelty": np.array([0.5, 3, 0.5]), "parts": np.array([[0.5, 0.1], [3, 0.1], [0.5, 0.1]])}
    columns = decoder.columns(decoder.pooled(arrays, np.array([0, 0, 1])))
    assert columns["unknown"].tolist() == [True, False] and columns["strangest"].tolist() == ["late", "early"]


@pytest.mark.parametrize("count", [70, 85, 125])
def test_the_false_alarm_rate_holds_where_a_split_has_too_few_samples_for_as_many_clusters(rng, count):
    rates, rows = [], np.arange(count)
    for _ in range(8):
        x = (5 * rng.normal(size=(3, 200))[np.arange(600) % 3] + rng.normal(size=(600, 200))).astype(np.float32)
        splits = [(rows[rows % 5 != fold], rows[fold::5]) for fold in range(5)]
        novelty = Novelty.of(Usual(x[:count], None, None, rows), splits, 1.0, rows)
        rates.append((novelty(torch.from_numpy(x[count:]), None)["novelty"] > 1).float().mean())
    assert 0.005 < np.mean(rates) < 0.08
