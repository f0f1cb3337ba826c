import json
import shutil

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from torch import nn

import sparring
from sparring import SparringError
from sparring.distillation.labels import task_of_labels
from sparring.reading import read
from sparring.settings import Reading
from sparring.tasks.classes import Classes

BILSTM = {"student": "bilstm-8-8", "batch_size": 16}


def a_few(folder, place):
    for file in sorted(folder.glob("*/0[0-7].*")):
        (place / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, place / file.parent.name)
    return place


@pytest.mark.parametrize(("name", "data"), [("vit", "photos"), ("whisper", "tones")])
def test_unlabelled_files_and_a_few_labels_make_a_small_classifier(request, name, data, tmp_path):
    teacher, data = request.getfixturevalue(name), request.getfixturevalue(data)
    options = {"labelled": a_few(data, tmp_path / "few"), "steps": 40, "batch_size": 16, "max_kilobytes": 150}
    student = sparring.distill(teacher, tmp_path / "run", data=data, test=data, **options)
    assert student.info["test"]["accuracy"] == sparring.evaluate(tmp_path / "run", data)["accuracy"] >= 75
    assert student.info["test"]["samples"] == 16
    assert student.knows_usual and 20_000 < (tmp_path / "run" / "model.safetensors").stat().st_size <= 150_000


def test_a_pretrained_student_has_its_own_preprocessing_and_resumes(
    vit, tiny_timm, photos, stops_and_resumes, tmp_path
):
    options = {"data": photos, "student": tiny_timm, "loss": "features", "batch_size": 8}
    untrained = sparring.distill(vit, steps=0, test=photos, **options)
    torch.testing.assert_close(untrained.encoder.inner.state_dict(), sparring.load(tiny_timm).encoder.state_dict())
    assert untrained.spec.mean == (0.2,) * 3 and untrained.info["test"]["agreement"] > 60
    stops_and_resumes(lambda out: sparring.distill(vit, out, steps=3, **options), 1)
    assert sparring.embed(tmp_path / "broken", photos).shape == sparring.embed(vit, photos).shape


def test_a_text_student_may_be_a_public_model(tiny_bert, reviews):
    student = sparring.distill(tiny_bert, labelled=reviews, student=tiny_bert, steps=2, test=reviews)
    assert student.classes == ["bad", "good"] and student.info["test"]["agreement"] > 70


@pytest.mark.parametrize("task", ["tags", "number"])
def test_a_student_of_sensors_learns_each_task_from_a_few_labels(waves, task):
    labels = 1000.5 + 500 * waves["y"] if task == "number" else np.array(["fast;on", "on"])[waves["y"]]
    teacher, few = sparring.train(waves, steps=10), {"x": waves["x"][:16], "y": labels[:16]}
    options = {"test": {**waves, "y": labels}, "steps": 40, "batch_size": 16, "task": task}
    student = sparring.distill(teacher, data=waves["x"], labelled=few, **options)
    scores = student.info["test"]
    assert student.task.kind == task and (scores["rmse"] < 125 if task == "number" else scores["accuracy"] > 85)
    assert sparring.distill(student, data=waves["x"], steps=2).decoding()["task"] == task


def test_a_users_own_network_takes_new_labels(stripes):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 8, 5), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
    student = sparring.distill(network, labelled=stripes, test=stripes, steps=2, student="lenet5-half")
    assert student.classes == [0, 1] and student.info["test"]["teacher_accuracy"] > 80


@pytest.mark.parametrize(
    ("own", "labels", "said", "expected"),
    [
        ([0, 1], ["happy", "sad"] * 6, [1, 0] * 6, ["sad", "happy"]),
        (["NEG", "POS"], [0, 1] * 6, [0, 1] * 6, [0, 1]),
        (["NEG", "POS"], ["neg", "pos"], [1, 1], ["NEG", "POS"]),
        (["NEG", "POS"], [0, 1] * 6, [0, 0, 1, 1] * 3, None),
        ([0, 1], [0, 1] * 6, [0, 0, 1, 1] * 3, None),
        ([0, 1], ["ham"] * 19 + ["spam"], [0] * 20, None),
        ([0, 1], ["happy", "sad"], [1, 0], None),
    ],
)
def test_labels_are_the_teachers_only_by_name_or_by_its_answers(own, labels, said, expected):
    labelled = read({"x": np.random.default_rng(0).normal(size=(len(labels), 1, 8)), "y": np.array(labels)}, Reading())
    task, new_head = task_of_labels(Classes(own), labelled, labelled, lambda: np.eye(2)[said])
    assert (None if new_head else task.names) == expected


