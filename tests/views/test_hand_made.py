import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional as F

import sparring
from sparring import SparringError, views
from sparring.data import load
from sparring.modalities import modality_of


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "view",
    [
        views.Rotation(),
        views.Resize(),
        views.PCAColour(),
        views.Cutout(),
        views.RandomErasing(chance=1),
        views.BandStop(0.5),
    ],
    ids=lambda view: type(view).__name__,
)
def test_each_sample_gets_its_own_draw(view):
    x = torch.rand(1, 3, 12, 40).expand(8, -1, -1, -1)
    assert view(x).shape == x.shape
    assert len(view(x).unique(dim=0)) > 5


def test_sobel_is_the_usual_filter():
    x = torch.rand(2, 1, 9, 11) / 2
    slopes = [ndimage.sobel(x[0, 0].numpy(), axis, mode="nearest") / 4 for axis in (0, 1)]
    np.testing.assert_allclose(views.Sobel(1)(x)[0, 0], np.hypot(*slopes), atol=1e-5)


def test_rotation_keeps_a_circle_round_in_a_wide_picture():
    down, across = torch.arange(21.0)[:, None] - 10, torch.arange(61.0) - 30
    disc = (-(down**2 + across**2) / 30).exp().expand(6, 1, -1, -1)
    torch.testing.assert_close(views.Rotation(90)(disc), disc, atol=0.04, rtol=0)


def test_pca_colour_moves_along_the_colours_that_vary():
    x = 0.5 + (torch.rand(50, 1, 4, 4) - 0.5) * torch.tensor([0.4, 0.2, 0.0]).view(3, 1, 1)
    shift = (views.PCAColour(5)(x) - x)[:, :, 0, 0]
    assert shift[:, 0].std() > 0.02
    torch.testing.assert_close(shift, shift[:, :1] * torch.tensor([1, 0.5, 0]), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("fill", "values"), [("black", [0.0]), ("white", [1.0])])
def test_erasing_fills_one_rectangle(fill, values):
    for view in views.RandomErasing(fill, (0.1, 0.3), chance=1)(torch.full((20, 1, 30, 30), 0.5)):
        erased = view[0] != 0.5
        assert view[0][erased].unique().tolist() == values
        assert erased.sum() == erased.any(0).sum() * erased.any(1).sum()
        assert 0.07 < erased.float().mean() < 0.35


@pytest.mark.parametrize("mixing", [views.Mixup(), views.CutMix()])
@pytest.mark.parametrize("shape", [(3, 9, 14), (2, 50)])
def test_labels_mix_as_the_samples_do(mixing, shape):
    classes = torch.arange(32) % 2
    x, targets = mixing(classes.float().view(-1, *[1] * len(shape)).expand(-1, *shape), F.one_hot(classes))
    torch.testing.assert_close(x.flatten(1).mean(1), targets[:, 1])
    torch.testing.assert_close(targets.sum(1), torch.ones(32))
    assert len(targets[:, 1].unique()) > 10


def test_every_name_trains_beside_a_viewmaker(stripes, waves):
    for data in (stripes, waves):
        modality = modality_of(load(data).spec)
        names = modality.raw_views() | modality.standardised_views()
        plain, changed = (
            sparring.pretrain(data, steps=1, views="learned", augment=each) for each in ((), tuple(names))
        )
        assert len(changed.views) == len(plain.views) + len(names)
        assert np.isfinite(changed.info["metrics"]["loss"])
    model = sparring.train(waves, steps=40, augment=("mixup", "cutmix"))
    assert sparring.evaluate(model, waves)["accuracy"] > 90
    for name, message in (("mixup", "only `train`"), ("sobel", "not a view of this data")):
        with pytest.raises(SparringError, match=message):
            sparring.pretrain(waves, augment=name)
