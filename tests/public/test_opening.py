import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import soundfile
import timm
import torch
import transformers
from PIL import Image
from torch import nn

import sparring
from sparring import SparringError
from sparring.reading import read
from sparring.resolver import start_of
from sparring.resolver.processors import measured_spec
from sparring.settings import Reading

SQUARE = {"height": 32, "width": 32}


def files_in(folder):
    return sorted(folder.glob("*/*"))


def folder_of(name):
    return Path(name[name.index("local-dir:") + 10 :] if name.startswith("timm:") else name.removeprefix("hf:"))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("MobileViT", {"size": {"shortest_edge": 36}, "crop_size": SQUARE}),
        ("EfficientNet", {"size": SQUARE, "include_top": True, "rescale_offset": True, "resample": 2}),
        ("Beit", {"size": SQUARE, "crop_size": 64, "do_center_crop": False}),
        ("ViT", {"size": SQUARE, "do_normalize": False}),
        ("ConvNext", {"size": {"shortest_edge": 32}, "crop_pct": 0.8}),
        ("CLIP", {"size": {"shortest_edge": 32}, "crop_size": SQUARE}),
    ],
)
def test_pictures_are_prepared_as_the_models_own_processor_would(photos, kind, settings):
    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    spec, order = measured_spec(processor)
    ours = (read(photos, Reading(), spec).batch(slice(None)) - np.reshape(spec.mean, (3, 1, 1))) / np.reshape(
        spec.std, (3, 1, 1)
    )
    theirs = processor(list(map(Image.open, files_in(photos))), return_tensors="np")["pixel_values"]
    assert np.abs(ours[:, order or [0, 1, 2]] - theirs).mean() < 0.03 * theirs.std()


def test_public_classifiers_answer_as_their_libraries_do(vit, tiny_timm, photos):
    pictures = list(map(Image.open, files_in(photos)))
    inputs = transformers.AutoImageProcessor.from_pretrained(folder_of(vit))(pictures, return_tensors="pt")
    network = timm.create_model(tiny_timm.removeprefix("timm:"), pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = {
        (vit, "p_down"): transformers.AutoModelForImageClassification.from_pretrained(folder_of(vit))(**inputs).logits,
        (tiny_timm, "p_water"): network(torch.stack(list(map(prepare, pictures)))),
    }
    for (name, column), logits in expected.items():
        np.testing.assert_allclose(sparring.predict(name, photos)[column], logits.softmax(1)[:, 1].detach(), atol=0.01)
    assert sparring.embed(vit, photos, size=24).shape == sparring.embed(vit, photos).shape


def test_whisper_gives_what_transformers_does_on_a_full_window(whisper):
    wave = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32) * np.linspace(1, 0.001, 16_000, dtype="f")
    inputs = transformers.AutoFeatureExtractor.from_pretrained(folder_of(whisper))(wave, 16_000, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(folder_of(whisper)).encoder(**inputs).last_hidden_state.mean(1)
    torch.testing.assert_close(
        sparring.load(whisper).encoder(torch.tensor(wave)[None, None]), expected, atol=1e-3, rtol=0
    )


def test_wav2vec_gives_what_transformers_does(wav2vec, tones):
    wave = soundfile.read(files_in(tones)[0], dtype="float32")[0]
    inputs = transformers.AutoFeatureExtractor.from_pretrained(folder_of(wav2vec))(
        wave, sampling_rate=16_000, return_tensors="pt"
    )
    expected = transformers.AutoModel.from_pretrained(folder_of(wav2vec))(**inputs).last_hidden_state.mean(1)
    np.testing.assert_allclose(sparring.embed(wav2vec, tones)[:1, :8], expected.detach(), atol=1e-4)


@pytest.mark.parametrize("name", ["whisper", "wav2vec"])
def test_a_clips_embedding_does_not_depend_on_the_others(request, name, tones):
    model = request.getfixturevalue(name)
    alone = np.concatenate([sparring.embed(model, path) for path in files_in(tones)[:3]])
    np.testing.assert_allclose(sparring.embed(model, tones)[:3], alone, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "data"),
    [("vit", "photos"), ("tiny_timm", "photos"), ("whisper", "tones"), ("wav2vec", "tones"), ("tiny_bert", "reviews")],
)
def test_what_is_saved_needs_nothing_of_the_original(request, name, data, tmp_path):
    original, data = request.getfixturevalue(name), request.getfixturevalue(data)
    shutil.copytree(folder_of(original), tmp_path / "copy")
    source = original.replace(str(folder_of(original)), str(tmp_path / "copy"))
    expected = sparring.predict(sparring.probe(source, data, out=tmp_path / "saved").classifier, data)
    shutil.rmtree(tmp_path / "copy")
    np.testing.assert_allclose(
        sparring.predict(tmp_path / "saved", data)["confidence"], expected["confidence"], atol=1e-4
    )
    assert str(tmp_path) not in (tmp_path / "saved" / "model.json").read_text("utf-8")


