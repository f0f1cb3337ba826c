import inspect
import io
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset

import sparring
from sparring import Embedder, SparringError, progress
from sparring.data import load


class Items(Dataset):
    def __init__(self, items, classes=None):
        self.items, self.classes = list(items), classes

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


def test_the_embedder_is_searched_in_a_pipeline(waves):
    pipeline = make_pipeline(Embedder(steps=3), LogisticRegression())
    search = GridSearchCV(pipeline, {"embedder__steps": [0, 4]}, cv=2).fit(waves["x"], waves["y"])
    assert search.best_score_ > 0.9
    assert search.best_estimator_[0].model_.info["steps"] == search.best_params_["embedder__steps"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(waves["x"]), search.predict(waves["x"]))


def test_the_embedder_takes_tables_and_models(waves, tmp_path):
    table = pd.DataFrame(waves["x"][:, 0], index=np.arange(48) + 100)
    embedder = Embedder(steps=2).set_output(transform="pandas")
    with pytest.raises(NotFittedError):
        embedder.transform(table)
    found = embedder.fit_transform(table)
    assert found.index.equals(table.index) and found.columns[0] == "embedder0"
    np.testing.assert_array_equal(found, sparring.embed(embedder.model_, waves["x"][:, :1]))
    embedder.model_.save(tmp_path / "model")
    for given in (tmp_path / "model", embedder.model_):
        np.testing.assert_allclose(clone(Embedder(given)).fit_transform(table), found, atol=1e-5)
    with pytest.raises(SparringError, match="used as it is"):
        Embedder(tmp_path / "model", steps=5).fit(table)


def test_a_second_fit_starts_afresh(waves):
    embedder = Embedder(steps=3, options={"encoder": nn.Sequential(nn.Flatten(), nn.Linear(120, 8))})
    np.testing.assert_array_equal(embedder.fit_transform(waves["x"]), embedder.fit_transform(waves["x"]))


FORMS = {
    "pairs of tensors": lambda x, y: TensorDataset(torch.from_numpy(x), torch.from_numpy(y)),
    "mappings": lambda x, y: Items({"x": a, "label": b} for a, b in zip(x, y, strict=True)),
    "a list of pairs": lambda x, y: list(zip(x, y, strict=True)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["series", "bytes", "fractions", "standardised"])
def test_a_dataset_is_read_as_its_array_is(form, kind, waves, stripes):
    pictures = {"bytes": stripes["x"], "fractions": stripes["x"] / 255, "standardised": stripes["x"] / 60 - 2}
    x, y = (waves["x"], waves["y"]) if kind == "series" else (pictures[kind], stripes["y"])
    expected, found = load({"x": x, "y": y}), load(FORMS[form](x, y))
    np.testing.assert_allclose(found.batch(slice(None)), expected.batch(slice(None)), atol=1e-6)
    pd.testing.assert_frame_equal(found.table(), expected.table())


def test_pillow_images_of_any_size_and_mode_with_named_classes(stripes):
    images = [Image.fromarray(x.transpose(1, 2, 0)) for x in stripes["x"]]
    images[0], images[1] = images[0].resize((40, 32)), images[1].convert("P")
    dataset = Items(zip(images, stripes["y"].tolist(), strict=True), ["down", "across"])
    encoder = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2))
    before = encoder[0].weight.clone()
    result = sparring.probe(sparring.pretrain(dataset, encoder=encoder, steps=3), dataset)
    assert result["classes"] == ["across", "down"] and not before.equal(encoder[0].weight)
    np.testing.assert_allclose(load(images).batch(slice(2, None)), stripes["x"][2:] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (DataLoader(range(4)), "not a loader"),
        (Items([]), "empty"),
        (Items([np.zeros((2, 20)), np.zeros((2, 21))]), r"Item 1 .* \(2, 21\)"),
        (Items([{"wave": np.zeros(9)}]), "have wave"),
        (Items(["text"]), "A sample is an image"),
        (Items([np.ones((3, 8, 8))] * 3 + [np.ones((2, 8, 8))]), "item 3 cannot be used"),
    ],
)
def test_datasets_that_are_refused(dataset, message):
    with pytest.raises(SparringError, match=message):
        load(dataset)


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_examples_learn(path):
    losses = runpy.run_path(str(path))["losses"]
    assert np.mean(losses[-3:]) < np.mean(losses[:3])