@pytest.mark.parametrize(("column", "options"), [("label", {}), ("mood", {"label_column": "mood"})])
def test_one_table_with_some_rows_labelled_is_enough(tiny_bert, reviews, tmp_path, column, options):
    table = pd.DataFrame({"text": reviews["x"], column: reviews["y"][:20] + [None] * 180})
    table.to_csv(tmp_path / "all.csv", index=False)
    student = sparring.distill(tiny_bert, data=tmp_path / "all.csv", steps=2, teacher_epochs=1, **options, **BILSTM)
    assert student.classes == ["bad", "good"] and student.knows_usual


def test_a_text_student_of_a_quantity(tiny_bert, reviews):
    labelled = {"x": reviews["x"], "y": 1e6 + 0.5 + 1e5 * np.array([len(text.split()) for text in reviews["x"]])}
    student = sparring.distill(tiny_bert, labelled=labelled, test=labelled, steps=80, teacher_epochs=1, **BILSTM)
    assert student.info["test"]["rmse"] < 0.8 * labelled["y"].std()


def test_features_are_not_the_logits_of_a_square_last_layer(stripes, monkeypatch):
    network, targets = nn.Sequential(nn.Flatten(), nn.Linear(768, 4), nn.Linear(4, 4)), []
    nn.init.constant_(network[2].bias, 100)
    monkeypatch.setattr("sparring.tasks.task.unexplained", lambda guess, answer: targets.append(answer) or guess.sum())
    sparring.distill(network, data=stripes, loss="features", steps=1, student="lenet5-half")
    assert targets[0].abs().max() < 50


def test_the_report_gives_agreement_in_percent(waves, tmp_path):
    sparring.distill(sparring.train(waves, steps=10), tmp_path, data=waves["x"], steps=11)
    logged = json.loads((tmp_path / "metrics.jsonl").read_text("utf-8").splitlines()[-1])["agreement"]
    sparring.report(tmp_path)
    assert logged > 30 and f"teacher by {logged:.1f}%" in (tmp_path / "report.html").read_text("utf-8")


def test_without_data_the_size_and_the_window_are_heeded(vit, waves):
    assert sparring.distill(vit, size=12, steps=0).spec.shape == (3, 12, 12)
    network = nn.Sequential(nn.Flatten(), nn.Linear(20, 2))
    spec = sparring.distill(network, window=10, channels=("a", "b"), label_column="state", steps=0).spec
    assert (spec.shape, spec.channels, spec.reading.label_column) == ((2, 10), ("a", "b"), "state")
    with pytest.raises(SparringError, match="leave out --window"):
        sparring.distill(sparring.train(waves, steps=0), window=10)


def test_a_named_label_column_gives_an_encoder_its_labels(tmp_path, rng):
    for person in range(2):
        table = pd.DataFrame({"x": rng.normal(size=256), "state": np.repeat(["sit", "run"], 128)})
        table.to_csv(tmp_path / f"{person}.csv", index=False)
    encoder = sparring.pretrain(tmp_path, steps=0, encoder="lenet5", window=32, label_column="state")
    assert sparring.distill(encoder, data=tmp_path, label_column="state", steps=1).classes == ["run", "sit"]


def test_unlabelled_test_samples_hide_no_training_score(waves):
    some = {"x": waves["x"], "y": np.where(np.arange(48) < 20, waves["y"], -1)}
    scores = sparring.distill(sparring.train(some, steps=10), data=waves["x"], test=some, steps=1).info["test"]
    assert scores["samples"] == 20 and scores["training_score"] and scores["teacher_accuracy"] > 50


def test_an_anomaly_student_is_scored_and_a_poor_student_of_numbers_is_less_sure(waves):
    encoder = sparring.pretrain(waves, steps=0, encoder="wrn-10-1")
    detector = sparring.probe(encoder, waves["x"][::2], task="anomaly").classifier
    scores = sparring.distill(detector, data=waves["x"][::2], test={**waves, "x": waves["x"] * 1.01}, steps=2).info[
        "test"
    ]
    assert scores["auroc"] > 70 and scores["teacher_auroc"] > 90
    teacher = sparring.probe(encoder, {**waves, "y": waves["y"] + 0.5}, task="number").classifier
    student = sparring.distill(teacher, data=waves["x"], steps=0)
    own, theirs = (sparring.predict(each, waves["x"]).eval("high - low").mean() for each in (student, teacher))
    assert own > 2 * theirs


def test_an_image_network_that_was_adapted_to_spectrograms_teaches_on_sound(tones, monkeypatch):
    build = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **given: build(name, **given | {"pretrained": False}))
    teacher = sparring.pretrain(tones, init="timm:test_resnet", steps=1)
    assert sparring.distill(teacher, data=tones, steps=1).spec == teacher.spec
