import pytest
import torch

from sparring.views.tunable import Crops, Drift, Gap, Jitter, Leak, Pitch, Swell, Tone, Warp

SERIES, SOUND = (2, 50), (1, 8, 20)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("view", "shape"),
    [*((view, SERIES) for view in (Warp, Leak, Swell, Drift, Jitter, Gap)), *((v, SOUND) for v in (Warp, Pitch, Tone))],
)
def test_a_view_changes_more_the_stronger_it_is_and_nothing_at_zero(view, shape):
    x = torch.randn(1, *shape).cumsum(-1).repeat_interleave(64, 0)
    none, mild, strong = ((view(strength)(x) - x).abs().mean() for strength in (0.0, 0.1, 0.5))
    assert none < 1e-4 < mild < strong / 2
    assert len(view(0.5)(x).flatten(1).unique(dim=0)) > 40


def test_a_warp_keeps_the_order_of_time():
    warped = Warp(0.6)(torch.arange(50.0).expand(8, 1, 50))
    assert (warped.diff() >= 0).all()
    assert (warped[..., -1] - warped[..., 0] > 45).all()


def test_crops_take_turns_and_keep_a_few_steps_of_a_short_series():
    crops, lengths = Crops([0.2, 0.85]), []
    for crops.turn in (0, 1):
        lengths += [crops(torch.randn(2, 1, length)).shape[2] for length in (100, 10, 5)]
    assert lengths == [20, 8, 5, 85, 9, 5]


def test_crops_avoid_padding_and_otherwise_reach_the_end():
    torch.manual_seed(0)
    whole = torch.arange(100.0).expand(200, 2, 100)
    padded = whole.clamp(max=39)
    assert Crops([0.2, 0.85])(whole).max() > 98
    crops = Crops([0.2, 0.85])(padded)
    assert crops.max() > 38 and (crops.diff() > 0).all()
