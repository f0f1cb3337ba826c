import json
from collections import UserList

import numpy as np
import pytest

from sparring.data import InputSpec, load
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_npz_keeps_rows_labels_and_groups(tmp_path, rng, save, order):
    x = np.asarray(rng.normal(3, 2, (6, 2, 20)), order=order)
    save(tmp_path / "a.npz", x=x, y=[0, 1, np.nan, 1, 0, 1], groups=list("aabbcc"))
    samples = load(tmp_path / "a.npz")
    np.testing.assert_array_equal(samples.batch(np.array([4, 0])), x[[4, 0]].astype(np.float32))
    np.testing.assert_allclose(samples.spec.mean, x.mean((0, 2)), rtol=1e-5)
    np.testing.assert_allclose(samples.spec.std, x.std((0, 2)), rtol=1e-5)
    table = samples.table()
    assert table["id"].tolist() == list("012345")
    assert table["label"].fillna(-9).tolist() == [0, 1, -9, 1, 0, 1]
    assert table["group"].tolist() == list("aabbcc")
    assert json.loads(json.dumps(samples.summary()))["labels"] == {"0": 2, "1": 3}
    assert InputSpec.from_json(json.loads(json.dumps(samples.spec.to_json()))) == samples.spec


def test_batches_are_copies_and_missing_values_take_the_mean():
    x = np.ones((3, 2, 10), np.float32)
    x[:, 1] = 5
    x[0, 1, 3], x[1, 1, 4] = np.nan, np.inf
    samples = load(x)
    samples.batch(ALL)[:] = 0
    assert (samples.batch(ALL)[:, 1] == 5).all()
    assert np.isnan(x[0, 1, 3])
    assert samples.spec.std == (1, 1)
    assert "NaN" in samples.notes[0]


def test_fingerprint_follows_values_and_not_labels(tmp_path, rng):
    x = rng.random((4, 1, 8, 8))
    np.save(tmp_path / "x.npy", x)
    samples = load(x)
    assert load({"x": x, "y": [0, 1, 0, 1]}).fingerprint == samples.fingerprint
    assert load(tmp_path / "x.npy", spec=samples.spec).fingerprint == samples.fingerprint
    assert load(x, Reading(size=4)).fingerprint != samples.fingerprint
    x[3, 0, 7, 7] = 0.5
    assert load(x).fingerprint != samples.fingerprint


def test_series_of_another_length_keep_it(rng):
    spec = load(rng.random((4, 3, 32))).spec
    other = load(rng.random((2, 3, 50)), spec=spec)
    assert (other.spec.shape, other.spec.mean) == ((3, 50), spec.mean)
    with pytest.raises(SparringError, match="takes 3 channels, but x has 4"):
        load(rng.random((2, 4, 32)), spec=spec)
    with pytest.raises(SparringError, match="takes sensor series, but the data holds images"):
        load(rng.random((2, 3, 8, 8)), spec=spec)


def test_every_way_to_store_8_bit_images_gives_the_same_values(rng):
    import torch

    x = rng.integers(0, 256, (5, 3, 8, 10), dtype=np.uint8)
    spec = load(x).spec
    forms = [x / 255, x.astype(float), x.astype(int), x.astype(np.uint16) * 257, x.transpose(0, 2, 3, 1)]
    for form in [*forms, torch.tensor(x / 255, requires_grad=True)]:
        np.testing.assert_allclose(load(form, spec=spec).batch(ALL), x / 255, atol=1e-6)
        np.testing.assert_allclose(load(x, spec=load(form).spec).batch(ALL), x / 255, atol=1e-6)
    with pytest.raises(SparringError, match="trained on values from 0 to 1"):
        load(x.astype(float), spec=load(x / 255).spec)


def test_float_images_are_mapped_by_a_stored_range_and_never_clipped():
    x = np.linspace(-2, 2, 64).reshape(1, 1, 8, 8)
    spec = load(x).spec
    np.testing.assert_allclose(load(2 * x, spec=spec).batch(ALL), (2 * x + 2) / 4, atol=1e-6)


def test_samples_are_converted_only_if_their_spec_differs():
    grey = load(np.full((2, 1, 8, 8), 51, np.uint8))
    assert load(grey, spec=grey.spec) is grey
    colour = load(grey, spec=load(np.zeros((1, 3, 100, 200), np.uint8)).spec)
    np.testing.assert_allclose(colour.batch(ALL), np.full((2, 3, 32, 64), 0.2))


def test_paper_spectrograms_match_torch(rng):
    import torch

    x = rng.normal(size=(2, 3, 1000)).astype(np.float32)
    bins = torch.stft(torch.tensor(x[1]), 63, 32, window=torch.hann_window(63), return_complex=True)
    np.testing.assert_allclose(load(x, paper=True).batch(ALL)[1], (bins.abs() ** 2 + 1e-6).log(), atol=2e-3)
    assert load(x[..., :20], paper=True).batch(ALL).shape == (2, 3, 32, 32)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((5, 7)), r"x\[:, None\]"),
        (np.zeros((0, 3, 9)), "empty"),
        (np.zeros((5, 128, 6)), "transpose"),
        (np.full((2, 1, 9), np.nan), "only NaN"),
        (["some", "text"], "real numbers"),
        ({"X": np.zeros((2, 1, 9))}, "no array x, only X"),
        ({"x": np.zeros((2, 1, 9)), "y": [1]}, "x has 2 rows"),
    ],
)
def test_wrong_arrays_name_the_cause(source, cause):
    with pytest.raises(SparringError, match=cause):
        load(source)


def test_pickles_and_cut_files_are_refused(tmp_path):
    objects = np.array([{"a": 1}, None])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "x.npz", x=objects)
    np.savez(tmp_path / "y.npz", x=np.zeros((2, 1, 9)), y=objects)
    for name in ("a.npy", "x.npz", "y.npz"):
        with pytest.raises(SparringError, match="never unpickled"):
            load(tmp_path / name)
    np.save(tmp_path / "a.npy", np.zeros((9, 9, 9)))
    for name in ("a.npy", "y.npz"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
        with pytest.raises(SparringError, match=f"Cannot read {name}"):
            load(tmp_path / name)


@pytest.mark.parametrize("option", [{"size": 0}, {"rate": float("nan")}, {"window": 0}, {"hop": -1}])
def test_impossible_options_are_named(option):
    with pytest.raises(SparringError, match=f"--{next(iter(option))}"):
        Reading(**option)


def test_a_dataset_may_give_several_quantities_a_sample():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6, 2, 16)), rng.normal(size=(6, 3))
    samples = load(UserList(zip(x, y, strict=True)), task="number")
    np.testing.assert_allclose(samples.quantities().to_numpy(), y)
