import json
import os
import shutil
import subprocess
import sys
import threading
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from sparring.data import clear_cache, load, parallel
from sparring.errors import SparringError
from sparring.outputs import write_table
from sparring.settings import Reading

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links or names that Windows restricts")


def pictures(folder, *names):
    """The nth picture has the grey level n."""
    for level, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), level).save(folder / name, "png")
    return folder


def levels(samples):
    values = (samples.batch(slice(None))[:, 0, 0, 0] * 255).round()
    return dict(zip(samples.table()["id"], values, strict=True))


def labels(folder, **options):
    return [None if pd.isna(label) else label for label in load(folder, Reading(**options)).table()["label"]]


def test_clutter_is_passed_over_and_damage_is_named(tmp_path, caplog):
    pictures(
        tmp_path,
        "top.png",
        "猫/é.PNG",
        "licence plates/licence_1.png",
        "._top.png",
        ".ipynb_checkpoints/a.png",
    )
    for name in ("README.txt", ".DS_Store", "empty.png", "top.txt"):
        (tmp_path / name).touch()
    (tmp_path / "cut.png").write_bytes((tmp_path / "top.png").read_bytes()[:45])
    for _ in ("decoded", "cached"):
        samples = load(tmp_path)
        assert levels(samples) == {"top.png": 0, "猫/é.PNG": 1, "licence plates/licence_1.png": 2}
        assert [file for file, _ in samples.skipped] == ["cut.png", "empty.png"]
        assert not samples.notes
    assert "Skipped empty.png: it is empty" in caplog.text


@posix_only
def test_links_are_followed_and_loops_end(tmp_path):
    pictures(tmp_path, "data/a/1.png", "elsewhere/2.png", "data/.store/3.png")
    links = {"a/up": "data", "a/out": ".", "b": "elsewhere", "c": "data/.store", "self": "data/self"}
    for link, target in links.items():
        (tmp_path / "data" / link).symlink_to(tmp_path / target)
    assert levels(load(tmp_path / "data")) == {"a/1.png": 0, "b/2.png": 1, "c/3.png": 2}


@pytest.mark.parametrize(
    ("others", "cause"),
    [(["a.wav", "b.wav"], "mixes kinds"), (["a.jpg", "b.jpg", "c.jpg"], "3 of 5 inputs cannot be used")],
)
def test_mixed_or_mostly_unreadable_folders_are_refused(tmp_path, others, cause):
    pictures(tmp_path, "1.png", "2.png")
    for name in others:
        (tmp_path / name).write_text("no picture")
    with pytest.raises(SparringError, match=cause):
        load(tmp_path)


def test_missing_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(SparringError, match="does not exist"):
        load(tmp_path / "absent")
    with pytest.raises(SparringError, match="Found no images"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["01/a", "1/a", "z"], ["01", "1", None]),
        (["1/a", "2/x/a", "unlabelled/a"], [1, 2, None]),
        (["only/a", "only/b"], [None, None]),
        (["set/test/cat/a", "set/train/cat/a", "set/train/dog/a"], ["cat", "cat", "dog"]),
    ],
)
def test_class_folders(tmp_path, names, expected):
    assert labels(pictures(tmp_path, *(f"{name}.png" for name in names))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nx/é.png,cat\ny/b.png,target\n",
        "x\\é.png,cat\r\n./y/b.png,target",
        "\ufeffMy labels\n\nLabel;File name\n cat ;é.png\ntarget;b.png\n;c.png\n",
        unicodedata.normalize("NFD", "id\tspecies\né\tcat\nb\ttarget\n"),
        "id,file,label\nb,é.png,cat\nc,b.png,target\n",
    ],
)
def test_label_files_as_people_write_them(tmp_path, text):
    pictures(tmp_path, "x/é.png", "y/b.png", "y/c.png")
    (tmp_path / "mine.csv").write_bytes(text.encode())
    assert labels(tmp_path, labels=tmp_path / "mine.csv") == ["cat", "target", None]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,cat", "could mean x/a.png, y/a.png"),
        ("x/a.png,1\nx/a.png,2", "both 1 and 2"),
        ("z/a.png,1", "lists z/a"),
    ],
)
def test_unclear_label_files_are_refused(tmp_path, rows, cause):
    pictures(tmp_path, "x/a.png", "y/a.png")
    (tmp_path / "labels.csv").write_text(f"file,label\n{rows}\n")
    with pytest.raises(SparringError, match=cause):
        labels(tmp_path, labels=tmp_path / "labels.csv")


