import copy
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import sparring
from sparring import SparringError
from sparring.cli import main
from sparring.distillation import recipe as distillation
from sparring.distillation import transfer

METHODS = ["inversion", "impressions", "belief", "degan", "uniform", "gaussian", "transfer"]


@pytest.fixture
def teacher(waves, tmp_path):
    sparring.train(waves, tmp_path / "teacher", steps=30)
    return tmp_path / "teacher"


def inputs_of(method, data):
    return (
        {"data": data} if method == "transfer" else {"method": method, **({"proxy": data} if method == "degan" else {})}
    )


class Foreign(nn.Module):
    """Written as people do: it `view`s its maps, and ends in a softmax."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.last = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(4 * 14 * 14, 2)

    def forward(self, x):
        return self.last(self.norm(self.conv(x)).relu().view(len(x), -1)).softmax(1)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_resumes_exactly_on_series(teacher, waves_file, stops_and_resumes, method):
    options = {"steps": 14, "batch_size": 8, **inputs_of(method, waves_file)}
    stops_and_resumes(
        lambda out: sparring.distill(teacher, out, **options), 1 if method in ("degan", "impressions") else 7
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_method_runs_on_images_and_leaves_the_teacher_alone(stripes, method):
    network = Foreign()
    before = copy.deepcopy(network.state_dict())
    options = {"steps": 6, "batch_size": 8, "student": "lenet5-half", "input_shape": (3, 16, 16)}
    student = sparring.distill(network, **options, **inputs_of(method, stripes))
    assert student.classes == [0, 1] and np.isfinite(student.info["metrics"]["loss"])
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert network.training and type(network.conv) is nn.Conv2d and network.conv.weight.requires_grad


@pytest.mark.parametrize("has_data", [True, False])
def test_a_tenth_size_student_learns_and_test_data_steers_nothing(teacher, waves, tmp_path, has_data, closing_report):
    options = {"steps": 60, "start": "scratch", **({"data": waves["x"]} if has_data else {})}
    scored = sparring.distill(teacher, tmp_path / "scored", test=waves, **options)
    blind = sparring.distill(teacher, tmp_path / "blind", **options)
    assert scored.info["test"]["accuracy"] == sparring.evaluate(scored, waves)["accuracy"] > 75
    assert 0.07 < scored.info["student"]["parameters"] / scored.info["teacher"]["parameters"] <= 0.1
    torch.testing.assert_close(scored.state_dict(), blind.state_dict(), rtol=0, atol=0)
    text = (tmp_path / "blind" / "report.html").read_text("utf-8")
    assert "accuracy on real data is unknown" in text and "Class balance" in text
    assert ("Generated samples" in text) != has_data


def test_a_student_as_large_as_its_teacher_starts_as_its_teacher(stripes):
    teacher = sparring.train(stripes, steps=2, encoder="lenet5")
    student = sparring.distill(teacher, student="lenet5", steps=0)
    np.testing.assert_allclose(sparring.embed(student, stripes), sparring.embed(teacher, stripes), atol=1e-6)


def test_a_costly_teacher_sees_each_sample_once(teacher, waves_file, stops_and_resumes, monkeypatch):
    asked, ask = [], transfer.CachedTransfer.ask
    monkeypatch.setattr(distillation, "_COSTLY", 1)
    monkeypatch.setattr(transfer.CachedTransfer, "ask", lambda method, x: asked.append(len(x)) or ask(method, x))
    stops_and_resumes(lambda out: sparring.distill(teacher, out, data=waves_file, steps=30, batch_size=10), 2)
    assert sum(asked) == 2 * 48


def test_an_encoder_shrinks_into_its_teachers_space(waves, tmp_path):
    encoder = sparring.pretrain(waves, steps=5)
    student = sparring.distill(encoder, tmp_path / "run", data=waves, test=waves, steps=200, student="wrn-10-1")
    assert sparring.embed(tmp_path / "run", waves).shape == sparring.embed(encoder, waves).shape
    assert not student.classes and student.info["test"]["agreement"] > 60


def test_a_hugging_face_image_model(stripes, tmp_path):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ViTConfig(image_size=8, patch_size=4, id2label={0: "across", 1: "down"}, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    front = {"size": {"height": 8, "width": 8}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(front))
    student = sparring.distill(f"hf:{tmp_path}", data=stripes, test=stripes, steps=2)
    assert student.classes == ["across", "down"] and student.spec.shape == (3, 16, 16)
    assert sparring.distill(f"hf:{tmp_path}", steps=2).spec.shape == (3, 8, 8)


def test_a_function_beside_the_user_with_named_test_classes(stripes, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "from torch import nn\ndef make(): return nn.Sequential(nn.Flatten(), nn.Linear(768, 2))"
    )
    np.savez("test.npz", x=stripes["x"], y=np.array(["cat", "dog"])[stripes["y"]])
    main(shlex.split("distill mine:make --size 16 --classes cat dog --test test.npz --out run --steps 2"))
    assert "test accuracy" in capsys.readouterr().out
    assert sparring.evaluate("run", "test.npz")["confusion"] == sparring.evaluate("run", stripes)["confusion"]


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("no_such_module:make", {}, "did not load: ModuleNotFoundError"),
        ("builtins:dict", {}, "returned a dict"),
        ("nowhere", {}, "not a model or run folder"),
        (Foreign(), {"input_shape": None}, "Say what the teacher takes"),
        (Foreign(), {"input_shape": (1, 16, 16)}, "cannot take input of shape 1 16 16"),
        (nn.Conv2d(3, 2, 1), {}, "returns no logits"),
        (nn.Sequential(nn.Flatten(), nn.Linear(768, 1)), {}, "one value a sample"),
        (Foreign(), {"method": "degan"}, "needs --proxy"),
        (Foreign(), {"classes": ("a",)}, "teacher has 2"),
        (Foreign(), {"classes": ("a", "a", "b")}, "a class twice"),
        (Foreign(), {"size": 20}, "differs from --input-shape"),
        (Foreign(), {"student": "resnet18", "max_kilobytes": 100}, "over --max-kilobytes"),
        ("weights.pt", {}, "Your own checkpoint"),
        (Foreign(), {"student": "wrn-15-1"}, "depth is 10, 16"),
    ],
)
def test_a_bad_teacher_is_refused_before_training(tmp_path, network, options, message):
    with pytest.raises(SparringError, match=message):
        sparring.distill(network, tmp_path / "run", **{"input_shape": (3, 16, 16), **options})
    assert not (tmp_path / "run").exists()


class Careless(nn.Module):
    """It normalises in place, squeezes away a lone sample, and has wide maps that it `view`s."""

    def __init__(self):
        super().__init__()
        self.convs = nn.Sequential(nn.Conv2d(3, 64, 3), nn.Conv2d(64, 64, 3))
        self.last = nn.Linear(64 * 12 * 12, 2)

    def forward(self, x):
        return self.last(self.convs(x.sub_(0.5).div_(0.25)).view(x.size(0), -1)).squeeze().log_softmax(1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["plain", "weight norm"])
def test_teachers_as_people_write_them(stripes, monkeypatch, form):
    network, seen, guess = Careless(), [], transfer.Transfer.guess
    if form == "weight norm":
        nn.utils.weight_norm(network.last)
    monkeypatch.setattr(transfer.Transfer, "guess", lambda method, x: seen.append(x.min()) or guess(method, x))
    assert sparring.distill(network, data=stripes, test=stripes, steps=2).info["test"]["samples"] == 32
    assert min(seen) >= 0
    assert sparring.distill(network, input_shape=(3, 16, 16), steps=2).info["finished"]


def test_labels_that_count_from_one_are_refused(stripes):
    with pytest.raises(SparringError, match="count from 1"):
        sparring.distill(Foreign(), data=stripes, test={**stripes, "y": stripes["y"] + 1})


def test_the_teachers_folder_is_never_the_output(teacher):
    with pytest.raises(SparringError, match="which this command reads"):
        sparring.distill(teacher, teacher, overwrite=True)


def test_published_sizes():
    grey, colour = (
        {"x": np.zeros((4, bands, side, side), np.uint8), "y": np.arange(4)} for bands, side in ((1, 28), (3, 32))
    )
    for data, name, expected in (
        (grey, "lenet5", 61_706),
        (grey, "lenet5-half", 35_820),
        (colour, "wrn-16-1", 175_066),
    ):
        model = sparring.train(data, steps=0, encoder=name)
        assert sum(p.numel() for p in model.parameters()) + 6 * (model.encoder.width + 1) == expected
