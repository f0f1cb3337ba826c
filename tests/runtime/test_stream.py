"""A stream gives the answers of the recording's file, however it is chunked."""

import io
import json
import tracemalloc
from itertools import cycle
from types import SimpleNamespace

import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import sparring
from sparring.cli import main
from sparring.runtime import Predictor

SIZES = st.lists(st.integers(0, 300), max_size=5).map(lambda sizes: [*sizes, 37])
TONES = [(1, 2.5, 400), (4, 4.25, 2000)]


def streamed(predictor, recording, sizes, **options):
    stream, answers, done = predictor.stream(**options), [], 0
    for size in cycle(sizes):
        if done >= len(recording):
            return answers + stream.close()
        answers += stream.push(recording[done : (done := done + size)])


def assert_as_file(answers, table):
    found = pd.DataFrame(answers)
    pd.testing.assert_frame_equal(found, table[found.columns], check_dtype=False, atol=2e-3, rtol=2e-3)


@pytest.fixture(scope="module")
def rows(sensors):
    return pd.read_csv(sensors.data / "0.csv")[["x", "y"]].to_numpy()


@pytest.mark.parametrize("events", [False, True])
def test_rows_and_sound_give_the_answers_of_their_files(sensors, rows, sounds, noise_with, events, tmp_path):
    answers = streamed(Predictor(sensors.file), rows, [50], events=events)
    assert_as_file(answers, sparring.predict(sensors.model, sensors.data / "0.csv", events=events))
    soundfile.write(tmp_path / "long.wav", wave := noise_with(6.2, TONES, 44_100), 44_100, "FLOAT")
    answers = streamed(Predictor(sounds.file), wave, [4096], rate=44_100, events=events)
    assert_as_file(answers, sparring.predict(sounds.model, tmp_path / "long.wav", events=events, per_window=not events))


@settings(max_examples=8)
@given(SIZES, st.booleans(), st.sampled_from([50, 120]))
def test_the_chunking_of_rows_changes_nothing(sensors, rows, sizes, events, rate):
    predictor = Predictor(sensors.file)
    whole = streamed(predictor, rows, [len(rows)], rate=rate, events=events)
    assert streamed(predictor, rows, sizes, rate=rate, events=events) == whole
    assert whole or events


@settings(max_examples=4)
@given(SIZES, st.booleans())
def test_the_chunking_of_sound_changes_nothing(sounds, noise_with, sizes, events):
    predictor, wave = Predictor(sounds.file), noise_with(5, TONES, 11_025)
    whole = streamed(predictor, wave, [len(wave)], rate=11_025, events=events)
    assert whole and streamed(predictor, wave, sizes, rate=11_025, events=events) == whole


def test_a_window_is_answered_as_soon_as_it_is_complete(sensors, rows):
    stream = Predictor(sensors.file).stream()
    assert [number for number, row in enumerate(rows[:130], start=1) if stream.push(row)] == [64, 96, 128]


def test_memory_is_flat_and_times_do_not_drift(sensors, rows):
    stream, used = Predictor(sensors.file).stream(events=True, hop=32), []
    tracemalloc.start()
    for _ in range(24):
        events = stream.push(rows)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(used[12:]) - used[4] < 20_000
    assert events[-1]["end"] == pytest.approx(24 * 32 - 8, abs=0.7)


def piped(monkeypatch, capsys, content, *arguments):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BufferedReader(io.BytesIO(content), 999)))
    main(["predict", str(arguments[0]), "-", *arguments[1:]])
    return capsys.readouterr().out


def test_the_command_reads_rows_from_standard_input(sensors, monkeypatch, capsys, tmp_path):
    sensors.model.save(tmp_path / "model")
    for model in (sensors.file, tmp_path / "model"):
        printed = piped(monkeypatch, capsys, (sensors.data / "1.csv").read_bytes(), model)
        assert_as_file(pd.read_csv(io.StringIO(printed)), sparring.predict(sensors.file, sensors.data / "1.csv"))


def test_the_command_reads_raw_sound_from_standard_input(sounds, noise_with, monkeypatch, capsys):
    stereo = (noise_with(6, TONES, 16_000)[:, None].repeat(2, 1) * 32768).astype("<i2").tobytes()
    printed = piped(
        monkeypatch, capsys, stereo, sounds.file, "--rate", "16000", "--pcm-channels", "2", "--events", "--json"
    )
    assert [json.loads(line)["class"] for line in printed.splitlines()] == ["low", "high"]
    for content, flags, message in ((stereo, (), "--rate"), (b"RIFF" + stereo, ("--rate", "8000"), "no header")):
        with pytest.raises(SystemExit, match="2"):
            piped(monkeypatch, capsys, content, sounds.file, *flags)
        assert message in capsys.readouterr().err
