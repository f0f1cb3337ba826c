"""An exported file gives the answers of the PyTorch model."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import SparringError
from sparring.cli import main
from sparring.runtime import Predictor
from sparring.runtime.decoding import FALSE_ALARM_RATES, decoder_for


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("kind", ["sensors", "sounds", "pictures"])
def test_files_get_the_same_table(kind, request):
    model, data, file = request.getfixturevalue(kind)
    expected = sparring.predict(model, data)
    assert expected["class"].nunique() > 1
    assert {"novelty", "unknown"} <= set(expected)
    assert_same(sparring.predict(file, data), expected)


@pytest.mark.parametrize("task", ["tags", "number", "anomaly"])
def test_every_task(task, waves, tmp_path):
    labels = {"tags": np.array(["a;b", "b", "a"] * 16), "number": waves["x"][:, 0].std(1), "anomaly": np.zeros(48, int)}
    data = {"x": waves["x"], "y": labels[task]}
    sparring.probe(sparring.pretrain(data, steps=0), data, task=task, out=tmp_path / "model")
    sparring.export(tmp_path / "model", tmp_path / "model.onnx")
    x = np.concatenate([waves["x"][:5], 2 * waves["x"][:2] + 1])
    predictor, expected = Predictor(tmp_path / "model.onnx"), sparring.predict(tmp_path / "model", x)
    assert_same(predictor.predict(x), expected)
    one_by_one = pd.DataFrame(map(predictor, x))
    assert_same(one_by_one, expected[one_by_one.columns])


def test_one_picture_or_sound_is_answered_as_its_file_is(pictures, sounds, noise_with, tmp_path):
    soundfile.write(tmp_path / "long.wav", wave := noise_with(3.3, [(0, 3, 400)], 22_050), 22_050, "FLOAT")
    picture = next(pictures.data.glob("*/1.png"))
    for case, file, sample in ((sounds, tmp_path / "long.wav", (wave, 22_050)), (pictures, picture, (picture,))):
        answer = pd.DataFrame([Predictor(case.file)(*sample)])
        assert_same(answer, sparring.predict(case.model, file)[answer.columns])


def test_a_missing_value_is_filled_as_in_a_file(sensors, rng):
    window = rng.normal(0.5, 0.2, (2, 64)).astype(np.float32)
    filled = window.copy()
    window[1], filled[1] = np.nan, sensors.model.spec.mean[1]
    assert Predictor(sensors.file)(window) == Predictor(sensors.file)(filled)


@given(st.lists(st.floats(-50, 50, width=32), min_size=3, max_size=3), st.floats(0, 3, width=32), st.booleans())
def test_one_row_is_decoded_as_many_are(logits, novelty, knows_usual):
    thresholds = np.linspace(2, 0.6, len(FALSE_ALARM_RATES)).tolist() * knows_usual
    decoder = decoder_for({"task": "classes", "names": list("abc"), "temperature": 3.0, "thresholds": thresholds})
    arrays = {"logits": np.float32([logits]), "novelty": np.float32([novelty])}
    expected = {name: column[0].item() for name, column in decoder.columns(arrays).items()}
    assert list(decoder.row(arrays)) == list(expected)
    assert decoder.row(arrays) == pytest.approx(expected, abs=1e-4)


def test_a_file_still_runs_after_another_tool_saved_it(pictures, tmp_path):
    proto = onnx.shape_inference.infer_shapes(onnx.load(pictures.file))
    onnx.checker.check_model(proto)
    proto.metadata_props.add(key="owner", value="someone")
    onnx.save(proto, tmp_path / "saved.onnx")
    assert_same(
        sparring.predict(tmp_path / "saved.onnx", pictures.data), sparring.predict(pictures.file, pictures.data)
    )


@pytest.mark.parametrize(("content", "message"), [(b"", "export the model again"), (b"not a model", "cannot be run")])
def test_a_file_of_another_origin_is_refused(content, message, tmp_path):
    (tmp_path / "other.onnx").write_bytes(content)
    with pytest.raises(SparringError, match=message):
        Predictor(tmp_path / "other.onnx")


def test_a_window_of_another_shape_is_refused(sensors):
    with pytest.raises(SparringError, match="2 channels by 64 steps"):
        Predictor(sensors.file)(np.zeros((64, 2)))


def test_without_out_the_command_prints_the_answers(sensors, capsys):
    command = ["predict", str(sensors.file), str(sensors.data / "0.csv")]
    main(command)
    lines = capsys.readouterr().out.splitlines()
    main([*command, "--json"])
    answers = json.loads(capsys.readouterr().out)["answers"]
    assert lines[0].split(",") == list(answers[0])
    assert len(lines) - 1 == len(answers) > 40
