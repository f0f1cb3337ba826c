"""What labels mean, and which windows they reach."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.data import load
from sparring.data.notes import Notes
from sparring.data.overlaps import window_labels
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)


def log(path, count=400, size=1.0, **columns):
    noise = np.random.default_rng(sum(path.name.encode())).normal(size=(2, count)) * size
    path.parent.mkdir(exist_ok=True)
    frame = pd.DataFrame({"time": np.arange(count) / 50, "acc_x": noise[0], "acc_y": noise[1]} | columns)
    frame.dropna(axis=1, how="all").to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("y", "task", "settled", "labels"),
    [
        ([0, 1, -1, 2], "auto", "classes", [0, 1, None, 2]),
        ([1, -1, -1, 1], "auto", "classes", [1, -1, -1, 1]),
        ([0.5, -1, np.nan, 2], "auto", "number", [0.5, -1, None, 2]),
        (["1,5", "2", "", "0,25"], "auto", "number", [1.5, 2, None, 0.25]),
        ([3, 1, -1, 2], "number", "number", [3, 1, -1, 2]),
        ([0.5, 0.5, 1.5, 2], "classes", "classes", ["0.5", "0.5", "1.5", "2"]),
        (["rain; Dog", "dog", "dog;", ""], "auto", "tags", ["dog;rain", "dog", "dog", None]),
        ([[1, 1], [0, 1], [0, 0], [1, 0]], "auto", "tags", ["0;1", "1", "", "0"]),
        (["walk", "Walk.", "\x1b[31mwalk\x1b[0m", "sit"], "auto", "classes", ["walk", "walk", "walk", "sit"]),
        (["A", "a", "AM", "Am"], "auto", "classes", ["A", "a", "AM", "Am"]),
    ],
)
def test_the_values_settle_the_task(y, task, settled, labels):
    samples = load({"x": np.zeros((4, 1, 16)), "y": y}, task=task)
    assert samples.task == settled
    assert [None if pd.isna(label) else label for label in samples.table()["label"]] == labels


@pytest.mark.parametrize("copy", [[10, 70], [0.25, -3.5]])
def test_a_copy_of_the_label_is_never_seen(tmp_path, copy):
    state = np.arange(800) // 200 % 2
    path = log(tmp_path / "a.csv", 800, state=np.array(["on", "off"])[state], mode=np.array(copy)[state])
    labelled = Reading(label_column="state")
    assert load(path, labelled).spec.channels == ("acc_x", "acc_y")
    pretrained = load(path).spec
    assert pretrained.channels == ("acc_x", "acc_y", "mode")
    fitted = load(path, labelled, spec=pretrained)
    later = load(log(tmp_path / "b.csv"), spec=fitted.spec)  # which lacks the column
    assert np.ptp(fitted.batch(ALL)[:, 2]) == np.ptp(later.batch(ALL)[:, 2]) == 0
    assert np.ptp(load(path, Reading(label_column="mode"), spec=pretrained).batch(ALL)[:, 2]) == 0
    assert "mode" in load(path, replace(labelled, channels=("acc_x", "mode"))).spec.channels


def test_a_slow_sensor_is_no_copy_of_a_few_labels(tmp_path):
    path = log(tmp_path / "data/a.csv", 1200, temp=20 + np.arange(1200) // 400 / 2)
    load(path).table().iloc[[0, 7, 15]][["id"]].assign(label=["a", "b", "c"]).to_csv(tmp_path / "few.csv", index=False)
    assert "temp" in load(path, Reading(labels=tmp_path / "few.csv")).spec.channels


def test_a_short_take_is_one_window_and_a_longer_one_has_a_last(tmp_path):
    assert load(log(tmp_path / "a.csv", 190)).table()["end"].tolist() == [3.8]
    assert load(log(tmp_path / "a.csv", 250)).table()["end"].tolist() == [2.56, 3.84, 5]


def test_the_background_leaves_a_recording_without_labels_alone(tmp_path):
    log(tmp_path / "data/a.csv", 300, state=["fall"] * 100 + [None] * 200)
    for name in "bc":
        log(tmp_path / f"data/{name}.csv", 200)
    (tmp_path / "spans.csv").write_text("file,start,end,label\na.csv,0,2,fall\nb.csv,0,1,quiet\n")
    for flags, second in [({"labels": tmp_path / "spans.csv"}, "quiet"), ({"label_column": "state"}, "?")]:
        table = load(tmp_path / "data", Reading(background="quiet", window=100, hop=100, **flags)).table()
        assert table["label"].fillna("?").tolist() == ["fall", "quiet", "quiet", second, second, "?", "?"]


def test_a_flag_that_is_never_raised_is_no_channel(tmp_path):
    assert load(log(tmp_path / "a.csv", anomaly=0, valve=0)).spec.channels == ("acc_x", "acc_y", "valve")


def test_the_person_is_the_group_unless_that_splits_nothing(tmp_path):
    for take in range(6):
        log(tmp_path / f"{take}.csv", 128, Subject_ID=1600 + take // 2, name="abc"[take // 2], ill=take // 4)
    assert load(tmp_path, Reading(label_column="ill")).table()["group"].nunique() == 3
    assert load(tmp_path, Reading(label_column="name")).table()["group"].nunique() == 6
    assert load(tmp_path, Reading(group_column="none")).table()["group"].nunique() == 6


def test_a_class_of_short_events_keeps_its_windows(tmp_path):
    state = np.repeat(["sit", "fall", "sit", "tap", "sit"], [300, 100, 400, 3, 300])
    samples = load(log(tmp_path / "a.csv", len(state), state=state), Reading(label_column="state"))
    starts = samples.table().groupby("label")["start"].agg(list)
    assert (starts["fall"], starts["tap"]) == ([5.12, 6.4], [14.08, 15.36])
    assert samples.spans().iloc[1].tolist() == ["a.csv", 6, 8, "fall"]


def test_spans_from_a_file_give_classes_tags_or_a_background(tmp_path):
    path, spans = log(tmp_path / "data/a.csv", 500), tmp_path / "spans.csv"
    reading = Reading(labels=spans, window=100, hop=100)
    spans.write_text("file,start,end,label\na.csv,0,4,walk\na.csv,6,8,run\n")
    assert load(path, reading).table()["label"].fillna("?").tolist() == ["walk", "walk", "?", "run", "?"]
    assert load(path, replace(reading, background="rest")).table()["label"][2] == "rest"
    spans.write_text("file,start,end,label\na.csv,0,4,walk\na.csv,2,8,rain\n")
    assert load(path, reading).table()["label"].tolist() == ["walk", "rain;walk", "rain", "rain", ""]


def test_lives_of_machines_end_in_a_window_with_their_last_value(tmp_path):
    lives = [130, 171, 150, 139, 200]
    cycles = np.concatenate([np.arange(life) + 1 for life in lives])
    left = np.repeat(lives, lives) - cycles + 7
    columns = {"time": None, "motor": np.repeat([7, 3, 9, 1, 5], lives), "cycle": cycles, "rul": left.clip(max=125)}
    path = log(tmp_path / "a.csv", len(cycles), **columns)
    samples = load(path, Reading(label_column="rul"))
    assert samples.spec.channels == load(path).spec.channels == ("acc_x", "acc_y")
    assert (samples.task, samples.spec.window) == ("number", 32)
    assert samples.table().groupby("group")["label"].last().tolist() == [7] * 5
    both = load(path, Reading(label_column="rul,acc_y")).quantities()
    assert both.iloc[0].tolist() == pytest.approx([105, pd.read_csv(path)["acc_y"][31]])


def test_other_units_are_refused_with_their_factor(tmp_path):
    spec = load(log(tmp_path / "g.csv", acc_z=1.0, size=0.1)).spec
    metric = log(tmp_path / "m.csv", acc_z=9.81, size=0.981)
    with pytest.raises(SparringError, match=r"acc_x, acc_y, acc_z are about 9.81 times larger.*--scale 0.1019"):
        load(metric, spec=spec)
    with pytest.raises(SparringError, match=r"9.81 times smaller.*--scale 9.81"):
        load(tmp_path / "g.csv", spec=load(metric).spec)
    assert load(metric, Reading(scale="0.1019"), spec=spec).batch(ALL)[:, 2] == pytest.approx(1, abs=1e-3)
    assert load(metric, spec=spec, task="anomaly") and load(log(tmp_path / "dead.csv", acc_z=0, size=0.01), spec=spec)


def test_a_rate_is_given_where_the_data_or_the_model_has_none(tmp_path):
    timed = log(tmp_path / "timed.csv", acc_x=np.sin(np.arange(400) / 10))
    untimed = log(tmp_path / "untimed.csv", 800, time=None, acc_x=np.sin(np.arange(800) / 20))
    first = load(timed)
    converted = load(untimed, Reading(rate=100), spec=first.spec)
    np.testing.assert_allclose(converted.batch(ALL)[1:5, 0], first.batch(ALL)[1:5, 0], atol=1e-3)
    with pytest.raises(SparringError, match="--rate 50"):
        load(timed, spec=load(untimed).spec)
    assert len(load(timed, Reading(rate=100), spec=load(untimed).spec)) == len(load(untimed))


def test_a_text_table_keeps_its_own_ids(tmp_path):
    (tmp_path / "a.csv").write_text("review_id,text,label\n007,a fine film,-1\nb2,a dull film,0\nc3,so so,1\n")
    table = load(tmp_path).table()
    assert (table["source_id"].tolist(), table["label"].tolist()) == (["007", "b2", "c3"], [-1, 0, 1])


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(30, 60)), min_size=1, max_size=8), st.integers(2, 30))
def test_a_window_takes_a_label_that_nine_in_ten_steps_carry(runs, window):
    codes, lengths = np.array(runs).T
    steps, ends = np.repeat(codes, lengths), lengths.cumsum()
    firsts = np.arange(len(steps) - window + 1)
    spans = pd.DataFrame({"start": ends - lengths, "end": ends, "label": pd.array(codes, "Int64")})
    commonest = [Counter(steps[first : first + window]).most_common(1)[0] for first in firsts]
    expected = [label if 10 * count >= 9 * window else -1 for label, count in commonest]
    assert window_labels(firsts, firsts + window, spans, "classes", 1, Notes())["label"].fillna(-1).tolist() == expected