@posix_only
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_written_tables_are_inert_and_read_back(tmp_path, suffix):
    folder = pictures(tmp_path / "data", "=1+1.png", "'=2.png", "-3.png", 'a,"b";c.png', "d\ne.png")
    given = ["@SUM(A1)", "-1", "'+x", "007", "NA"]
    path = tmp_path / f"out.{suffix}"
    write_table(path, [load(folder).table().assign(label=given, score=-0.5)])
    assert labels(folder, labels=path) == given
    if suffix == "csv":
        written = pd.read_csv(path, keep_default_na=False)
        assert written["label"].tolist() == ["'@SUM(A1)", "-1", "''+x", "007", "NA"]
        assert written["file"].tolist()[:3] == ["''=2.png", "'-3.png", "'=1+1.png"]
        assert (written["score"] == -0.5).all()


def test_group_pattern(tmp_path):
    pictures(tmp_path, "0/0_ann_1.png", "1/1_bob_1.png")
    assert load(tmp_path, Reading(group_pattern=r"^\d_([a-z]+)")).table()["group"].tolist() == ["ann", "bob"]
    for pattern, cause in (("(", "not a regular expression"), ("ann", "no group in 1/1_bob_1.png")):
        with pytest.raises(SparringError, match=cause):
            load(tmp_path, Reading(group_pattern=pattern))


def test_the_cache_is_reused_but_never_stale(tmp_path, cache):
    first = load(pictures(tmp_path, "a.png", "b.png"))
    decoded = []
    again = load(tmp_path, spec=first.spec, progress=lambda *counts: decoded.append(counts))
    assert (decoded, again.fingerprint) == ([], first.fingerprint)
    changed = load(pictures(tmp_path, "b.png", "a.png"), progress=lambda *counts: decoded.append(counts))
    assert levels(changed) == {"a.png": 1, "b.png": 0}
    assert decoded[-1] == (2, 2)
    assert changed.fingerprint != first.fingerprint


@posix_only
def test_old_and_damaged_entries_are_replaced(tmp_path, cache):
    load(pictures(tmp_path, "a.png"))
    load(pictures(tmp_path, "a.png", "b.png"))
    (stored,) = cache.glob("*/bytes.bin")
    stored.write_bytes(b"cut")
    assert levels(load(tmp_path)) == {"a.png": 0, "b.png": 1}


def test_an_interrupted_read_leaves_no_entry(tmp_path, cache):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(pictures(tmp_path, "a.png", "b.png"), progress=interrupt)
    assert not list(cache.glob("*/*.bin"))


def test_clearing_removes_only_entries(tmp_path, cache):
    load(pictures(tmp_path, "a.png"))
    size = sum(file.stat().st_size for file in cache.glob("*/*"))
    (cache / "sparring-notes").mkdir()
    assert clear_cache() == size > 0
    assert [path.name for path in cache.iterdir()] == ["sparring-notes"]


def test_two_processes_decode_once_and_without_torch(tmp_path):
    pictures(tmp_path, *(f"{number}.png" for number in range(50)))
    script = (
        "import sys, time; from sparring.data import load; calls = []\n"
        "samples = load(sys.argv[1], progress=lambda *_: calls.append(time.sleep(0.2)))\n"
        "print(samples.fingerprint, bool(calls), 'torch' in sys.modules)"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) for _ in range(2)]
    outputs = np.array(sorted(run.communicate()[0].decode().split() for run in runs))
    assert (outputs[:, 0] == load(tmp_path).fingerprint).all()
    assert outputs[:, 1:].tolist() == [["False", "False"], ["True", "False"]]


@pytest.mark.parametrize("suffix", ["png", "wav"])
def test_processes_read_what_threads_do(suffix, tmp_path, rng, monkeypatch):
    for index in range(9):
        if suffix == "png":
            Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(tmp_path / f"{index}.png")
        else:
            soundfile.write(tmp_path / f"{index}.wav", rng.uniform(-0.5, 0.5, 2000), 8000)
    (tmp_path / f"4.{suffix}").write_bytes(b"damaged")
    expected = load(tmp_path)
    clear_cache()
    monkeypatch.setattr(parallel, "_FEWEST_FOR_PROCESSES", 1)
    monkeypatch.setattr(parallel, "_JOBS_IN_A_MESSAGE", 2)
    found = load(tmp_path)
    np.testing.assert_allclose(found.batch(slice(None)), expected.batch(slice(None)), atol=1e-3)
    assert found.skipped == expected.skipped != [] and found.fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    ("names", "classes", "splits"),
    [
        (["test/a/1", "train/a/2", "val/b/3"], ["a", "a", "b"], ["test", "train", "val"]),
        (["test_images/1", "train_images/2"], [None, None], ["test", "train"]),
        (["seg_test/a/1", "seg_train/b/2"], ["a", "b"], ["test", "train"]),
        (["a/Testing/1", "a/Training/2", "b/Training/3"], ["a", "a", "b"], ["test", "train", "train"]),
        (["test/images/1", "train/a/2", "train/b/3"], [None, "a", "b"], ["test", "train", "train"]),
        (["bus/1", "car/2", "train/3"], ["bus", "car", "train"], [None] * 3),
        (["blood_test/1", "train_horn/2"], ["blood_test", "train_horn"], [None] * 2),
        (["test1/1", "test2/2"], ["test1", "test2"], [None] * 2),
        (["fold1/1", "fold2/2"], [None, None], [None] * 2),
        (["fold1/a/1", "fold2/b/2"], ["a", "b"], [None] * 2),
    ],
)
def test_splits_and_folds_are_not_classes(tmp_path, names, classes, splits):
    samples = load(pictures(tmp_path, *(f"{name}.png" for name in names)))
    assert labels(tmp_path) == classes
    fitted = [f"{name}.png" for name, split in zip(names, splits, strict=True) if split in (None, "train")]
    assert samples.for_fitting().table()["id"].tolist() == fitted


