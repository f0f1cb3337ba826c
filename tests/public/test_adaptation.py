import numpy as np
import pytest
import torch

import sparring
from sparring import SparringError
from sparring.backbones.adapted import Neighbourhood
from sparring.modalities.rerecording import OtherRecording
from sparring.pretraining import adaptation
from sparring.pretraining.adapting import shrunk_directions
from sparring.resolver import start_of


@pytest.fixture(autouse=True)
def few_samples_have_neighbours(monkeypatch):
    monkeypatch.setattr(adaptation, "_FEWEST_REMEMBERED", 20)


def test_shrinking_is_a_soft_whitening_of_the_changes():
    torch.manual_seed(0)
    changes = torch.randn(200, 6) @ torch.randn(6, 6)
    rows, usual = shrunk_directions(changes, 6), changes.square().mean() * (1 + 2 * 6 / 200)
    variances, axes = torch.linalg.eigh(changes.T @ changes / 200)
    expected = axes * (1 + variances / usual).rsqrt() @ axes.T
    torch.testing.assert_close(torch.eye(6) - rows.T @ rows, expected, atol=1e-4, rtol=0)


def test_a_cluster_shares_its_neighbourhood():
    torch.manual_seed(0)
    known, new = (torch.randn(2, count, 20) + 3 * torch.eye(2, 20)[:, None] for count in (100, 20))
    neighbourhood = Neighbourhood(20, 200)
    neighbourhood.fit(known.flatten(0, 1))

    def separation(points):
        return (points[0].mean(0) - points[1].mean(0)).norm() / points.std(1).norm(dim=1).mean()

    assert separation(neighbourhood(new.flatten(0, 1)).view(2, 20, -1)) > 2 * separation(new)


def test_a_view_of_a_clip_leaves_its_padding_silent():
    waves = torch.nn.functional.pad(torch.randn(8, 1, 2000), (0, 1000))
    view = OtherRecording()(waves)
    assert not view[..., 2000:].any() and not torch.allclose(view, waves, atol=0.1)


@pytest.mark.parametrize(("name", "data"), [("whisper", "tones"), ("tiny_bert", "reviews")])
def test_the_public_weights_stay_and_a_run_resumes(request, name, data, stops_and_resumes, tmp_path):
    public, data = request.getfixturevalue(name), request.getfixturevalue(data)
    stops_and_resumes(lambda out: sparring.pretrain(data, out, init=public, steps=3), 1, data=data)
    adapted, frozen = sparring.load(tmp_path / "broken"), sparring.load(public)
    assert list(adapted.encoder.parts) == ["public", "neighbours"]
    torch.testing.assert_close(adapted.encoder.public.state_dict(), frozen.encoder.state_dict())
    np.testing.assert_allclose(sparring.embed(start_of(adapted), data), sparring.embed(frozen, data), atol=1e-4)
    assert adapted.encoder.quieting.nuisances.any() == (name == "whisper") and adapted.encoder.neighbours.places.any()


def test_small_pictures_get_an_encoder_of_our_own(tiny_timm, stripes, stops_and_resumes, tmp_path):
    options = {"encoder": tiny_timm, "pretrained": True, "steps": 3, "batch_size": 8}
    stops_and_resumes(lambda out: sparring.pretrain(stripes, out, **options), 1, data=stripes)
    model = sparring.load(tmp_path / "broken")
    assert list(model.encoder.parts) == ["public", "own", "neighbours"] and model.spec.shape == (3, 16, 16)
    assert sparring.probe(model, stripes)["accuracy"] > 90


def test_photographs_are_joined_only_on_request(tiny_timm, photos, whisper, tones, tmp_path, closing_report):
    assert "own" not in sparring.pretrain(photos, tmp_path / "run", init=tiny_timm, steps=1).encoder.parts
    assert "Probe" in (tmp_path / "run" / "report.html").read_text("utf-8")
    again = sparring.pretrain(photos, init=tmp_path / "run", steps=1)
    torch.testing.assert_close(again.encoder.public.state_dict(), sparring.load(tiny_timm).encoder.state_dict())
    assert "own" in sparring.pretrain(photos, init=tiny_timm, encoder="lenet5", steps=1, batch_size=4).encoder.parts
    with pytest.raises(SparringError, match="only with images"):
        sparring.pretrain(tones, init=whisper, encoder="small")
    with pytest.raises(SparringError, match="default options"):
        sparring.pretrain(tones, init=whisper, views="expert")


def test_a_choice_of_views_trains_the_public_weights(vit, photos):
    model = sparring.pretrain(photos, init=vit, views="expert", steps=2, batch_size=4)
    assert not np.allclose(sparring.embed(model, photos), sparring.embed(vit, photos), atol=1e-5)
