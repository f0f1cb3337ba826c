"""No output replaces an input, hides data, or takes a good model's place before it is whole."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch

import sparring
from sparring import SparringError
from sparring.cli import main
from sparring.storage import files, run_folder
from sparring.training import loop


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture
def project(tmp_path, monkeypatch, rng):
    """Class folders in `logs`, a table of their labels, and the classifier `m`."""
    monkeypatch.chdir(tmp_path)
    names = [f"{label}/{index}.csv" for label in "ab" for index in range(3)]
    for name in names:
        Path("logs", name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"time": np.arange(256) / 50, "x": rng.normal(size=256)}).to_csv(f"logs/{name}", index=False)
    pd.DataFrame({"file": names, "label": list("aaabbb")}).to_csv("labels.csv", index=False)
    sparring.train("logs", "m", steps=2)


def test_no_input_is_replaced_or_hidden(project):
    Path("alias.csv").symlink_to("labels.csv")
    Path("theirs").mkdir()
    Path("theirs/config.json").write_text('{"model_type": "bert"}')
    Path("weights").mkdir()
    Path("weights/model.safetensors").write_text("theirs")
    before = contents(".")
    for attempt in (
        lambda: sparring.predict("m", "logs", "labels.csv", labels="labels.csv", overwrite=True),
        lambda: sparring.predict("m", "logs", "alias.csv", labels="labels.csv", overwrite=True),
        lambda: sparring.embed("m", "logs", "logs/a/0.csv", overwrite=True),
        lambda: sparring.pretrain("logs", "logs/a", steps=1, overwrite=True),
        lambda: sparring.pretrain("logs", "logs", steps=1, overwrite=True),
        lambda: sparring.train("logs", "m", init="m", steps=1, overwrite=True),
        lambda: sparring.distill("m", "m", steps=1, overwrite=True),
        lambda: sparring.distill("hf:theirs", "theirs", data="logs", steps=1, overwrite=True),
        lambda: sparring.pretrain("logs", "theirs", steps=1, overwrite=True),
        lambda: sparring.load("m").save("weights", overwrite=True),
    ):
        with pytest.raises(SparringError, match="another --out"):
            attempt()
    assert contents(".") == before


@pytest.mark.parametrize("name", ["e.npz", "e.csv", "e.parquet"])
def test_our_own_output_among_the_data_may_be_replaced(project, name):
    from sparring.storage.guards import check_file

    sparring.embed("m", "logs", f"logs/{name}")
    check_file(Path("logs", name), (Path(name).suffix,), True, "logs")
    with pytest.raises(SparringError, match="already exists"):
        check_file(Path("logs", name), (Path(name).suffix,), False, "logs")


def test_a_full_disk_keeps_the_old_model(project, monkeypatch):
    before, write = contents("m"), Path.write_bytes

    def full(path, content):
        if "checkpoint" in path.name:
            raise OSError(28, os.strerror(28))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(SparringError, match="No space"):
        sparring.train("logs", "m", steps=3, overwrite=True)
    assert contents("m") == before


def test_the_old_model_stays_until_a_stopped_replacement_is_finished(project):
    Path("m/notes.txt").write_text("mine")
    step = loop.Trainer.step
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt, match="earlier model"):
        patch.setattr(loop.Trainer, "step", lambda trainer: signal.raise_signal(signal.SIGINT) or step(trainer))
        sparring.train("logs", "m", steps=5, overwrite=True)
    assert sparring.load("m").info["steps"] == 2
    sparring.resume("m")
    assert sparring.load("m").info["steps"] == 5
    assert [path.name for path in Path("m").iterdir() if path.is_dir()] == []
    assert Path("m/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("moves", range(10))
def test_a_run_cut_off_in_its_first_save_resumes_or_starts_again(waves_file, tmp_path, moves):
    left, move = [moves], files.move_over

    def dying(source, path):
        left[0] -= 1
        if left[0] < 0:
            raise SystemExit
        move(source, path)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        for module in (files, run_folder):
            patch.setattr(module, "move_over", dying)
        patch.setattr(run_folder.shutil, "rmtree", lambda *_, **__: None)  # a killed process tidies nothing
        sparring.train(waves_file, tmp_path / "run", steps=2)
    if moves < 4:
        sparring.train(waves_file, tmp_path / "run", steps=2)
    else:
        sparring.resume(tmp_path / "run")
    assert sparring.load(tmp_path / "run").info["finished"]


def test_a_file_that_is_open_elsewhere_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 3, Path.replace

    def windows(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", windows)
    monkeypatch.setattr(files, "_SECONDS_BETWEEN_TRIES", 0)
    files.write_json(tmp_path / "a.json", {"a": 1})
    assert json.loads((tmp_path / "a.json").read_text()) == {"a": 1}


def test_zeroed_weights_are_refused(project):
    path = Path("m/model.safetensors")
    whole, weights = path.read_bytes(), safetensors.torch.load(path.read_bytes())
    path.write_bytes(whole[:-5000] + bytes(4096) + whole[-904:])
    with pytest.raises(SparringError, match="checksum"):
        sparring.load("m")
    safetensors.torch.save_file({name: 0 * tensor for name, tensor in weights.items()}, path)
    with pytest.raises(SparringError, match="only zeros"):
        sparring.load("m")


def test_outputs_carry_the_group(waves):
    model, groups = sparring.train(waves, steps=1), [f"p{index % 3}" for index in range(48)]
    assert sparring.predict(model, waves | {"groups": groups})["group"].tolist() == groups
    assert "group" not in sparring.predict(model, waves)


def test_escape_codes_never_reach_the_terminal(waves, tmp_path, capsys):
    np.savez(tmp_path / "a.npz", x=waves["x"], y=np.array(["title\x1b]0;new\x07", "\x9b2J"])[waves["y"]])
    main(["check", str(tmp_path / "a.npz")])
    with pytest.raises(SystemExit):
        main(["check", "\x1b[2Jmissing"])
    said = "".join(capsys.readouterr())
    assert "title" in said and "missing" in said and not set("\x1b\x07\x9b") & set(said)
