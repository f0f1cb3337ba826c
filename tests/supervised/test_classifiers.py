import numpy as np
import pandas as pd
import pytest
from torch import nn

import sparring
from sparring import SparringError


def test_groups_stop_a_leak(rng):
    """Each person's samples are near copies with an arbitrary label, so only a leak can score well."""
    people = np.arange(400) // 10
    x = (rng.normal(size=(40, 2, 30))[people] + rng.normal(0, 0.01, (400, 2, 30))).astype(np.float32)
    data = {"x": x, "y": people % 4}
    assert sparring.probe(nn.Flatten(), data)["accuracy"] == 100
    assert sparring.probe(nn.Flatten(), {**data, "groups": people})["accuracy"] < 50


@pytest.mark.parametrize("options", [{}, {"protocol": "paper", "epochs": 100}])
@pytest.mark.parametrize("kind", ["waves", "stripes"])
def test_the_saved_classifier_scores_what_probe_reported(request, tmp_path, kind, options):
    data = request.getfixturevalue(kind)
    train, test = ({key: values[part] for key, values in data.items()} for part in (slice(16), slice(16, None)))
    model = sparring.pretrain(train, steps=20)
    before = sparring.embed(model, test)
    result = sparring.probe(model, train, test, tmp_path / "classifier", labels_per_class=6, **options)
    assert result["labels_used"] == 12
    assert result["accuracy"] == sparring.evaluate(tmp_path / "classifier", test)["accuracy"] >= 90
    assert set(result["controls"]) == {"untrained", "raw_input"}
    np.testing.assert_array_equal(sparring.embed(result.classifier, test), before)
    assert not any(module.training for module in model.modules())


def test_test_series_may_have_another_length(waves):
    longer = {"x": np.tile(waves["x"], 2), "y": waves["y"]}
    assert sparring.probe(sparring.pretrain(waves, steps=0), waves, longer)["accuracy"] == 100


def test_the_untrained_control_is_the_run_at_step_zero(waves, rng):
    data = {"x": waves["x"] + rng.normal(0, 2, waves["x"].shape).astype(np.float32), "y": waves["y"]}
    result = sparring.probe(sparring.pretrain(data, steps=0), data)
    assert result["controls"]["untrained"] == {key: result[key] for key in ("accuracy", "knn_accuracy")}
    assert result["accuracy"] < 100


def test_evaluate_counts_mistakes_and_unseen_classes(waves):
    names = np.array(["fast", "slow"])[waves["y"]]
    model = sparring.train({"x": waves["x"], "y": names}, steps=20)
    figures = sparring.evaluate(model, {"x": waves["x"][:4], "y": ["fast", "slow", "slow", "odd"]})
    assert (figures["accuracy"], figures["classes"]) == (50, ["fast", "slow", "odd"])
    assert figures["confusion"] == [[1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert figures["per_class"]["slow"] == {"samples": 2, "recall": 50, "precision": 50}
    with pytest.raises(SparringError, match="fast, slow"):
        sparring.evaluate(model, {"x": waves["x"], "y": waves["y"] + 7})


def test_train_uses_only_the_labelled_samples(waves):
    model = sparring.train({"x": waves["x"], "y": np.where(np.arange(48) < 10, waves["y"], np.nan)}, steps=20)
    assert model.info["samples"] == 10
    assert (sparring.predict(model, waves["x"])["class"] == waves["y"]).mean() > 0.9


def test_sensor_logs_from_files_to_predictions(tmp_path, rng):
    (tmp_path / "logs").mkdir()
    time = np.arange(1024) / 50
    for person in range(4):
        signal = np.sin(time * np.where(time < 10.24, 5, 25)) + rng.normal(0, 0.1, (2, 1024))
        activity = np.where(time < 10.24, "=walk", "run")
        table = pd.DataFrame({"time": time, "x": signal[0], "y": signal[1], "activity": activity})
        table.to_csv(tmp_path / "logs" / f"p{person}.csv", index=False)
    model = sparring.pretrain(tmp_path / "logs", steps=3)
    result = sparring.probe(model, tmp_path / "logs", out=tmp_path / "classifier", label_column="activity")
    assert (result["accuracy"], result["scored_on"]) == (100, "held-out recordings or groups")
    sparring.predict(tmp_path / "classifier", tmp_path / "logs" / "p2.csv", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written.iloc[1][["file", "start", "class"]].tolist() == ["p2.csv", 1.28, "'=walk"]
    assert written["class"].iloc[-1] == "run"
    with pytest.raises(SparringError, match="--test"):
        sparring.probe(model, tmp_path / "logs" / "p2.csv", label_column="activity")
    one = sparring.probe(model, tmp_path / "logs" / "p2.csv", out=tmp_path / "one", label_column="activity")
    assert one["accuracy"] is None and sparring.evaluate(tmp_path / "one", tmp_path / "logs")["accuracy"] == 100
    assert sparring.evaluate(tmp_path / "one", tmp_path / "logs" / "p2.csv", hop=17)["training_score"]


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".parquet"])
def test_embeddings_stream_to_each_format_in_row_order(waves, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("sparring.outputs._VALUES_IN_A_PART", 1000)
    monkeypatch.setattr("sparring.inference._MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("sparring.inference._VALUES_IN_A_BATCH", 1000)
    path = tmp_path / f"out{suffix}"
    sparring.embed(nn.Flatten(), waves, path)
    if suffix == ".npz":
        values, ids, labels = (np.load(path)[key] for key in ("embeddings", "ids", "labels"))
    else:
        table = pd.read_csv(path) if suffix == ".csv" else pd.read_parquet(path)
        values, ids, labels = table.filter(regex=r"^e\d").to_numpy(np.float32), table["id"], table["label"]
    np.testing.assert_array_equal(values, waves["x"].reshape(48, -1))
    assert [int(each) for each in ids] == list(range(48))
    assert list(labels) == list(waves["y"])
