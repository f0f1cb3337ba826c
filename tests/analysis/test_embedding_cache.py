from dataclasses import replace

import numpy as np
import pytest
import torch

import sparring
from sparring.analysis import embedding_cache
from sparring.analysis.embedding_cache import embeddings_of
from sparring.data import load

CPU = torch.device("cpu")


@pytest.fixture
def embedded(monkeypatch):
    """How many samples each call of a model's `embed` was given."""
    counts, original = [], sparring.Model.embed
    monkeypatch.setattr(sparring.Model, "embed", lambda self, x: (counts.append(len(x)), original(self, x))[1])
    return counts


def test_nothing_is_embedded_twice(waves, waves_file, embedded, monkeypatch):
    monkeypatch.setattr(embedding_cache, "_VALUES_IN_A_WRITE", 5000)
    monkeypatch.setattr(embedding_cache, "_VALUES_IN_A_BLOCK", 3000)
    model = sparring.pretrain(waves_file, steps=0)
    plain = model.embed(torch.from_numpy(waves["x"])).detach().numpy()
    embedded.clear()
    first = sparring.embed(model, waves_file)
    np.testing.assert_allclose(first, plain, atol=1e-3)
    first += 1  # the caller's own
    np.testing.assert_allclose(sparring.embed(model, waves_file), plain, atol=1e-3)
    some = embeddings_of(model, load(waves_file, spec=model.spec), CPU, np.array([3, 40]))
    np.testing.assert_allclose(some, plain[[3, 40]], atol=1e-3)
    assert sum(embedded) == 48


def test_other_weights_values_or_rows_are_embedded_anew(waves, waves_file):
    model = sparring.pretrain(waves_file, steps=0)
    first = sparring.embed(model, waves_file)
    assert not np.allclose(sparring.embed(sparring.pretrain(waves_file, steps=0, seed=1), waves_file), first)
    samples = load(waves_file, spec=model.spec)
    for among in (np.arange(4), np.arange(4, 8)):
        np.testing.assert_allclose(embeddings_of(model, samples.at_most(4, among), CPU), first[among], atol=1e-3)
    shifted = sparring.Model(replace(model.spec, mean=(1.0,) * 3), model.architecture, model.encoder)
    assert not np.allclose(sparring.embed(shifted, waves_file), first)
    waves["x"][7] *= -1
    np.savez(waves_file, **waves)
    assert np.flatnonzero(abs(sparring.embed(model, waves_file) - first).max(1) > 1e-3).tolist() == [7]


def test_data_in_memory_leaves_nothing_on_disk(waves, cache):
    sparring.embed(sparring.pretrain(waves, steps=0), waves)
    assert not list(cache.iterdir())
