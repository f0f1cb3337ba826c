"""Data with arbitrary labels, on which only a leak can score well."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from torch import nn

import sparring
from sparring import SparringError
from sparring.supervised.scoring import mean_interval
from sparring.supervised.splits import Layout
from sparring.supervised.tables import groups as group_table


@pytest.fixture
def noise(rng):
    return {"x": rng.normal(size=(60, 2, 24)).astype(np.float32), "y": np.arange(60) % 2}


def rows(data, which):
    return {name: values[which] for name, values in data.items()}


@given(groups=st.integers(2, 12), seed=st.integers(0, 99))
def test_splits_keep_groups_whole_and_score_each_sample_once(groups, seed):
    items = np.arange(10 * groups)
    layout = Layout(items % 2, items // 10)
    splits = layout.splits(items, layout.folds_of_groups(items, seed))
    assert all(not set(fit // 10) & set(scored // 10) for fit, scored in splits)
    assert sorted(np.concatenate([scored for _, scored in splits])) == list(items)


def test_runs_of_one_recording_share_no_moment():
    items = np.arange(50)
    layout = Layout(0 * items, 0 * items, items * 1.0, items + 4.0)
    splits = layout.calibration_splits(items, 0)
    assert len(splits) == 5 and all(np.abs(fit[:, None] - scored).min() == 4 for fit, scored in splits)


@given(hits=st.integers(0, 60))
def test_the_interval_of_independent_samples_is_wilsons(hits):
    expected = binomtest(hits, 60).proportion_ci(method="wilson")
    np.testing.assert_allclose(mean_interval(np.arange(60) < hits, np.arange(60)), expected, atol=0.004)


def test_samples_that_err_together_widen_the_interval():
    hits = np.arange(600) < 500
    alone, together = (np.diff(mean_interval(hits, groups)) for groups in (np.arange(600), np.arange(600) // 100))
    assert together > 5 * alone


def test_every_fold_and_group_is_scored(rng):
    people, y = np.arange(300) // 30, np.arange(300) % 3
    x = (rng.normal(size=(300, 1, 6)) + 4 * np.where(people == 7, 0, y)[:, None, None]).astype(np.float32)
    result = sparring.probe(nn.Flatten(), {"x": x, "y": y, "groups": people})
    assert result["samples_scored"] == 300 and np.mean(result["folds"]) == pytest.approx(result["accuracy"], abs=0.02)
    assert group_table(result)[1] == ("7", 30, "33.3%") and result["spread"] > 10
    assert {(each["true"], each["said"]) for each in result["most_confused"][:2]} == {(1, 0), (2, 0)}


def test_copies_stay_on_one_side(noise):
    twice = rows(noise, np.arange(120) % 60)
    assert sparring.probe(nn.Flatten(), twice)["accuracy"] < 70
    assert sparring.probe(nn.Flatten(), twice, twice)["accuracy"] < 70
    assert sparring.probe(nn.Flatten(), rows(noise, slice(40)), noise)["samples_scored"] == 20


def test_labels_that_were_fitted_on_are_never_held_out(noise, tmp_path):
    known = rows(noise, slice(40))
    model = sparring.train(known, tmp_path / "m", steps=30)
    assert model.info["held_out"]["samples"] == 8
    assert sparring.evaluate(tmp_path / "m", known)["training_score"]
    mixed = sparring.evaluate(tmp_path / "m", noise)
    assert (mixed["samples"], mixed["left_out"], mixed["training_score"]) == (20, 40, False)
    assert sparring.probe(tmp_path / "m", noise)["samples_scored"] == 20
    for each in (model, sparring.pretrain(noise, init=model, steps=0)):
        with pytest.raises(SparringError, match="trained on all of these labels"):
            sparring.probe(each, known)


def test_a_probes_head_does_not_spoil_its_encoder_for_another(noise):
    classifier = sparring.probe(nn.Flatten(), noise).classifier
    assert sparring.evaluate(classifier, noise)["training_score"]
    assert sparring.probe(classifier, noise)["samples_scored"] == 60


def test_each_label_is_matched_whatever_its_case(waves):
    model = sparring.probe(nn.Flatten(), {"x": waves["x"], "y": np.array(["Fast", "slow"])[waves["y"]]}).classifier
    figures = sparring.evaluate(model, {"x": waves["x"], "y": np.array(["fast", "slow"])[waves["y"]]})
    assert figures["classes"] == ["Fast", "slow"]


def test_names_are_not_guessed_for_numbered_classes(waves):
    model = sparring.probe(nn.Flatten(), waves).classifier
    with pytest.raises(SparringError, match="no names"):
        sparring.evaluate(model, {"x": waves["x"], "y": np.array(["slow", "fast"])[waves["y"]]})


def test_the_control_of_a_tuned_model_is_its_start(waves, rng, tmp_path):
    data = {"x": waves["x"] + rng.normal(0, 2, waves["x"].shape).astype(np.float32), "y": waves["y"]}
    start = sparring.pretrain(data, steps=0, seed=3)
    sparring.pretrain(data, tmp_path / "tuned", init=start, steps=2)
    controls = sparring.probe(tmp_path / "tuned", data)["controls"]
    assert set(controls) == {"start", "raw_input"}
    assert controls["start"]["accuracy"] == sparring.probe(start, data)["accuracy"]


def test_models_are_ranked_on_one_split_and_the_best_is_kept(rng):
    y = np.arange(80) % 2
    data = {"x": (rng.normal(size=(80, 1, 8)) + 3 * y[:, None, None] * (np.arange(8) > 4)).astype(np.float32), "y": y}
    blind = nn.Sequential(nn.ConstantPad1d((0, -4), 0), nn.Flatten())
    result = sparring.probe([blind, nn.Flatten()], data)
    assert [row["model"] for row in result["ranking"]] == ["model 2", "model 1"]
    assert result["ranking"][1]["accuracy"] == sparring.probe(blind, data)["accuracy"] < 70
    assert result["accuracy"] == result["ranking"][0]["accuracy"] > 95 and result.classifier.encoder.width == 8


def test_many_labels_meet_the_controls_on_a_draw(noise, monkeypatch):
    monkeypatch.setattr("sparring.supervised.probe._MOST_COMPARED", 30)
    result = sparring.probe(nn.Flatten(), noise)
    assert result["lead"]["labels_used"] < 30 < result["labels_used"]
    assert result["lead"]["accuracy"] == result["controls"]["raw_input"]["accuracy"]
