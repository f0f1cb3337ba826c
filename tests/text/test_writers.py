"""The autoencoder and the GAN."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import sparring
from sparring import SparringError, text
from sparring.text.denoising.method import with_deletions
from sparring.text.models import CodeSpread
from sparring.text.scores import RealText, held_out_rows
from sparring.training.wasserstein import gradient_penalty


@given(st.lists(st.integers(0, 12), min_size=1, max_size=5), st.floats(0, 0.9))
def test_deletion_keeps_the_order_and_both_marks(lengths, chance):
    clean = nn.utils.rnn.pad_sequence([torch.tensor([1, *range(4, 4 + length), 2]) for length in lengths], True)
    for row in with_deletions(clean, chance).tolist():
        end = row.index(2)
        assert row[0] == 1 and row[1:end] == sorted(set(row[1:end]) - {0}) and not any(row[end + 1 :])
    assert (with_deletions(torch.full((50, 50), 9), chance) == 0).float().mean() == pytest.approx(chance, abs=0.05)


def test_the_autoencoder_rebuilds_interpolates_and_edits(reviews, tmp_path):
    text.autoencoder(reviews["x"], run := tmp_path / "run", steps=200, width=24, code=8, noise=0.05, batch_size=32)
    texts, bad, good = reviews["x"][:40], reviews["x"][::2], reviews["x"][1::2]
    assert np.mean([a == b for a, b in zip(text.reconstruct(run, texts), texts, strict=True)]) > 0.7
    path = text.interpolate(run, *texts[:2], 5)
    assert [path[0], path[-1]] == text.reconstruct(run, texts[:2]) and len(path) == 5
    edited = text.edit(run, bad, away=bad, towards=good, strength=3)
    assert np.mean([each.split()[-1] in " ".join(good).split() for each in edited]) > 0.5
    assert text.sample(run, 20) == text.sample(run, 20) != text.sample(run, 20, seed=1)
    assert sparring.embed(run, texts).shape == (40, 8)
    assert "rebuilds new texts well" in sparring.report(run)["verdict"]


@pytest.mark.parametrize(
    ("verb", "options"),
    [(text.autoencoder, {"width": 8}), (text.gan, {"width": 4}), (text.gan, {"width": 4, "method": "wgan"})],
)
def test_resume(reviews, stops_and_resumes, verb, options):
    stops_and_resumes(lambda out: verb(reviews["x"], out, steps=5, batch_size=8, **options), 2, data=reviews["x"])


def test_a_run_on_a_folder_with_a_test_part_resumes(reviews, stops_and_resumes, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    for name, lines in {"train": reviews["x"][10:], "test": reviews["x"][:10]}.items():
        (folder / f"{name}.txt").write_text("\n".join(lines))
    stops_and_resumes(lambda out: text.autoencoder(folder, out, steps=5, batch_size=8, width=8), 2)


def test_samples_are_drawn_with_the_mean_and_covariance_of_the_codes(rng):
    codes, spread, draws = 3 + rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)), CodeSpread(), torch.randn(50_000, 3)
    assert spread(draws) is draws
    spread.fit(codes)
    drawn = spread(draws).numpy()
    assert drawn.mean(0) == pytest.approx(codes.mean(0), abs=0.05)
    assert np.cov(drawn.T) == pytest.approx(np.cov(codes.T), abs=0.15)


def test_the_gan_learns_to_spell(reviews, tmp_path):
    untrained, trained = (
        text.gan(reviews["x"], tmp_path / f"{steps}", steps=steps, length=16, width=16, blocks=1) for steps in (0, 400)
    )
    scores = trained.info["scores"]
    assert (
        scores["this model"]["JS-2"]
        < scores["independent characters"]["JS-2"]
        < untrained.info["scores"]["this model"]["JS-2"]
    )
    assert text.sample(tmp_path / "400", 3) == text.sample(trained, 3)
    assert sparring.report(tmp_path / "0")["level"] == "bad"
    with pytest.raises(SparringError, match="text autoencoder"):
        text.reconstruct(trained, ["a"])


def test_the_penalty_is_on_each_samples_whole_slope():
    critic = nn.Sequential(nn.Flatten(), nn.Linear(12, 1))
    expected = (critic[1].weight.norm() - 1) ** 2
    torch.testing.assert_close(gradient_penalty(critic, *torch.rand(2, 5, 3, 4)), expected)


def test_scores_by_hand():
    found = RealText(["a b c", "a b d"]).scores(["a b e", "a b e"])
    assert found["JS-1"] == pytest.approx(0.2, abs=1e-3)  # a fifth of each side's characters are not the other's
    assert found["BLEU-2"] == pytest.approx(100 * (2 / 3 * 1 / 2) ** 0.5, abs=1e-3)
    assert RealText(["a b c d", "a b e"]).scores(["a x b , d e"])["real words"] == 50
    assert (found["BLEU-3"], found["distinct"]) == (0, 50)


def test_no_copy_of_a_held_out_text_is_trained_on(reviews):
    trained, held = ({reviews["x"][row] for row in rows} for rows in held_out_rows(reviews["x"], 100))
    assert held and not trained & held and trained | held == set(reviews["x"])