def test_labels_from_a_pattern(tmp_path):
    pictures(tmp_path, "x/cat.1.png", "x/dog.2.png", "y/3.png")
    assert labels(tmp_path, label_pattern=r"([a-z]+)\.\d") == ["cat", "dog", None]
    with pytest.raises(SparringError, match="finds nothing"):
        labels(tmp_path, label_pattern="bird")


@pytest.mark.parametrize(
    ("name", "flat", "count"), [("masks/0", True, 1), ("photos/0_mask", True, 1), ("mask/0", False, 2)]
)
def test_masks_are_known_by_their_pixels(tmp_path, rng, name, flat, count):
    noise = rng.integers(256, size=(32, 32), dtype=np.uint8)
    pictures(tmp_path, "photos/0.png", f"{name}.png")
    Image.fromarray(noise).save(tmp_path / "photos/0.png")
    Image.fromarray(np.indices((32, 32))[0] > 9 if flat else noise.T).save(tmp_path / f"{name}.png")
    assert len(load(tmp_path)) == count


def test_annotations_are_not_data_but_a_log_beside_its_plot_may_be(tmp_path):
    pictures(tmp_path, *(f"images/{number}.png" for number in range(5)))
    for number in range(5):
        (tmp_path / f"{number}.txt").write_text("0 0.5 0.5 0.1 0.1\n")
        (tmp_path / f"{number}.json").write_text("{}")
    assert len(load(tmp_path)) == 5
    for number in range(5):
        (tmp_path / f"{number}.txt").unlink()
        pd.DataFrame({"x": np.sin(np.arange(200))}).to_csv(tmp_path / f"{number}.csv", index=False)
    with pytest.raises(SparringError, match="--kind series"):
        load(tmp_path)
    assert [load(tmp_path, Reading(kind=kind)).spec.kind for kind in ("image", "series")] == ["image", "series"]


def test_a_model_saved_among_the_data_hides_none_of_it(tmp_path):
    pictures(tmp_path, "a/1.png", "b/2.png")
    for name in ("model.safetensors", "model.json", "config.json", "metrics.jsonl", "report.html", "checkpoint.pt"):
        (tmp_path / "a" / name).write_text("{}")
    assert labels(tmp_path) == ["a", "b"]
    assert not load(tmp_path).notes


def test_the_cache_drops_deleted_data_and_then_what_is_unused_for_longest(tmp_path, cache, monkeypatch):
    def cached():
        return {Path(json.loads(about.read_text())["source"]).name for about in cache.glob("*/about.json")}

    for name in "abc":
        load(pictures(tmp_path / name, "1.png"), Reading(size=200))
    shutil.rmtree(tmp_path / "c")
    load(pictures(tmp_path / "d", "1.png"), Reading(size=200))
    assert cached() == {"a", "b", "d"}
    load(tmp_path / "a", Reading(size=200))
    monkeypatch.setenv("SPARRING_CACHE_GB", "0.0001")
    load(pictures(tmp_path / "e", "1.png"), Reading(size=200))
    assert cached() == {"a", "e"}


def test_answers_written_beside_a_log_are_not_merged_with_it(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(600) / 50
    pd.DataFrame({"time": time, "x": rng.normal(size=600)}).to_csv(tmp_path / "log.csv", index=False)
    before = load(tmp_path)
    answers = before.table()[["id", "file", "start", "end"]].assign(confidence=rng.random(len(before)))
    write_table(tmp_path / "answers.csv", [answers])
    after = load(tmp_path)
    assert after.spec.channels == ("x",)
    assert after.fingerprint == before.fingerprint
    assert any("answers.csv" in note for note in after.notes)


def test_a_stop_does_not_wait_for_files_that_are_being_decoded():
    release, ended = threading.Event(), []
    results = parallel.in_order(lambda job: job and ended.append(release.wait(20)), range(9), workers=2)
    next(results)
    results.close()
    assert not ended
    release.set()
