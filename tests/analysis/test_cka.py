import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from sparring import SparringError, cka, spectrum
from sparring.analysis import cka as inside

FORMS = [(kernel, estimator) for kernel in ("linear", "rbf") for estimator in ("unbiased", "biased")]


def gram(x, kernel):
    distances = pdist(x, "sqeuclidean")
    return x @ x.T if kernel == "linear" else np.exp(-squareform(distances) / (2 * np.median(distances)))


def hsic(k, m, estimator):
    n = len(k)
    if estimator == "biased":
        h = np.eye(n) - 1 / n
        return np.trace(k @ h @ m @ h) / (n - 1) ** 2
    k, m = k - np.diag(np.diag(k)), m - np.diag(np.diag(m))
    return (np.trace(k @ m) + k.sum() * m.sum() / ((n - 1) * (n - 2)) - 2 * (k @ m).sum() / (n - 2)) / (n * (n - 3))


def network(seed):
    torch.manual_seed(seed)
    return nn.Sequential(
        nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(True), nn.Dropout(), nn.Flatten(), nn.Linear(24, 5)
    )


@pytest.mark.parametrize(("kernel", "estimator"), FORMS)
@given(seed=st.integers(0, 99), rows=st.integers(6, 40), width=st.integers(2, 30), power=st.integers(-25, 25))
def test_the_formula_and_its_invariances(kernel, estimator, seed, rows, width, power):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    y = np.tanh(x @ rng.normal(size=(width, 7)))
    k, m = gram(x, kernel), gram(y, kernel)
    expected = hsic(k, m, estimator) / np.sqrt(hsic(k, k, estimator) * hsic(m, m, estimator))
    assert float(cka(x, y, kernel=kernel, estimator=estimator)) == pytest.approx(expected, abs=1e-9)
    moved = ((x @ ortho_group.rvs(width, random_state=seed) + 50) * 10.0**power).astype(np.float32)
    assert float(cka(moved, y, kernel=kernel, estimator=estimator)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_independent_noise_scores_zero_unless_the_bias_is_asked_for(rng, kernel):
    x, y = rng.normal(size=(2, 100, 2000))
    assert abs(float(cka(x, y, kernel=kernel))) < 0.05
    assert float(cka(x, y, kernel=kernel, estimator="biased")) > 0.9


def test_every_minibatch_counts(rng):
    x = torch.from_numpy(rng.normal(size=(30, 6)))
    first, second = nn.Sequential(nn.Identity()), nn.Sequential(nn.ReLU())
    grams = [(gram(part, "linear"), gram(part.clip(0), "linear")) for part in np.split(x.numpy(), 3)]
    km, kk, mm = (sum(hsic(pair[a], pair[b], "unbiased") for pair in grams) for a, b in ((0, 1), (0, 0), (1, 1)))
    result = cka(first, second, x.split(7), batch_size=10)
    assert float(result) == pytest.approx(km / np.sqrt(kk * mm))
    assert result.estimator == "linear, unbiased, minibatches of 10"
    assert cka(first, second, x).estimator == "linear, unbiased, exact"


@pytest.mark.parametrize("count", [33, 34, 35, 36])
def test_a_model_matches_itself_on_a_shuffled_loader_with_a_short_last_batch(count, monkeypatch):
    model, calls, products = network(0), [], inside._inner_products
    monkeypatch.setattr(inside, "_inner_products", lambda *given: calls.append(1) or products(*given))
    loader = DataLoader(TensorDataset(torch.randn(count, 2, 8), torch.zeros(count)), 16, shuffle=True)
    result = cka(model, model, loader, layers=["0", "2", "5"], batch_size=16)
    np.testing.assert_allclose(result.between.diagonal(), 1, atol=1e-6)
    assert result.samples == count
    assert len(calls) == 6 * (3 if count == 36 else 2)
    assert model.training and not model[1].num_batches_tracked


def test_sorted_arrays_get_the_exact_value_from_minibatches(rng):
    classes = np.repeat(rng.normal(size=(10, 8)), 100, 0)
    x, y = classes + rng.normal(size=(2, 1000, 8))
    assert float(cka(x, y, batch_size=100)) == pytest.approx(float(cka(x, y)), abs=0.03)


@pytest.mark.parametrize(("kernel", "estimator"), FORMS)
def test_a_constant_layer_is_undefined_and_spoils_no_other(kernel, estimator):
    dead = network(1)
    nn.init.zeros_(dead[5].weight)
    result = cka(network(0), dead, torch.randn(20, 2, 8), layers=["0", "5"], kernel=kernel, estimator=estimator)
    assert result.undefined == ([], ["5"])
    assert np.isnan(result.between).tolist() == [[False, True]] * 2
    assert result.to_json()["between"][0][1] is None


def test_mistakes_are_named(rng):
    model, x = network(0), torch.randn(20, 2, 8)
    with pytest.raises(SparringError, match="no layer called 'conv9'"):
        cka(model, model, x, layers=["conv9"])
    model[0].unused = nn.Linear(1, 1)
    with pytest.raises(SparringError, match="unused does not run"):
        cka(model, model, x, layers=["0.unused"])
    for first, second, message in ((x, x[:9], "20 and 9"), (x[:3], x[:3], "at least 4"), (x, x / 0, "not finite")):
        with pytest.raises(SparringError, match=message):
            cka(first, second)


@given(rows=st.integers(12, 60), rank=st.integers(1, 8), offset=st.sampled_from([0, 100]))
def test_the_spectrum_is_that_of_the_covariance(rows, rank, offset):
    rng = np.random.default_rng(rank)
    z = (rng.normal(size=(rows, rank)) @ ortho_group.rvs(30, random_state=0)[:rank] + offset).astype(np.float32)
    found, expected = spectrum(z), np.linalg.svd(np.cov(z.astype(float).T, bias=True), compute_uv=False)
    np.testing.assert_allclose(found.values, expected, atol=1e-7)
    assert found.live == rank
    assert 0.5 * rank < found.effective_rank < rank + 0.01


def test_the_spectrum_of_one_repeated_row_is_empty():
    found = spectrum(torch.randn(5).repeat(9, 1))
    assert (found.live, found.effective_rank) == (0, 0)
