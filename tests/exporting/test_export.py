"""Each file is run on what a user would feed it, and compared with `embed` or `predict` on the same data."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
import tokenizers
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sparring
from sparring import SparringError
from sparring.cli import main
from sparring.data import load
from sparring.data.audio.pieces import spectrogram_spec
from sparring.data.audio.windowing import windows_of
from sparring.data.images.fitting import image_input
from sparring.data.spec import unmeasured
from sparring.exporting import exits, onnx_file
from sparring.exporting.entrances import entrance_for
from sparring.exporting.tracing import OPSET
from sparring.runtime import Predictor
from sparring.runtime.decoding import decoder_for
from sparring.runtime.network import open_session


def exported(model, tmp_path, **options):
    facts = sparring.export(model, tmp_path / "model.onnx", overwrite=True, **options)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    return (
        lambda x: np.squeeze(session.run(None, {facts["input"]: x}), 0),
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
    classifier = sparring.probe(sparring.pretrain(data, steps=0, **options), data).classifier
    run, metadata, _ = exported(classifier, tmp_path)
    logits, expected = run(data["x"]), sparring.predict(classifier, data)
    assert np.array(json.loads(metadata["classes"]))[logits.argmax(1)].tolist() == expected["class"].tolist()
    np.testing.assert_allclose(
        logits, classifier(torch.tensor(load(data, spec=classifier.spec).batch(slice(None)))).detach(), atol=0.01
    )


def test_the_paper_presets_audio_goes_in_as_a_waveform(tmp_path, rng, capfd):
    (tmp_path / "clips").mkdir()
    clips = rng.normal(0, 0.1, (4, 4000)).astype(np.float32) * (np.arange(4000) > 900)
    for index, clip in enumerate(clips):
        soundfile.write(tmp_path / "clips" / f"{index}.wav", clip, 8000, "FLOAT")
    model = sparring.pretrain(tmp_path / "clips", steps=0, preset="paper", encoder="wrn-10-1")
    run, _, _ = exported(model, tmp_path)
    assert not capfd.readouterr().out
    np.testing.assert_allclose(run(clips), sparring.embed(model, tmp_path / "clips"), atol=2e-3)


def test_a_text_student_carries_its_tokenizer(tiny_bert, reviews, tmp_path):
    student = sparring.distill(tiny_bert, data=reviews["x"], steps=2, student="bilstm-16-8")
    run, metadata, _ = exported(student, tmp_path)
    tokenizer = tokenizers.Tokenizer.from_str(metadata["tokenizer"])
    tokenizer.enable_padding(pad_id=json.loads(metadata["input"])["pad"])
    texts = [*reviews["x"][:9], "great " * 60]
    logits = run(np.array([each.ids for each in tokenizer.encode_batch(texts)]))
    confidence = 1 / (1 + np.exp(-np.abs(logits[:, 0] - logits[:, 1])))
    expected, predictor = sparring.predict(student, texts)["confidence"], Predictor(tmp_path / "model.onnx")
    np.testing.assert_allclose(confidence[:9], expected[:9], atol=1e-5)  # the last is unknown, which lowers it
    for found in (predictor.predict(texts)["confidence"], [predictor(text)["confidence"] for text in texts]):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_file_that_fails_the_check_is_not_written(waves, tmp_path, monkeypatch):
    def spoil(graph):
        for weights in (each for each in graph.initializer if len(each.raw_data) > 1000):
            weights.raw_data = bytes(len(weights.raw_data))

    monkeypatch.setattr(onnx_file, "share_equal_weights", spoil)
    model = sparring.probe(sparring.pretrain(waves, steps=0), waves).classifier
    for data, message in ((None, "differs from PyTorch"), (waves, "of 24 answers")):
        with pytest.raises(SparringError, match=message):
            sparring.export(model, tmp_path / "model.onnx", int8=True, data=data)
    assert not list(tmp_path.iterdir())


def test_with_data_the_arithmetic_is_in_integers(stripes, tmp_path, capsys):
    sparring.probe(sparring.pretrain(stripes, steps=0), stripes, out=tmp_path / "model")
    np.savez(data := tmp_path / "data.npz", **stripes)
    main(
        ["export", str(tmp_path / "model"), "--out", str(out := tmp_path / "model.onnx"), "--int8", "--data", str(data)]
    )
    assert re.search(r"kB.*16 real samples.*100%.*operations.*memory.*latency", capsys.readouterr().out, re.DOTALL)
    assert sparring.predict(out, data)["class"].tolist() == stripes["y"].tolist()
    level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    open_session(out.read_bytes(), graph_optimization_level=level, optimized_model_filepath=str(tmp_path / "run.onnx"))
    operators = Counter(node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node)
    assert operators["QLinearConv"] >= 4
    assert not operators["Conv"] + operators["FusedConv"]


@pytest.mark.parametrize("changes", [{"crop": 0.8, "resample": "bicubic"}, {"shape": (3, 12, 20)}, {"paper": True}])
@pytest.mark.parametrize("size", [(9, 14), (61, 40)])
def test_the_graph_resizes_as_the_reader_does(changes, size, rng):
    spec = replace(unmeasured("image", (3, 16, 16)), **changes)
    pixels = np.asarray(Image.fromarray(rng.integers(0, 255, (5, 5, 3), np.uint8)).resize(size))
    (fitted,) = entered(entrance_for(spec, "images", as_bytes=True), pixels[None])
    # The paper preset's crop is not on whole pixels.
    assert np.abs(fitted[0] - image_input(pixels, spec)).mean() < (0.03 if spec.paper else 0.003)


@given(st.integers(1, 900), st.sampled_from([None, 0.01, 0.333, 0.5, 1.0, 1.7]))
def test_the_graph_cuts_sound_as_the_reader_does(length, stride):
    spec, wave = replace(spectrogram_spec(200, 1.0), stride=stride), np.arange(1, length + 1, dtype=np.float32)
    fitted, _ = entered(entrance_for(spec, "waveforms", as_bytes=False), wave[None])
    expected = [window for windows in windows_of(wave, 200, spec) for window in windows.waves]
    assert len(fitted) == len(expected)
    for found, window in zip(fitted, expected, strict=True):
        # Equal pieces differ in length by a sample, which a batch cannot.
        assert np.array_equal(found, window) if stride else len(np.setxor1d(found[found > 0], window[window > 0])) <= 1


@pytest.mark.parametrize(
    ("description", "name", "pooled"),
    [
        ({"task": "classes"}, "logits", [[2, 3], [8, 9]]),
        ({"task": "tags", "durations": {}}, "logits", [[4, 5], [10, 11]]),
        ({"task": "anomaly"}, "parts", [[2, 5], [8, 11]]),
    ],
)
def test_the_graph_pools_windows_as_the_decoder_does(description, name, pooled):
    decoder, each = decoder_for(description), np.arange(12, dtype=np.float32).reshape(6, 2)
    (whole,) = session_of(exits.pooling([2], decoder.pooling(name))).run(None, {"each": each, "count": np.array([3])})
    assert whole.tolist() == decoder.pooled({name: each}, np.arange(6) // 3)[name].tolist() == pooled


def entered(entrance, value):
    return session_of(entrance.graph).run(None, {entrance.graph.input[0].name: value})


def session_of(graph):
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)], ir_version=10)
    return open_session(model.SerializeToString())


def test_one_process_exports_several_text_models(reviews, tmp_path):
    model = sparring.text.autoencoder(reviews["x"], steps=1, width=8, vocabulary=30)
    for name in ("first", "second"):
        assert sparring.export(model, tmp_path / f"{name}.onnx")["shape"] == ["batch", "length"]


@pytest.mark.parametrize("kind", ["stripes", "waves"])
def test_our_own_encoders_do_not_need_the_slow_exporter(request, kind, tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.exporting.tracing._by_dynamo", lambda *_: pytest.fail("The quick one failed."))
    sparring.export(sparring.train(request.getfixturevalue(kind), steps=0), tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx").graph.node
