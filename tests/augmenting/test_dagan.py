import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import SparringError
from sparring.augmenting.method import Pairs
from sparring.cli import main
from sparring.views.classmates import Classmates


def bumps(heights, count, seed=0):
    """Series whose class is a bump's height. Classmates differ in where it lies."""
    y = np.repeat(heights, count)
    places = np.random.default_rng(seed).normal(16, 2.5, (len(y), 1))
    return {"x": (y[:, None] * np.exp(-((np.arange(32) - places) ** 2) / 18))[:, None].astype(np.float32), "y": y}


@given(st.lists(st.integers(-2, 4), min_size=8))
def test_pairs_are_two_different_samples_of_one_class(classes):
    classes = np.array([*classes, 3, 3])
    first, second = Pairs(classes).draw(4000)
    assert (first != second).all() and (classes[first] == classes[second]).all()
    assert set(first) == {row for row, name in enumerate(classes) if name >= 0 and (classes == name).sum() > 1}


@pytest.mark.parametrize("shape", [(3, 17, 40), (1, 2, 2), (2, 5), (1, 300)])
def test_the_view_takes_any_shape_and_leaves_a_share_as_it_is(shape):
    picture, x = len(shape) == 3, torch.rand(8, *shape)
    view = Classmates(shape, [0.5] * shape[0], [0.3] * shape[0], 2, picture, share=0.5)(x)
    assert view.shape == x.shape and (view == x).flatten(1).all(1).tolist() == [False] * 4 + [True] * 4
    assert not picture or 0 <= view.min() <= view.max() <= 1


def test_it_learns_how_classmates_differ_and_applies_that_to_a_new_class():
    trained = sparring.dagan(bumps([-3, -1, 1, 3], 40), steps=250, width=8, learning_rate=0.03)
    new = np.repeat(2 * np.exp(-((np.arange(32, dtype=np.float32) - 16) ** 2) / 18)[None, None], 100, 0)
    made = sparring.classmates(trained, new)[:, 0]
    assert 1.2 < made.argmax(1).std() < 5 and abs(np.median(made.max(1)) - 2) < 0.5
    assert not np.array_equal(sparring.classmates(trained, new, seed=1)[:, 0], made)
    (figures,) = trained.info["scores"].values()
    assert all(50 < percent < 150 for percent in figures.values())


def test_it_resumes(stripes, stops_and_resumes):
    stops_and_resumes(lambda out: sparring.dagan(stripes, out, steps=4, width=2, batch_size=4), 2, data=stripes)


def test_the_command_writes_a_model_and_a_report(waves_file, tmp_path, capsys):
    main(["dagan", str(waves_file), "--out", str(run := tmp_path / "run"), "--steps", "2", "--width", "2", "--json"])
    assert json.loads(capsys.readouterr().out)["steps"] == 2
    assert sparring.classmates(run, waves_file).shape == (48, 3, 40)
    assert "Classmates" in sparring.report(run)["out"].read_text("utf-8")
    assert "Classmates" not in sparring.report(run, no_samples=True)["out"].read_text("utf-8")


def test_train_uses_a_frozen_copy_of_it(waves, tmp_path, stops_and_resumes):
    generator = sparring.dagan(waves, source := tmp_path / "dagan", steps=2, width=2).generator
    stops_and_resumes(lambda out: sparring.train(waves, out, steps=4, dagan=source), 2, data=waves)
    shutil.rmtree(source)
    helped, plain = sparring.load(tmp_path / "whole"), sparring.train(waves, steps=4)
    torch.testing.assert_close(helped.views[0].state_dict(), generator.state_dict())
    assert not torch.equal(helped.classifier.weight, plain.classifier.weight)
    np.testing.assert_array_equal(sparring.embed(helped, waves), sparring.embed(helped, waves))


def test_mistakes_are_named(waves, stripes, reviews, tmp_path):
    (lines := tmp_path / "lines.txt").write_text("\n".join(reviews["x"]))
    with pytest.raises(SparringError, match="no class has two samples"):
        sparring.dagan({"x": waves["x"], "y": np.arange(48)})
    with pytest.raises(SparringError, match="label"):
        sparring.dagan(waves["x"])
    with pytest.raises(SparringError, match="is text"):
        sparring.dagan(lines)
    with pytest.raises(SparringError, match="same --size or --window"):
        sparring.train(stripes, dagan=sparring.dagan(waves, steps=0, width=2))
    with pytest.raises(SparringError, match="a run of `dagan`"):
        sparring.classmates(sparring.train(waves, steps=0), waves)
