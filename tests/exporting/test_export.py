"""Each file is run on what a user would feed it, and compared with `embed` or `predict` on the same data."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import soundfile
import tokenizers

import sparring
from sparring import SparringError
from sparring.exporting import onnx_file


def exported(model, tmp_path, **options):
    facts = sparring.export(model, tmp_path / "model.onnx", overwrite=True, **options)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    return (
        lambda x: session.run([facts["output"]], {facts["input"]: x})[0],
        session.get_modelmeta().custom_metadata_map,
        facts,
    )


def test_an_image_encoder_and_its_int8_form(stripes, tmp_path):
    dim = (stripes["x"] // 4).astype(np.uint8)  # so that the pixel range is not the full one
    model = sparring.pretrain(dim, steps=2)
    expected, sizes = sparring.embed(model, dim), []
    for int8, tolerance in ((False, 1e-4), (True, 0.05)):
        run, _, facts = exported(model, tmp_path, int8=int8)
        assert np.linalg.norm(run(dim / np.float32(255)) - expected) < tolerance * np.linalg.norm(expected)
        sizes.append(facts["bytes"])
    assert sizes[1] < sizes[0] / 3
    assert str(Path(sparring.__file__).parent).encode() not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.parametrize("options", [{}, {"preset": "paper", "encoder": "lenet5"}])
def test_a_series_classifier_with_its_class_names(waves, tmp_path, options):
    data = {"x": 100 * waves["x"] + 5, "y": np.array(["慢", "fast"])[waves["y"]]}
    classifier = sparring.probe(sparring.pretrain(data, steps=0, **options), data, data).classifier
    run, metadata, _ = exported(classifier, tmp_path)
    logits, expected = run(data["x"]), sparring.predict(classifier, data)
    assert np.array(json.loads(metadata["classes"]))[logits.argmax(1)].tolist() == expected["class"].tolist()
    np.testing.assert_allclose(
        1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1), expected["confidence"], atol=1e-3
    )


@pytest.mark.parametrize("options", [{}, {"preset": "paper", "encoder": "wrn-10-1"}])
def test_audio_goes_in_as_a_waveform(tmp_path, rng, options):
    (tmp_path / "clips").mkdir()
    clips = rng.normal(0, 0.1, (4, 4000)).astype(np.float32) * (np.arange(4000) > 900)
    for index, clip in enumerate(clips):
        soundfile.write(tmp_path / "clips" / f"{index}.wav", clip, 8000, "FLOAT")
    model = sparring.pretrain(tmp_path / "clips", steps=0, **options)
    run, _, facts = exported(model, tmp_path)
    padded = np.pad(clips, ((0, 0), (0, facts["shape"][1] - 4000)))
    np.testing.assert_allclose(run(padded), sparring.embed(model, tmp_path / "clips"), atol=2e-3)


def test_a_text_student_carries_its_tokenizer(tiny_bert, reviews, tmp_path):
    student = sparring.distill(tiny_bert, data=reviews["x"], steps=2, student="bilstm-16-8")
    run, metadata, _ = exported(student, tmp_path)
    tokenizer = tokenizers.Tokenizer.from_str(metadata["tokenizer"])
    tokenizer.enable_padding(pad_id=json.loads(metadata["input"])["pad"])
    texts = [*reviews["x"][:9], "great " * 60]
    logits = run(np.array([each.ids for each in tokenizer.encode_batch(texts)]))
    confidence = 1 / (1 + np.exp(-np.abs(logits[:, 0] - logits[:, 1])))
    np.testing.assert_allclose(confidence, sparring.predict(student, texts)["confidence"], atol=1e-5)


def test_a_file_that_fails_the_check_is_not_written(stripes, tmp_path, monkeypatch):
    def spoil(graph):
        weight = max(graph.initializer, key=lambda each: len(each.raw_data))
        weight.raw_data = bytes(len(weight.raw_data))

    monkeypatch.setattr(onnx_file, "_drop_origins", spoil)
    with pytest.raises(SparringError, match="differs from PyTorch"):
        sparring.export(sparring.train(stripes, steps=0, encoder="resnet18-w4"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_one_process_exports_several_text_models(reviews, tmp_path):
    model = sparring.text.autoencoder(reviews["x"], steps=1, width=8, vocabulary=30)
    for name in ("first", "second"):
        assert sparring.export(model, tmp_path / f"{name}.onnx")["shape"] == ["batch", "length"]