def test_progress_without_a_terminal_is_plain_lines(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as notebooks set it
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    monkeypatch.setattr(progress.time, "monotonic", iter(range(0, 100, 10)).__next__)
    with progress.progress("Reading") as show:
        for done in range(5):
            show(done, 10)
    assert log.getvalue() == "Reading: 10%, about 90 s left\nReading: 40%, about 60 s left\n"


OFFLINE = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY")
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(3)
    if event == "import" and arguments[0].startswith("onnxruntime.") and "ORT_DISABLE_TELEMETRY" not in os.environ:
        os._exit(4)
sys.addaudithook(watch)
import sparring
sparring.demo("demo", steps=2)
sparring.export("demo/classifier", "model.onnx")
"""


def test_the_whole_flow_opens_no_connection_and_turns_telemetry_off(tmp_path):
    assert subprocess.run([sys.executable, "-c", OFFLINE], cwd=tmp_path).returncode == 0
    assert (tmp_path / "model.onnx").exists()


def test_a_missing_extra_names_its_install_command(waves, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(SparringError, match=r'pip install "sparring\[onnx\]"'):
        sparring.export(sparring.pretrain(waves["x"], steps=0), tmp_path / "model.onnx")


def test_class_names_reach_through_a_subset_and_minus_one_is_no_label(waves):
    dataset = Items(zip(waves["x"], [1, 0, -1] * 16, strict=True), ["walk", "run"])
    assert load(Subset(dataset, [0, 1, 2])).table()["label"].fillna("none").tolist() == ["run", "walk", "none"]
    with pytest.raises(SparringError, match="different classes"):
        load(dataset + Items(dataset.items, ["run", "sit"]))


def test_items_as_other_libraries_give_them(waves, stripes):
    assert load([(torch.from_numpy(x),) for x in waves["x"]]).spec.kind == "series"
    targets = [{"boxes": []}, [1, [2]], np.eye(3)[2], torch.zeros(4, 4)]
    assert load(Items(zip(waves["x"], targets, strict=False))).table()["label"].fillna(-9).tolist() == [-9, -9, 2, -9]
    grey = load([{"image": x[0], "fine_label": 3, "group": row % 2} for row, x in enumerate(stripes["x"])])
    assert grey.spec.shape == (1, 16, 16) and grey.summary()["labels"] == {"3": 32} and grey.summary()["groups"] == 2


def test_a_run_on_random_transforms_resumes(waves, stops_and_resumes, caplog):
    class Noisy(Items):
        def __getitem__(self, index):
            return torch.from_numpy(self.items[index]) + torch.rand(())

    stops_and_resumes(lambda out: sparring.pretrain(Noisy(waves["x"]), out, steps=3), 1, data=Noisy(waves["x"]))
    assert "drawn only once" in caplog.text


def test_the_embedder_refuses_reordered_columns(waves):
    table = pd.DataFrame(waves["x"][:, 0]).add_prefix("t")
    embedder = Embedder(steps=0, random_state=None).fit(table)
    with pytest.raises(ValueError, match="same order"):
        embedder.transform(table.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (sparring.pretrain, {"views": "expert", "norm": "l2"}),
        (lambda x, **options: sparring.probe(nn.Flatten(), x, **options), {"epochs": 5}),
        (lambda x, **options: sparring.distill(nn.Flatten(), data=x, **options), {"max_tokens": 9}),
        (lambda x, **options: sparring.text.lewis(**options), {"supervision": 2}),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(waves, verb, options):
    with pytest.raises(SparringError, match="applies only to"):
        verb(waves, **options)


def test_editors_and_notebooks_can_read_every_public_signature():
    named = [getattr(package, name) for package in (sparring, sparring.text, sparring.runtime) for name in dir(package)]
    methods = [method for each in named if isinstance(each, type) for method in vars(each).values()]
    signatures = [inspect.signature(each) for each in named + methods if inspect.isfunction(each)]
    assert sum("data" in each.parameters for each in signatures) > 10
