"""What pretraining fits to the data: the views' strengths, the embedding's last step and the run's length."""

import numpy as np
import pytest
import torch

import sparring
from sparring import SparringError
from sparring.data import load
from sparring.pretraining.nuisances import _from_neighbours
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import plan_pretraining
from sparring.pretraining.views_report import views_section
from sparring.views.tunable import Jitter, Leak, Tunable, Warp


def strength(model, kind):
    return next(view.strength.item() for view in model.views if isinstance(view, kind))


@pytest.fixture(scope="module")
def smooth():
    """Slow waves whose two channels mirror each other."""
    rng = np.random.default_rng(0)
    wave = np.sin(np.linspace(0, 6, 64) * rng.uniform(0.8, 1.2, (64, 1, 1)) + rng.uniform(0, 1, (64, 1, 1)))
    return np.concatenate([wave, -wave], 1).astype(np.float32)


@pytest.fixture(scope="module")
def fitted(smooth):
    return sparring.pretrain(smooth, steps=2)


def test_smooth_and_rigid_data_gets_gentler_views_than_rough_data(fitted, rng):
    rough = sparring.pretrain(rng.normal(size=(64, 2, 64)).astype(np.float32), steps=1)
    assert strength(fitted, Jitter) < strength(rough, Jitter) / 5
    assert strength(fitted, Leak) < strength(rough, Leak) / 5


def test_large_data_gets_gentler_views_than_a_small_draw_of_it(rng):
    x = rng.normal(size=(3000, 1, 32)).astype(np.float32)
    small, large = (strength(sparring.pretrain(x[:count], steps=1), Warp) for count in (300, 3000))
    assert 0 < large < small / 4


def test_the_control_learns_nothing_about_its_views(smooth):
    start, control = (sparring.pretrain(smooth, steps=steps, views="noise") for steps in (0, 2))
    torch.testing.assert_close(control.views.state_dict(), start.views.state_dict(), rtol=0, atol=0)
    assert all(view.strength > 0 for view in control.views if isinstance(view, Tunable))
    assert views_section(control, None) is None


def test_the_last_step_brings_neighbours_nearer(fitted, smooth):
    with torch.no_grad():
        x, encoder = fitted.standardise(torch.from_numpy(smooth)), fitted.encoder
        before, after = encoder.quieting.standardised(features := encoder.features(x)), encoder.quieting(features)
    assert before.mean(0).abs().max() < 1e-2
    nearest = [torch.cdist(each, each).fill_diagonal_(torch.inf).amin(1).mean() for each in (before, after)]
    assert nearest[1] < 0.9 * nearest[0]


def test_the_report_words_each_finding_and_shows_samples_only_if_allowed(fitted, smooth):
    private, shown = views_section(fitted, None), views_section(fitted, load(smooth))
    meanings = {title: meaning for title, meaning, _ in private.table[1:]}
    assert "unlike your data" in meanings["Noise"]
    assert {"Crop", "Warp", "Channel mixing", "Mask", "Viewmaker"} < set(meanings)
    assert not private.groups
    assert len(shown.groups) == len(meanings)
    assert shown.groups[-1][0].picture != shown.groups[-1][1].picture


def default_steps(shape):
    samples = load(np.random.default_rng(0).integers(255, size=shape, dtype=np.uint8))
    model, recipe = plan_pretraining(samples, PretrainOptions())
    return recipe.job(model, samples, 0).default_steps


def test_the_default_length_grows_with_the_data_until_the_steps_cost_too_much():
    assert default_steps((64, 1, 16, 16)) < default_steps((640, 1, 16, 16)) > default_steps((640, 1, 64, 64))


def test_the_paper_preset_is_gentler_with_trained_weights(fitted, smooth):
    def rate(**options):
        chosen = PretrainOptions(preset="paper", **options)
        return plan_pretraining(load(smooth), chosen, fitted)[1].optimisation.learning_rate

    assert [rate(), rate(init=fitted), rate(init=fitted, learning_rate=0.5)] == [0.03, 0.003, 0.5]


def test_a_huge_viewmaker_is_refused(smooth):
    with pytest.raises(SparringError, match="--viewmaker-width must be from 1 to 256"):
        sparring.pretrain(smooth, viewmaker_width=10**6)


def test_views_leave_a_sample_recognisable_where_anything_looks_like_the_data(rng):
    x = np.sin(np.arange(40) * rng.uniform(0.1, 1.5, (48, 3, 1)) + rng.uniform(0, 6, (48, 3, 1))).astype(np.float32)
    model = sparring.pretrain(x, steps=1)
    assert all(view.strength < 0.9 * view.most for view in model.views if isinstance(view, Tunable))
    assert model.views[1].known_shares[0] * 40 >= 16


def test_differences_from_neighbours_spare_what_goes_with_size():
    torch.manual_seed(0)
    sizes, direction = torch.randn(100), torch.nn.functional.normalize(torch.randn(300), dim=0)
    plain = torch.randn(100, 300) + 5 * torch.outer(sizes, direction)
    spared, whole = ((_from_neighbours(plain, each) @ direction).std() for each in (sizes, None))
    assert spared < whole / 2
