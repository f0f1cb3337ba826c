import pytest
import torch

from sparring.views.expert import Blur, ColourJitter, Floor, Grey, Mask
from sparring.views.generic import Channels, Crop
from sparring.views.noise import Noise, RelativeNoise


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "view",
    [Crop((0.3, 0.9)), Channels(gain=0.2), Noise(0.1), ColourJitter(chance=1), Blur(chance=1), Floor((0, 0.9))],
)
def test_each_sample_draws_its_own_parameters(view):
    views = view(torch.rand(1, 3, 12, 12).repeat(6, 1, 1, 1))
    assert len(views.flatten(1).unique(dim=0)) == 6


@pytest.mark.parametrize(("shape", "time_only"), [((2, 3, 9, 14), False), ((2, 1, 5, 8), True), ((2, 3, 7), True)])
def test_a_whole_crop_is_the_input_or_its_mirror(shape, time_only):
    x = torch.rand(shape)
    x = x if time_only else x[:, :, :1].expand(shape)  # the height is jittered
    torch.testing.assert_close(Crop((1, 1), time_only=time_only)(x), x)
    torch.testing.assert_close(Crop((1, 1), time_only=time_only, flip=1)(x), x.flip(-1))


def test_a_crop_of_a_ramp_has_the_asked_length_and_stays_inside():
    view = Crop((0.5, 0.5), output=0.25, time_only=True)(torch.arange(100.0).expand(50, 1, 100))
    assert view.shape == (50, 1, 25)
    torch.testing.assert_close(view.diff(), torch.full((50, 1, 24), 2.0), atol=1e-3, rtol=0)
    assert view[:, 0, 0].min() < 5
    assert view[:, 0, 0].max() > 45


def test_relative_noise_scales_with_each_channel():
    x = torch.randn(500, 1, 200) * torch.tensor([0.01, 10.0])[:, None] + 5
    share = (RelativeNoise(1.0)(x) - x).std(2) / x.std(2)
    assert share.mean(0).tolist() == pytest.approx([0.5, 0.5], abs=0.05)


def test_rotation_keeps_the_length_of_each_reading():
    x = torch.randn(20, 6, 5)
    view = Channels(rotate=0.3)(x)
    torch.testing.assert_close(view.norm(dim=1), x.norm(dim=1), rtol=0.05, atol=0)
    assert (view - x).abs().mean() > 0.1


@pytest.mark.parametrize("axis", [-1, -2])
def test_a_mask_zeroes_one_stretch_of_its_axis(axis):
    hidden = (Mask(0.5, axis)(torch.ones(200, 1, 20, 20)) == 0).movedim(axis, -1)
    assert (hidden == hidden[:, :, :1]).all()
    assert hidden.int().diff().abs().sum(-1).max() == 2
    assert hidden.float().mean().item() == pytest.approx(0.25, abs=0.04)


def test_colour_views_do_what_they_say():
    x = torch.rand(4, 3, 8, 8)
    torch.testing.assert_close(ColourJitter(strength=0, hue=0, chance=1)(x), x, atol=1e-5, rtol=0)
    luma = 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]
    torch.testing.assert_close(Grey(1)(x), luma.expand_as(x))


def test_blur_is_a_gaussian():
    x = torch.zeros(1, 1, 9, 9)
    x[..., 4, 4] = 1
    taps = torch.tensor([-0.5, 0, -0.5]).softmax(0)
    torch.testing.assert_close(Blur((1, 1), chance=1)(x)[0, 0, 3:6, 3:6], taps.outer(taps))
