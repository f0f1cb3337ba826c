import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st

from sparring import LevelViewmaker, Viewmaker
from sparring.views.budget import Steering, project
from sparring.views.dct import dct


def size(delta, norm):
    flat = delta.flatten(1)
    return flat.abs().mean(1) if norm == "l1" else flat.square().mean(1).sqrt()


@given(
    shape=st.lists(st.integers(1, 9), min_size=3, max_size=4),
    budget=st.floats(0, 10),
    scale=st.floats(0.5, 1000),
    norm=st.sampled_from(["l1", "l2"]),
)
def test_projection_spends_each_samples_budget_and_keeps_its_direction(shape, budget, scale, norm):
    delta = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    delta = scale * (delta + delta.sign())
    projected = project(delta, budget, norm)
    torch.testing.assert_close(size(projected, norm), torch.full((shape[0],), budget), rtol=1e-3, atol=1e-6)
    ratios = (projected / delta).flatten(1)
    torch.testing.assert_close(ratios, ratios[:, :1].expand_as(ratios))


def test_a_zero_perturbation_stays_zero():
    assert not project(torch.zeros(2, 3, 4), 1.0).any()


@pytest.mark.parametrize("shape", [(3, 30, 30), (1, 32, 48), (13, 6, 100), (6, 100), (2, 1, 1), (1, 3)])
@pytest.mark.parametrize("options", [{}, {"blocks": 0, "norm": "l2"}, {"blocks": 5, "downsample": 4}])
def test_any_size_gets_a_view_at_its_budget(shape, options):
    torch.manual_seed(0)
    maker = Viewmaker(shape[0], dims=len(shape) - 1, budget=0.2, width=4, **options)
    x = torch.randn(3, *shape)
    view = maker(x)
    assert view.shape == x.shape
    torch.testing.assert_close(size(view - x, maker.norm), torch.full((3,), 0.2), rtol=0.02, atol=0)


def test_the_default_is_the_published_network():
    assert sum(p.numel() for p in Viewmaker().parameters()) == pytest.approx(1.12e6, rel=0.005)


@pytest.mark.parametrize("maker", [Viewmaker(width=4), LevelViewmaker(3)])
def test_equal_inputs_get_different_views_and_gradients_reach_the_network(maker):
    view = maker(torch.rand(1, 3, 12, 12).repeat(2, 1, 1, 1))
    assert (view[0] - view[1]).abs().mean() > 1e-3
    view.square().sum().backward()
    assert all(p.grad.abs().sum() > 0 for p in maker.parameters() if p.ndim > 1)


def test_clamping_is_opt_in():
    x = torch.ones(2, 3, 8, 8)
    assert Viewmaker(budget=1, width=4)(x).max() > 1
    clamped = Viewmaker(budget=1, width=4, clamp=True)(x)
    assert 0 <= clamped.min() < clamped.max() == 1


def test_frequency_domain_spends_the_budget_on_coefficients():
    x = torch.randn(2, 2, 10, 14)
    delta = Viewmaker(2, budget=0.3, width=4, frequency_domain=True).perturbation(x).detach()
    coefficients = scipy.fft.dctn(delta.numpy(), axes=(2, 3), norm="ortho")
    np.testing.assert_allclose(np.abs(coefficients).mean((1, 2, 3)), 0.3, rtol=0.01)
    np.testing.assert_allclose(dct(delta), coefficients, atol=1e-5)


def test_levels_are_constant_along_time():
    delta = LevelViewmaker(4, budget=0.3).perturbation(torch.randn(5, 4, 20))
    assert delta.std(2).max() < 1e-6
    torch.testing.assert_close(size(delta, "l1"), torch.full((5,), 0.3), rtol=0.01, atol=0)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="0 to 5"):
        Viewmaker(blocks=6)
    with pytest.raises(ValueError, match=r"\(n, 3, H, W\)"):
        Viewmaker(width=4)(torch.zeros(2, 1, 8, 8))


@pytest.mark.parametrize("start", [0.005, 0.5])
def test_steering_finds_the_budget_that_gives_the_target(start):
    steering, budget = Steering(target=0.02, lowest=0.005, highest=0.5), torch.tensor(start)
    for _ in range(500):
        budget = steering.next_budget(budget, confusion=(2 * budget**2).clamp(max=0.5))
    assert budget.item() == pytest.approx(0.1, rel=0.01)
