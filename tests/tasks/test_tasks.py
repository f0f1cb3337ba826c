"""Each task through `probe`, `train`, `predict` and `evaluate`."""

import numpy as np
import pytest
from torch import nn

import sparring
from sparring import SparringError


def tones(rng, count, frequencies=(0.3,), strength=1.0):
    steps, phases = np.arange(48), rng.uniform(0, 2 * np.pi, (len(frequencies), count, 3, 1))
    waves = sum(np.sin(steps * frequency + phase) for frequency, phase in zip(frequencies, phases, strict=True))
    return (strength * waves + rng.normal(0, 0.1, (count, 3, 48))).astype(np.float32)


def labelled(task, rng, count):
    if task == "number":
        y = rng.uniform(1, 3, count)
        return {"x": tones(rng, count, strength=y[:, None, None]), "y": 100 * y}
    kinds = {"slow": (0.3,), "fast": (1.1,)} | ({"fast;slow": (0.3, 1.1)} if task == "tags" else {})
    x = np.concatenate([tones(rng, count // len(kinds), frequencies) for frequencies in kinds.values()])
    return {"x": x, "y": np.repeat(list(kinds), count // len(kinds))}


@pytest.fixture(scope="module")
def encoder():
    return sparring.pretrain(labelled("tags", np.random.default_rng(1), 60)["x"] * 2, steps=0)


@pytest.mark.parametrize("verb", ["probe", "train"])
@pytest.mark.parametrize("task", ["classes", "tags", "number"])
def test_a_task_is_read_from_the_labels_fitted_saved_and_scored(encoder, rng, tmp_path, task, verb):
    train, test = labelled(task, rng, 90), labelled(task, rng, 120)
    if verb == "probe":
        sparring.probe(encoder, train, test, tmp_path / "m")
    else:
        sparring.train(train, tmp_path / "m", steps=50, batch_size=24)
    figures, table = sparring.evaluate(tmp_path / "m", test), sparring.predict(tmp_path / "m", test["x"])
    assert figures["task"] == task and not figures["training_score"]
    assert (
        table["unknown"].mean() == pytest.approx(figures["false_alarms"] / 100, abs=1e-3)
        and figures["false_alarms"] < 20
    )
    if task == "number":
        assert figures["rmse"] == pytest.approx(np.sqrt(np.square(table["value"] - test["y"]).mean()), rel=1e-3)
        assert figures["rmse"] < 0.4 * test["y"].std()
        inside = (table["low"] <= test["y"]) & (test["y"] <= table["high"])
        assert figures["coverage"] == pytest.approx(100 * inside.mean(), abs=0.01) and inside.mean() > 0.75
    else:
        assert figures["accuracy"] == pytest.approx(100 * (table["class"] == test["y"]).mean(), abs=0.01)
        assert figures["accuracy"] > 90 and table["confidence"].median() > 0.8
        assert ((table["p_fast"] > 0.5) == table["class"].str.contains("fast")).all()
    strange = np.stack([np.ones((3, 48)), rng.normal(0, 1, (3, 48)), tones(rng, 1, (2.6,))[0]])
    answers = sparring.predict(tmp_path / "m", strange)
    assert answers["unknown"].all() and (task == "number" or answers["confidence"].max() < 0.6)


def test_several_quantities_keep_their_own_scales(rng):
    x = rng.normal(size=(150, 2, 8)).astype(np.float32)
    y = np.stack([1000 * x[:, 0].mean(1), 0.01 * x[:, 1, 3]], 1)
    result = sparring.probe(nn.Flatten(), {"x": x[:100], "y": y[:100]}, {"x": x[100:], "y": y[100:]})
    assert [each["r2"] > 0.99 for each in result["per_quantity"].values()] == [True, True]
    values = sparring.predict(result.classifier, x[100:]).filter(regex="^value_").to_numpy()
    np.testing.assert_allclose(values / y.std(0), y[100:] / y.std(0), atol=0.1)


def test_intervals_widen_with_the_noise_and_respect_a_cap(rng):
    x = rng.uniform(0, 1, (3000, 1, 4)).astype(np.float32)
    y = np.minimum(x[:, 0, 0] * (1 + rng.normal(0, 0.1, 3000)), 0.8)
    result = sparring.probe(nn.Flatten(), {"x": x[:2000], "y": y[:2000]}, {"x": x[2000:], "y": y[2000:]})
    table = sparring.predict(result.classifier, x[2000:])
    widths = table["high"] - table["low"]
    assert 87 < result["coverage"] < 94 and table["high"].max() == pytest.approx(0.8)
    assert widths[table["value"] < 0.2].mean() < widths[table["value"].between(0.5, 0.6)].mean() / 2


def test_whole_numbers_are_quantities_only_when_asked(encoder, rng):
    data = labelled("number", rng, 40)
    data["y"] = (data["y"] // 100).astype(int)
    assert sparring.probe(encoder, data)["task"] == "classes"
    model = sparring.probe(encoder, data, task="number").classifier
    assert "rmse" in sparring.evaluate(model, data)


def test_confidence_is_calibrated_on_classes_that_overlap(rng):
    y = rng.integers(3, size=2300)
    x = (rng.normal(size=(2300, 1, 100)) + 0.15 * rng.normal(size=(3, 1, 100))[y]).astype(np.float32)
    result = sparring.probe(nn.Flatten(), {"x": x[:300], "y": y[:300]}, {"x": x[300:], "y": y[300:]})
    assert result["accuracy"] < 80 and result["calibration_error"] < 0.06
    np.testing.assert_allclose(sparring.predict(result.classifier, x).filter(regex="^p_").sum(axis=1), 1, atol=1e-5)


def test_the_false_alarm_rate_is_the_one_asked_for(rng):
    x = rng.normal(size=(3000, 2, 10)).astype(np.float32)
    model = sparring.probe(nn.Flatten(), x[:1000], task="anomaly", false_alarms=0.2).classifier
    assert sparring.predict(model, x[1000:])["unknown"].mean() == pytest.approx(0.2, abs=0.05)
    fresh = {"x": x[1000:], "y": np.zeros(2000, int)}
    assert sparring.evaluate(model, fresh, false_alarms=0.02)["false_alarms"] == pytest.approx(2, abs=1.5)


def test_an_anomaly_names_its_channel_and_a_drift_counts(encoder, rng):
    odd = tones(rng, 30)
    odd[:10, 1] += 0.6
    odd[10:20, 2] = 0
    test = {"x": odd, "y": ["fault"] * 20 + ["normal"] * 10}
    result = sparring.probe(encoder, tones(rng, 80), test, task="anomaly")
    assert result["auroc"] == sparring.evaluate(result.classifier, test)["auroc"] > 99 and result["controls"]
    table = sparring.predict(result.classifier, odd)
    assert table["unknown"][:20].all() and table["strangest"][:20].tolist() == ["channel_2"] * 10 + ["channel_3"] * 10


def test_an_anomaly_names_its_part_of_a_picture(stripes):
    model = sparring.probe(nn.Flatten(), stripes["x"][2:], task="anomaly").classifier
    marked = stripes["x"][:2].copy()
    marked[:, 0, 12:, 4:8], marked[:, 1, 12:, 4:8] = 255, 0
    table = sparring.predict(model, marked)
    assert table["unknown"].all() and set(table["strangest"]) == {"row4_column2"}


def test_labelled_anomalies_are_scored_and_never_learned(encoder, rng):
    data = {"x": np.concatenate([tones(rng, 50), tones(rng, 20, (1.1,))]), "y": ["idle"] * 50 + ["knock"] * 20}
    result = sparring.probe(encoder, data, task="anomaly", normal="idle")
    assert result["auroc"] > 99 and sparring.predict(result.classifier, data["x"][50:])["unknown"].all()
    unlabelled = sparring.probe(encoder, data["x"][:50], task="anomaly")
    assert unlabelled["auroc"] is None
    with pytest.raises(SparringError, match="--normal"):
        sparring.evaluate(unlabelled.classifier, data)


@pytest.mark.parametrize("task", ["tags", "number", "anomaly"])
def test_a_saved_model_is_reported_and_distilled(encoder, rng, tmp_path, task):
    train, test = (labelled("classes" if task == "anomaly" else task, rng, 60) for _ in range(2))
    sparring.probe(encoder, train, out=tmp_path / "m", task=task, **({"normal": "slow"} if task == "anomaly" else {}))
    sparring.report(tmp_path / "m", test)
    page = (tmp_path / "m" / "report.html").read_text()
    assert "samples that it was not fitted on" in page and "Unknown samples" in page
    student = sparring.distill(tmp_path / "m", data=train["x"], steps=3)
    assert sparring.evaluate(student, train)["task"] == task and student.knows_usual
    assert sparring.evaluate(student, train)["left_out"] or sparring.evaluate(student, train)["training_score"]


@pytest.mark.parametrize(
    ("normal", "odd"), [("running", "Fault"), ("pass", "cracked"), (1, -1), (0, 1), (None, "fault")]
)
def test_faults_with_a_usual_name_are_never_learned_as_normal(rng, normal, odd):
    x = rng.normal(size=(40, 1, 6)).astype(np.float32) + 9 * (np.arange(40) >= 30)[:, None, None]
    result = sparring.probe(nn.Flatten(), {"x": x, "y": [normal] * 30 + [odd] * 10}, task="anomaly")
    assert result["auroc"] == 100 and sparring.predict(result.classifier, x[30:])["unknown"].all()
