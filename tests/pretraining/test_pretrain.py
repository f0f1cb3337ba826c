import json

import numpy as np
import pytest
import soundfile
import torch
from torch import nn

import sparring
from sparring import SparringError


@pytest.fixture
def tones(tmp_path, rng):
    for index in range(12):
        name, hertz = (("low", 300), ("high", 1500))[index % 2]
        (tmp_path / "tones" / name).mkdir(parents=True, exist_ok=True)
        seconds = np.arange(rng.integers(2000, 4000)) / 8000
        wave = 0.3 * np.sin(2 * np.pi * hertz * seconds) + rng.normal(0, 0.01, len(seconds))
        soundfile.write(tmp_path / "tones" / name / f"{index}.wav", wave, 8000)
    return tmp_path / "tones"


@pytest.mark.parametrize("kind", ["waves", "stripes", "tones"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"views": "learned", "objective": "instdisc"},
        {"views": "expert"},
        {"views": "noise", "objective": "instdisc"},
        {"frequency_domain": True, "downsample": 2, "norm": "l2", "blocks": 2},
        {"preset": "paper"},
        {"preset": "paper", "views": "expert", "encoder": "small"},
    ],
    ids=str,
)
def test_every_kind_trains_and_reloads_to_the_same_embeddings(request, tmp_path, kind, options):
    data = request.getfixturevalue(kind)
    few = {"x": data["x"][:4]} if isinstance(data, dict) else data / "low"
    start = sparring.pretrain(few, steps=0, batch_size=4, **options)
    model = sparring.pretrain(few, tmp_path / "run", steps=2, batch_size=4, **options)
    assert all((a != b).any() for a, b in zip(start.encoder.parameters(), model.encoder.parameters(), strict=True))
    embeddings = sparring.embed(model, few)
    assert np.isfinite(embeddings).all()
    np.testing.assert_allclose(sparring.embed(tmp_path / "run", few), embeddings, atol=1e-5)


def test_learning_separates_what_the_untrained_encoder_confuses(waves):
    figures = sparring.pretrain(waves, steps=80).info
    assert (
        figures["metrics"]["confusion"]
        < 0.6 * sparring.pretrain(waves, steps=20, learning_rate=0).info["metrics"]["confusion"]
    )
    assert figures["problem"] is None


def test_labels_and_the_callers_random_state_play_no_part(waves):
    state = torch.get_rng_state()
    first = sparring.pretrain(waves, steps=3).state_dict()
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(123)
    torch.testing.assert_close(sparring.pretrain(waves["x"], steps=3).state_dict(), first, rtol=0, atol=0)
    other = sparring.pretrain(waves, steps=3, seed=1).state_dict()
    assert not torch.equal(other["head.0.weight"], first["head.0.weight"])


@pytest.mark.parametrize("kind", ["waves", "stripes"])
def test_an_embedding_is_independent_of_its_batch(request, kind):
    x = request.getfixturevalue(kind)["x"]
    model = sparring.pretrain(x, steps=2).train()
    together = sparring.embed(model, x)
    np.testing.assert_array_equal(sparring.embed(model, x), together)
    np.testing.assert_allclose(sparring.embed(model, x[5:6]), together[5:6], atol=1e-4)


def test_units_do_not_matter(waves):
    scaled = waves["x"] * np.array([1000, 1, 0.001], np.float32)[:, None]
    first, second = (sparring.embed(sparring.pretrain(x, steps=0), x) for x in (waves["x"], scaled))
    np.testing.assert_allclose(first, second, atol=1e-2)


def test_a_budget_past_the_cliff_is_reported_and_auto_avoids_it(waves, caplog, tmp_path):
    drowned = sparring.pretrain(waves, steps=40, views="noise", budget=100)
    assert "--budget auto" in drowned.info["problem"]
    assert "collapsed" in caplog.text
    assert sparring.pretrain(waves, tmp_path / "run", steps=120, views="noise", budget="auto").info["problem"] is None
    assert len({json.loads(line)["budget"] for line in (tmp_path / "run" / "metrics.jsonl").open()}) > 1


def test_identical_samples_are_reported_as_collapse():
    assert "nearly alike" in sparring.pretrain(np.ones((16, 2, 16), np.float32), steps=30).info["problem"]


def test_transfer_to_grey_pictures_of_another_size(stripes):
    model = sparring.pretrain(stripes, steps=2)
    other = {"x": stripes["x"][:, :1].repeat(2, 2).repeat(2, 3), "y": stripes["y"]}
    before = sparring.embed(model, other)
    np.testing.assert_array_equal(sparring.embed(sparring.pretrain(other, init=model, steps=0), other), before)
    assert not np.allclose(sparring.embed(sparring.pretrain(other, init=model, steps=2), other), before)
    assert sparring.evaluate(sparring.train(other, init=model, steps=40), other)["accuracy"] == 100
    np.testing.assert_array_equal(sparring.embed(model, other), before)


def test_transfer_to_series_of_another_length(waves, tmp_path):
    longer = {"x": np.tile(waves["x"], 3), "y": waves["y"]}
    sparring.train(longer, tmp_path / "run", init=sparring.pretrain(waves, steps=2), steps=20)
    assert sparring.evaluate(tmp_path / "run", longer)["accuracy"] == 100


def test_a_long_clip_is_the_mean_of_its_windows(tones, tmp_path, rng):
    model = sparring.pretrain(tones, steps=1)
    soundfile.write(tmp_path / "long.flac", rng.normal(0, 0.1, 44100 * 3) * np.linspace(0, 1, 44100 * 3), 44100)
    windows = sparring.embed(model, tmp_path / "long.flac", per_window=True)
    assert len(windows) > 4
    np.testing.assert_allclose(sparring.embed(model, tmp_path / "long.flac")[0], windows.mean(0), atol=1e-4)


@pytest.mark.parametrize("encoder", ["resnet18-large", "resnet50-small", "timm:resnet10t"])
def test_named_encoders(stripes, tmp_path, encoder):
    model = sparring.pretrain(stripes["x"][:2], tmp_path / "run", encoder=encoder, steps=1)
    x = stripes["x"][:3]
    np.testing.assert_allclose(sparring.embed(tmp_path / "run", x), sparring.embed(model, x), atol=1e-5)


def test_your_own_encoder(waves, tmp_path):
    def network():
        return nn.Sequential(nn.Conv1d(3, 5, 3), nn.ReLU(), nn.Flatten(), nn.Linear(5 * 38, 7))

    model = sparring.pretrain(waves, tmp_path / "run", encoder=network(), steps=2)
    with pytest.raises(SparringError, match="your own module"):
        sparring.load(tmp_path / "run")
    reloaded = sparring.load(tmp_path / "run", encoder=network())
    np.testing.assert_array_equal(sparring.embed(reloaded, waves), sparring.embed(model, waves))
    np.testing.assert_array_equal(sparring.embed(nn.Flatten(), waves), waves["x"].reshape(48, -1))


def test_limits(waves):
    assert sparring.pretrain(waves, epochs=2, batch_size=16).info["steps"] == 6
    assert sparring.pretrain(waves, minutes=0.001).info["finished"]
