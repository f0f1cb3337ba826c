import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import SparringError
from sparring.data.audio.pieces import spectrogram_spec
from sparring.data.spec import unmeasured
from sparring.runtime.event_scores import event_f1, second_f1
from sparring.runtime.events import EventFinder, EventRules, SoundRules
from sparring.runtime.options import PredictOptions

SPEC = unmeasured("series", (1, 8), rate=4.0, window=8, hop=1)
"""Windows of 2 s, a quarter of a second apart."""


def found(marks, names="ab", task="classes", starts=None, durations=None, **options):
    """The events of windows whose likely names are `marks`."""
    decoding = {"task": task, "names": list(names), "durations": durations or {}}
    rules = EventRules(SPEC, decoding, PredictOptions(events=True, **options))
    evidence = rules.evidence({"logits": np.float32([[9 if name in mark else -9 for name in names] for mark in marks])})
    finder, events = EventFinder(rules), []
    for start, row in zip(np.arange(len(marks)) / 4 if starts is None else starts, evidence, strict=True):
        events += finder.push(start, start + 2, row)
    return sorted((event["start"], event["end"], event["class"]) for event in events + finder.close())


def test_a_slip_is_smoothed_away_and_a_change_lies_between_the_middles_of_windows():
    assert found("a" * 20 + "bb" + "a" * 18 + "b" * 40) == [(0, 10.875, "a"), (10.875, 21.75, "b")]


@given(st.text("ab", min_size=1, max_size=40))
def test_unsmoothed_events_tile_the_recording(marks):
    starts, ends, names = zip(*found(marks, shortest=0), strict=True)
    assert (starts[0], starts[1:], ends[-1]) == (0, ends[:-1], len(marks) / 4 + 1.75)
    assert "".join(names) == "".join(mark for mark, last in zip(marks, " " + marks, strict=False) if mark != last)


def test_no_event_spans_a_gap():
    starts = np.r_[np.arange(20), 400 + np.arange(20)] / 4
    assert found("a" * 40, starts=starts) == [(0, 6.75, "a"), (100, 106.75, "a")]


def test_the_background_is_left_out():
    marks = "a" * 20 + "b" * 8 + "a" * 20
    assert found(marks, background="a") == [(5.875, 7.875, "b")]
    assert found([["None" if mark == "a" else "b"] for mark in marks], ["None", "b"]) == [(5.875, 7.875, "b")]
    with pytest.raises(SparringError, match="the classes are a, b"):
        found(marks, background="c")


def test_tags_overlap():
    marks = [""] * 10 + ["a"] * 10 + ["ab"] * 10 + ["b"] * 10 + [""] * 10
    assert found(marks, task="tags") == [(3.375, 8.375, "a"), (5.875, 10.875, "b")]


@pytest.mark.parametrize("backdrop", [0.05, 0.17, 0.3])
def test_clear_sounds_stay_apart_where_the_backdrop_keeps_their_tag_faint(backdrop):
    decoding = {"task": "tags", "names": ["dog"]}
    finder = EventFinder(SoundRules(spectrogram_spec(8000, 1, 0.125), decoding, PredictOptions(events=True)))
    starts = np.arange(480) / 8
    chances = np.where((starts % 10 >= 4) & (starts % 10 < 6), 0.99, backdrop)
    events = [e for t, p in zip(starts, chances, strict=True) for e in finder.push(t, t + 1, np.array([p, 0]))]
    assert len(events) == 6  # and none waits for the recording to end
    for bark, event in zip(range(4, 60, 10), events, strict=True):
        assert bark - 1.5 < event["start"] < bark + 1 and bark + 2 < event["end"] < bark + 4


def test_the_training_labels_say_how_brief_an_event_can_be():
    marks = "a" * 40 + "b" * 8 + "a" * 40
    assert "b" not in [name for *_, name in found(marks, durations={"a": [7, 15], "b": [7, 15]})]
    assert (11.625, 12.125, "b") in found(marks, durations={"a": [7, 15], "b": [0.3, 0.5]})


def test_a_model_learns_durations_and_evaluate_scores_its_events(sensors, tmp_path):
    assert sensors.model.decoding()["durations"] == {"run": [6, 8], "sit": [6, 8]}
    events = sparring.predict(sensors.file, sensors.data / "2.csv", tmp_path / "events.csv", events=True)
    assert list(pd.read_csv(tmp_path / "events.csv")) == ["file", "start", "end", "class", "confidence"]
    assert events["class"].tolist() == ["sit", "run"] * 2
    np.testing.assert_allclose(events[["start", "end"]], [[0, 8], [8, 16], [16, 24], [24, 32]], atol=0.7)
    assert sparring.evaluate(sensors.model, sensors.data, label_column="activity")["event_f1"] == 1


