import gzip
import json
import zipfile
from datetime import date, time

import edfio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
import wfdb

from sparring.data import archives, load
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)
STEPS = np.sin(np.arange(400)[:, None] * [0.1, 0.23, 0.37]).round(3) / 2
LOG = pd.DataFrame(STEPS, columns=["a", "b", "c"]).assign(time=np.arange(400) / 100).to_csv(index=False)
STACK = np.arange(6 * 2 * 20, dtype=np.float32).reshape(6, 2, 20)
CLASSES = np.arange(6) % 2


def hdf5(path, start=b"", attrs=(), **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update(arrays)
        file.attrs.update(attrs)
    with path.open("r+b") as stream:
        stream.write(start)


def edf(path, **more):
    signals = [edfio.EdfSignal(STEPS[:, n], 100, label=name) for n, name in enumerate("abc")]
    edfio.Edf(signals, **more).write(path)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def sampled_json(path):
    payload = {"interval_ms": 10, "sensors": [{"name": name} for name in "abc"], "values": STEPS.tolist()}
    path.write_text(json.dumps({"payload": payload}))


RECORDINGS = {
    "r.csv.gz": lambda path: path.write_bytes(gzip.compress(LOG.encode())),
    "r.zip": lambda path: zipped(path, {"export/log.csv": LOG, "__MACOSX/._log.csv": "", "readme.txt": "a log"}),
    "r.edf": edf,
    "r.hea": lambda path: wfdb.wrsamp("r", 100, ["g"] * 3, [*"abc"], STEPS, fmt=["16"] * 3, write_dir=path.parent),
    "r.mat": lambda path: scipy.io.savemat(path, {"trial": {"data": STEPS.T, "Fs": 100, "note": "still"}}),
    "vectors.mat": lambda path: scipy.io.savemat(path, dict(zip("abc", STEPS.T, strict=True), fs=100)),
    "r.h5": lambda path: hdf5(path, attrs={"sampling_rate": 100}, signal=STEPS),
    "r.npz": lambda path: np.savez(path, acc=STEPS, time=np.arange(400) / 100),
    "r.wav": lambda path: soundfile.write(path, STEPS, 100),
    "r.json": sampled_json,
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_the_same_in_every_format(tmp_path, name):
    RECORDINGS[name](tmp_path / name)
    samples = load(tmp_path, Reading(window=100, hop=100))
    assert (samples.spec.kind, samples.spec.rate) == ("series", 100)
    np.testing.assert_allclose(samples.batch(ALL), STEPS.reshape(4, 100, 3).swapaxes(1, 2), atol=1e-3)


def test_wfdb_brings_its_channel_names_and_its_rhythms(tmp_path):
    RECORDINGS["r.hea"](tmp_path / "r.hea")
    notes = {"symbol": ["+", "N", "+"], "aux_note": ["(N", "", "(AFIB"]}
    wfdb.write_annotations(tmp_path / "r.atr", wfdb.Annotation("r", "atr", np.array([0, 50, 300]), **notes))
    samples = load(tmp_path, Reading(window=100, hop=100))
    assert samples.spec.channels == ("a", "b", "c")
    assert samples.table()["label"].tolist() == ["N", "N", "N", "AFIB"]


def test_edf_brings_its_date_its_slow_channels_and_its_annotations(tmp_path):
    signals = [edfio.EdfSignal(STEPS[:, 0], 100, label="a"), edfio.EdfSignal(np.arange(40.0), 10, label="slow")]
    about = {"recording": edfio.Recording(startdate=date(2020, 1, 1)), "starttime": time(0, 1)}
    notes = [edfio.EdfAnnotation(0, 2, "wake"), edfio.EdfAnnotation(2, 2, "sleep")]
    edfio.Edf(signals, annotations=notes, **about).write(tmp_path / "r.edf")
    samples = load(tmp_path / "r.edf", Reading(window=100, hop=100))
    np.testing.assert_allclose(samples.batch(ALL)[1, 1], 10 + np.arange(100) / 10, atol=1e-2)
    assert samples.table()["start"][0] == 1577836860
    assert samples.table()["label"].tolist() == ["wake", "wake", "sleep", "sleep"]


def ts(path):
    cases = (":".join([*(",".join(map(str, row)) for row in x), str(y)]) for x, y in zip(STACK, CLASSES, strict=True))
    path.write_text("# made up\n@problemName a\n@classLabel true 0 1\n@data\n" + "\n".join(cases))


@pytest.mark.parametrize(
    ("name", "write", "options"),
    [
        ("s.ts", ts, {}),
        ("s.h5", lambda path: hdf5(path, **{"set/windows": STACK, "set/labels": CLASSES}), {}),
        ("s.mat", lambda path: scipy.io.savemat(path, {"X": STACK, "Y": CLASSES}), {}),
        ("new.mat", lambda path: hdf5(path, b"MATLAB 7.3", x=STACK.T, y=CLASSES[None]), {}),
        ("s.npz", lambda path: np.savez(path, x=np.asfortranarray(STACK), y=CLASSES), {}),
        ("s.npz", lambda path: np.savez(path, x=STACK.transpose(2, 1, 0), y=CLASSES), {"axes": "tcn"}),
        ("s.npz", lambda path: np.savez(path, a=-STACK, b=STACK, kind=CLASSES), {"array": "b", "label_column": "kind"}),
    ],
)
def test_a_stack_is_the_same_in_every_format(tmp_path, name, write, options):
    write(tmp_path / name)
    samples = load(tmp_path / name, Reading(**options))
    np.testing.assert_array_equal(samples.batch(ALL), STACK)
    assert samples.table()["label"].tolist() == CLASSES.tolist()


def test_splits_in_the_names_of_arrays_or_of_their_files(tmp_path):
    np.savez(tmp_path / "all.npz", x_test=STACK[4:], y_test=CLASSES[4:], x_train=STACK[:4], y_train=CLASSES[:4])
    (tmp_path / "apart").mkdir()
    np.savez(tmp_path / "apart/train.npz", x=STACK[:4], y=CLASSES[:4])
    np.savez(tmp_path / "apart/val.npz", x=STACK[4:], y=CLASSES[4:])
    (tmp_path / "loose").mkdir()
    for name, array in np.load(tmp_path / "all.npz").items():
        np.save(tmp_path / "loose" / name, array)
    for name in ("all.npz", "apart", "loose"):
        samples = load(tmp_path / name)
        assert samples.table()["label"].tolist() == CLASSES.tolist()
        np.testing.assert_array_equal(samples.for_fitting().batch(ALL), STACK[:4])


@pytest.mark.parametrize(
    ("arrays", "cause", "options", "shape"),
    [
        ({"x": np.zeros((5, 28, 28))}, "--axes nhw", {"axes": "nhw"}, (1, 28, 28)),
        ({"x": np.zeros((5, 128, 9))}, "--axes ntc", {"axes": "ntc"}, (9, 128)),
        ({"x": np.zeros((30, 60))}, "--axes nt ", {"axes": "nt"}, (1, 60)),
        ({"a": STACK, "b": STACK[:, :1]}, "--array", {"array": "b"}, (1, 20)),
    ],
)
def test_unclear_arrays_ask_for_the_flag_that_settles_them(tmp_path, arrays, cause, options, shape):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(SparringError, match=cause):
        load(tmp_path / "a.npz")
    first = load(tmp_path / "a.npz", Reading(**options))
    assert first.spec.shape == shape == load(tmp_path / "a.npz", spec=first.spec).spec.shape


def test_minus_one_is_no_class_beside_class_numbers():
    table = load({"x": STACK, "y": [0, 1, -1, 2, -1, 0]}).table()
    assert table["label"].isna().tolist() == [False, False, True, False, True, False]


def test_an_archive_writes_only_in_the_cache_and_has_a_limit(tmp_path, cache, monkeypatch):
    outside = tmp_path / "outside.csv"
    samples = load(zipped(tmp_path / "a.zip", {"../" * 20 + str(outside): LOG, str(outside) + ".csv": LOG}))
    assert samples.summary()["files"] == 2
    assert not list(tmp_path.glob("outside*")) and len(list(cache.rglob("outside*"))) == 2
    monkeypatch.setattr(archives, "ANY_GROWTH_MEGABYTES", 1)
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(bytes(2 * 10**6)))
    for path in (tmp_path / "b.csv.gz", zipped(tmp_path / "b.zip", {"b.csv": bytes(2 * 10**6)})):
        with pytest.raises(SparringError, match="pass the limit"):
            load(path)


def test_an_archive_beside_its_unpacked_copy_is_not_read_twice(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(LOG.encode()))
    zipped(tmp_path / "backup.zip", {"log.csv": LOG})
    assert set(load(tmp_path).table()["file"]) == {"log.csv"}


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.dcm", "DICOM.*PNG"), ("a.cwa", "cwa.*CSV"), ("a.mp4", "video.*WAV"), ("a.tar.gz", "archive.*unpack")],
)
def test_a_format_without_a_reader_is_named(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"\1" * 200)
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(SparringError, match=advice) as refusal:
            load(path)
        assert "damaged" not in str(refusal.value) and name in str(refusal.value)
