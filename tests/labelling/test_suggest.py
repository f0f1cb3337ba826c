import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring.analysis.space import Space
from sparring.analysis.timeline import Timeline
from sparring.cli import main
from sparring.labelling.choosing import Chooser
from sparring.labelling.spreading import Spreader

NONE = np.zeros(0, int)


def chooser(embeddings, groups=None):
    rows = np.arange(len(embeddings))
    table = pd.DataFrame({"id": rows, "file": None, "group": rows if groups is None else groups})
    return Chooser(Space.of(np.float32(embeddings)), table)


def spans(ids):
    return ids.str.extract(r"(?P<file>.*)@(?P<start>.*)-(?P<end>.*)").astype({"start": float, "end": float})


def test_a_rare_kind_is_among_the_first_picks(rng):
    kinds = np.repeat(np.arange(5), [1500, 900, 400, 170, 15])
    embeddings = 2 * rng.normal(size=(5, 60))[kinds] + rng.normal(size=(len(kinds), 60))
    picks = chooser(embeddings).choose(10, NONE, np.full(len(kinds), -1))
    assert set(kinds[picks]) == set(range(5))


def test_labels_draw_the_picks_to_the_border(rng):
    points = rng.normal(size=(1500, 6))
    known, classes = np.arange(80), np.full(1500, -1)
    blind = chooser(points).choose(30, known, classes)
    classes[known] = points[known, 0] > 0
    informed = chooser(points).choose(30, known, classes)
    assert abs(points[informed, 0]).mean() < 0.75 * abs(points[blind, 0]).mean()


def test_picks_are_spread_over_recordings(rng):
    groups = np.repeat(np.arange(6), [750, 50, 50, 50, 50, 50])
    picks = chooser(rng.normal(size=(1000, 8)), groups).choose(12, NONE, np.full(1000, -1))
    assert len(set(groups[picks])) == 6 and np.bincount(groups[picks]).max() <= 4


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12), st.integers(1, 5)), min_size=1, max_size=20))
def test_overlap_is_sharing_time_in_one_file(rows):
    table = pd.DataFrame(
        [(file, start, start + length) for file, start, length in rows], columns=["file", "start", "end"]
    )
    timeline = Timeline(table)
    for row, (file, start, end) in enumerate(table.to_numpy()):
        plain = (table["file"] == file) & (table["start"] < end) & (start < table["end"])
        assert timeline.overlapping(row).tolist() == np.flatnonzero(plain).tolist()


def test_rounds_never_overlap_and_the_file_serves_as_labels(logs, tmp_path, capsys, caplog):
    out = tmp_path / "picks.csv"
    main(["suggest", *map(str, logs), "--count", "12", "--out", str(out), "--json"])
    first = pd.read_csv(out)
    assert list(first) == ["id", "label"] and first["label"].isna().all()
    assert json.loads(capsys.readouterr().out)["ids"] == first["id"].tolist()
    where = spans(first["id"])
    assert (where["file"].isin(["3.csv", "5.csv"]) & where["start"].between(18, 23)).any()
    first.assign(label=np.where((where["start"] + 1.28) // 12.8 % 2, "walk", "rest"), note="mine").to_csv(
        out, index=False
    )
    assert sparring.probe(*logs, labels=out)["samples_scored"] == 12

    for options in ({}, {"labels": out}):
        with pytest.raises(sparring.SparringError, match=r"would lose|--append"):
            sparring.suggest(*logs, out, overwrite=True, **options)
    sparring.suggest(*logs, out, count=1000, append=True)
    both = pd.read_csv(out)
    assert both["label"].notna().sum() == (both["note"] == "mine").sum() == 12 < len(both) and "Only" in caplog.text
    for _, own in spans(both["id"]).sort_values("start").groupby("file"):
        assert (own["start"].to_numpy()[1:] >= own["end"].to_numpy()[:-1]).all()


def test_labels_on_every_sample_are_set_aside_and_equal_samples_are_no_trouble(waves):
    model = sparring.pretrain(waves, steps=0)
    assert sparring.suggest(model, waves, count=5).equals(sparring.suggest(model, waves["x"], count=5))
    waves["y"][:3] = -1
    assert sorted(sparring.suggest(model, waves)["id"]) == ["0", "1", "2"]
    assert sparring.suggest(model, waves["x"][[0] * 5], count=3)["id"].nunique() == 3
    assert len(sparring.suggest(model, waves["x"][:1])) == 1


def test_labels_are_spread_only_where_that_helps(rng):
    classes, noise = np.arange(640) % 4, rng.normal(size=(640, 60))
    clustered = np.float32(0.45 * rng.normal(size=(4, 60))[classes] + noise) / 8
    assert Spreader(clustered[40:]).helps(clustered[:40], classes[:40])
    # The clusters are of something else, and the class lies in one fine direction.
    crossed = np.float32(np.c_[rng.normal(size=(5, 6))[rng.integers(5, size=640)], classes % 2 / 2] + noise[:, :7] / 20)
    assert not Spreader(crossed[40:]).helps(crossed[:40], classes[:40] % 2)