def test_of_very_many_events_a_draw_is_scored_with_no_loss_at_its_edges(sensors, monkeypatch):
    monkeypatch.setattr("sparring.runtime.event_scores._EVENTS_DRAWN", 8)
    monkeypatch.setattr("sparring.runtime.event_scores._EVENTS_IN_A_STRETCH", 1)
    figures = sparring.evaluate(sensors.model, sensors.data, label_column="activity")
    assert [figures[name] for name in ("event_f1", "events", "labelled_events", "events_not_drawn")] == [1, 8, 8, 16]


def test_background_spans_do_not_count_towards_a_draw(sensors, monkeypatch):
    monkeypatch.setattr("sparring.runtime.event_scores._EVENTS_DRAWN", 8)
    monkeypatch.setattr("sparring.runtime.event_scores._EVENTS_IN_A_STRETCH", 1)
    monkeypatch.setattr("sparring.runtime.events.BACKGROUND_NAMES", ["sit"])
    figures = sparring.evaluate(sensors.model, sensors.data, label_column="activity")
    assert [figures[name] for name in ("event_f1", "labelled_events", "events_not_drawn")] == [1, 12, 0]


def test_a_students_report_draws_a_timeline_of_the_data_that_it_is_given(sensors, tmp_path):
    sparring.distill(sensors.model, tmp_path / "student", data=sensors.data, steps=2)
    for data in (None, sensors.data):
        page = sparring.report(tmp_path / "student", data)["out"].read_text("utf-8")
        assert ("Timeline" in page) == bool(data)


@pytest.fixture
def recordings(noise_with, tmp_path):
    (tmp_path / "in" / "north").mkdir(parents=True)
    soundfile.write(tmp_path / "in" / "north" / "day.wav", noise_with(8, [(1, 3, 400), (5.5, 5.7, 2000)]), 8000)
    soundfile.write(tmp_path / "in" / "night.wav", noise_with(4, []), 8000)
    return tmp_path / "in"


def test_a_sound_shorter_than_a_window_gets_its_own_times(sounds, recordings):
    events = sparring.predict(sounds.model, recordings, events=True)
    assert events[["file", "class"]].to_numpy().tolist() == [["north/day.wav", "low"], ["north/day.wav", "high"]]
    np.testing.assert_allclose(events[["start", "end"]], [[1, 3], [5.5, 5.7]], atol=0.06)


def test_tracks(sounds, recordings, tmp_path):
    day = recordings / "north" / "day.wav"
    events = sparring.predict(sounds.file, day, tmp_path / "day.txt", events=True, format="audacity")
    labels = pd.read_csv(tmp_path / "day.txt", sep="\t", header=None)
    assert labels.to_numpy().tolist() == events[["start", "end", "class"]].to_numpy().tolist()
    sparring.predict(sounds.file, recordings, tmp_path / "raven", events=True, format="raven")
    table = pd.read_csv(tmp_path / "raven" / "north" / "day.wav.events.selections.txt", sep="\t")
    assert table[["Begin Time (s)", "End Time (s)", "Annotation"]].to_numpy().tolist() == labels.to_numpy().tolist()
    assert pd.read_csv(tmp_path / "raven" / "night.wav.events.selections.txt", sep="\t").empty
    for out, message in (("raven", "already exists"), ("all.txt", "Give a folder")):
        with pytest.raises(SparringError, match=message):
            sparring.predict(sounds.file, recordings, tmp_path / out, events=True, format="raven")


def test_events_need_recordings(pictures, sensors):
    for file, data in ((pictures.file, pictures.data), (sensors.file, np.ones((3, 2, 64), np.float32))):
        with pytest.raises(SparringError, match="recordings"):
            sparring.predict(file, data, events=True)


def test_the_report_draws_a_timeline(sensors, tmp_path):
    sensors.model.save(tmp_path / "model")
    for private in (False, True):
        page = sparring.report(tmp_path / "model", sensors.data, no_samples=private)["out"].read_text("utf-8")
        assert ("Timeline" in page) == ("0.csv" in page) != private


def test_an_alarm_becomes_an_event(sensors, tmp_path):
    sparring.probe(sensors.model, sensors.data, task="anomaly", normal=["sit", "run"], out=tmp_path / "alarm")
    log = pd.read_csv(sensors.data / "0.csv")
    log.assign(y=log["y"] + 5 * log["time"].between(10, 20)).to_csv(tmp_path / "log.csv", index=False)
    events = sparring.predict(tmp_path / "alarm", tmp_path / "log.csv", events=True, false_alarms=0.001)
    np.testing.assert_allclose(events[["start", "end"]], [[10, 20]], atol=1)


def test_scores():
    def table(*rows):
        return pd.DataFrame([("f", *row) for row in rows], columns=["file", "start", "end", "class"])

    truth = table((0, 10, "a"), (20, 24, "b"))
    assert event_f1(table((0, 5, "a"), (5, 10, "a"), (20, 21, "b")), truth) == 2 * 1 / (3 + 2)
    assert second_f1(table((0.5, 4.5, "a"), (20, 24, "a")), truth) == 2 * 5 / (9 + 14)
    assert event_f1(table(), truth) == second_f1(table(), truth) == 0