def test_sentences_are_pooled_as_sentence_transformers_says(tiny_bert, tmp_path):
    folder = shutil.copytree(folder_of(tiny_bert), tmp_path / "sentences")
    settings = {
        "Pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True},
        "Dense": {"in_features": 32, "out_features": 5, "bias": True, "activation_function": "torch.nn.Tanh"},
        "Normalize": {},
    }
    for kind, config in settings.items():
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps([{"type": f"models.{kind}", "path": kind} for kind in settings]))
    dense = nn.Linear(32, 5)
    safetensors.torch.save_file(dense.state_dict(prefix="linear."), folder / "Dense" / "model.safetensors")
    texts, tokenizer = ["great", "the film was really quite dull"], transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)
    states = [network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in texts]
    expected = nn.functional.normalize(
        dense(torch.stack([torch.cat([each[0], each.amax(0)]) for each in states])).tanh()
    )
    np.testing.assert_allclose(sparring.embed(f"hf:{folder}", texts), expected.detach(), atol=1e-5)


@pytest.mark.parametrize(("problem", "column"), [("multi_label_classification", "p_YES"), ("regression", "value_YES")])
def test_the_kind_of_problem_decides_the_task(tiny_bert, tmp_path, problem, column):
    folder = shutil.copytree(folder_of(tiny_bert), tmp_path / "other")
    transformers.AutoConfig.from_pretrained(folder, problem_type=problem).save_pretrained(folder)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)("great food", return_tensors="pt")
    output = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits[0, 1].detach()
    expected = output if problem == "regression" else output.sigmoid()
    assert sparring.predict(f"hf:{folder}", ["great food"])[column][0] == pytest.approx(float(expected), abs=1e-3)


def test_missing_weights_are_refused_and_no_kernel_is_fetched(vit, tmp_path, monkeypatch):
    folder, asked = shutil.copytree(folder_of(vit), tmp_path / "cut"), []
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    safetensors.torch.save_file(
        {k: v for k, v in weights.items() if "cls_token" not in k}, folder / "model.safetensors"
    )
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use))
    with pytest.raises(SparringError, match="lacks some weights"):
        sparring.load(f"hf:{folder}")
    assert asked == [False]


def test_pretrained_takes_the_weights_preprocessing_and_keeps_the_start(tiny_timm, photos, tmp_path):
    model = sparring.train(photos, tmp_path / "run", encoder=tiny_timm, pretrained=True, steps=2, batch_size=8)
    assert (model.spec.shape, model.spec.mean, model.spec.std) == ((3, 40, 40), (0.2,) * 3, (0.4,) * 3)
    frozen = sparring.embed(tiny_timm, photos)
    assert not np.allclose(sparring.embed(model, photos), frozen, atol=1e-3)
    for trained in (model, sparring.load(tmp_path / "run")):
        np.testing.assert_allclose(sparring.embed(start_of(trained), photos), frozen, atol=1e-5)
    assert start_of(sparring.train(photos, steps=0)) is None


@pytest.mark.parametrize(("name", "data"), [("whisper", "tones"), ("tiny_bert", "reviews")])
def test_a_public_model_is_fine_tuned_from_a_fitted_head(request, name, data):
    data = request.getfixturevalue(data)
    model = sparring.train(data, init=request.getfixturevalue(name), steps=2, batch_size=8)
    assert sparring.evaluate(model, data)["accuracy"] > 75


def test_a_test_folder_is_never_trained_on(photos, tmp_path):
    for part, files in (("train", files_in(photos)[::2]), ("test", files_in(photos)[1::2])):
        for file in files:
            (tmp_path / "data" / part / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, tmp_path / "data" / part / file.parent.name)
    for verb in (sparring.train, sparring.pretrain):
        assert verb(tmp_path / "data", steps=0, size=16).info["samples"] == 12


def test_a_users_own_network_gets_pictures_at_their_size_or_asks(photos, rng):
    pictures = rng.integers(0, 255, (2, 3, 80, 96), np.uint8)
    assert sparring.embed(nn.Flatten(), pictures).shape == (2, 3 * 80 * 96)
    teacher = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))
    assert sparring.distill(teacher, data=pictures, steps=0, student="lenet5").spec.shape == (3, 80, 96)
    with pytest.raises(SparringError, match="--size 224"):
        sparring.distill(teacher, data=photos, steps=0)
