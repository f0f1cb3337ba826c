import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import sparring
from sparring import SparringError
from sparring.pretraining.simclr import SimCLR
from sparring.storage.run_folder import RunFolder
from sparring.training import loop

RUNS = {
    "simclr": (sparring.pretrain, {}),
    "instdisc": (sparring.pretrain, {"objective": "instdisc"}),
    "alternating": (sparring.pretrain, {"update": "alternating", "viewmaker": "network"}),
    "supervised": (sparring.train, {}),
}


def at_step(patch, step, action):
    original = loop.Trainer.step

    def patched(trainer):
        if trainer.clock.step == step:
            action()
        return original(trainer)

    patch.setattr(loop.Trainer, "step", patched)


def stopped_run(verb, data, out, number=signal.SIGINT, **options):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt, match="sparring resume"):
        at_step(patch, 12, lambda: signal.raise_signal(number))
        verb(data, out, steps=22, batch_size=8, **options)


def assert_same_runs(first, second):
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()
    logs = [[json.loads(line) | {"seconds": 0} for line in (run / "metrics.jsonl").open()] for run in (first, second)]
    assert logs[0] == logs[1]


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_is_usable_and_ends_bit_identical(waves_file, tmp_path, name, number):
    verb, options = RUNS[name]
    verb(waves_file, tmp_path / "whole", steps=22, batch_size=8, **options)
    stopped_run(verb, waves_file, tmp_path / "broken", number, **options)
    assert sparring.load(tmp_path / "broken").info["steps"] == 13
    assert np.isfinite(sparring.embed(tmp_path / "broken", waves_file)).all()
    assert sparring.resume(tmp_path / "broken").info["finished"]
    assert_same_runs(tmp_path / "whole", tmp_path / "broken")


KILLED_MID_WRITE = """
import os, pathlib, signal, sys, sparring
from sparring.training import loop
loop.CHECKPOINT_EVERY_SECONDS, saves, write = 0, [], pathlib.Path.write_bytes
def dying(path, content):
    saves.extend([path] * ("checkpoint" in path.name))
    if len(saves) == 11:
        write(path, content[:100])
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    write(path, content)
pathlib.Path.write_bytes = dying
sparring.pretrain(sys.argv[1], sys.argv[2], steps=22, batch_size=8)
"""


def test_a_run_killed_while_it_writes_ends_bit_identical(waves_file, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_MID_WRITE, waves_file, tmp_path / "killed"]).returncode
    assert RunFolder(tmp_path / "killed").load_checkpoint()["clock"]["step"] == 9
    sparring.resume(tmp_path / "killed")
    sparring.pretrain(waves_file, tmp_path / "whole", steps=22, batch_size=8)
    assert_same_runs(tmp_path / "whole", tmp_path / "killed")


@pytest.mark.parametrize("fault", ["full disk", "loss", "gradient"])
def test_a_fault_leaves_the_last_good_checkpoint(waves_file, tmp_path, monkeypatch, fault):
    run = tmp_path / "run"
    stopped_run(sparring.pretrain, waves_file, run)
    before = {path.name: path.read_bytes() for path in run.glob("[cm][ho]*")}
    loss, write = SimCLR.loss, Path.write_bytes

    def full(path, content):
        write(path, content[:10])
        raise OSError(28, os.strerror(28))

    def spoilt(method, batch):
        value, z = loss(method, batch)
        value.register_hook(lambda gradient: gradient * torch.nan)
        return value + (torch.inf if fault == "loss" else 0), z

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    monkeypatch.setattr(*((Path, "write_bytes", full) if fault == "full disk" else (SimCLR, "loss", spoilt)))
    with pytest.raises(SparringError, match=r"No space left|finite"):
        sparring.resume(run)
    assert set(before) == {"checkpoint.pt", "config.json", "model.json", "model.safetensors"}
    assert {name: (run / name).read_bytes() for name in before} == before
    assert not list(run.glob("*partial*"))


def test_a_run_has_one_writer(waves_file, tmp_path):
    stopped_run(sparring.pretrain, waves_file, tmp_path / "run")
    with RunFolder(tmp_path / "run").locked():
        second = subprocess.run([sys.executable, "-m", "sparring", "resume", tmp_path / "run"], capture_output=True)
    assert second.returncode == 2
    assert b"Another process" in second.stderr


@pytest.mark.parametrize(("verb", "changed"), [(sparring.pretrain, "x"), (sparring.train, "y")])
def test_changed_data_is_noticed_but_moved_data_is_not(waves, waves_file, tmp_path, verb, changed):
    stopped_run(verb, waves_file, tmp_path / "run")
    moved = waves_file.rename(tmp_path / "moved.npz")
    np.savez(waves_file, **{**waves, changed: waves[changed][::-1]})
    with pytest.raises(SparringError, match="has changed"):
        sparring.resume(tmp_path / "run")
    assert sparring.resume(tmp_path / "run", moved).info["steps"] == 22


def test_data_in_memory_is_passed_again(waves, tmp_path):
    stopped_run(sparring.pretrain, waves, tmp_path / "run")
    with pytest.raises(SparringError, match="in memory"):
        sparring.resume(tmp_path / "run")
    assert sparring.resume(tmp_path / "run", waves).info["steps"] == 22


def test_a_labels_file_moves_with_its_data(waves_file, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "data").mkdir()
    waves_file.rename(tmp_path / "data" / "waves.npz")
    (tmp_path / "data" / "labels.csv").write_text("id,label\n0,a\n1,b\n2,a\n")
    stopped_run(sparring.train, "~/data", "~/run", labels="~/data/labels.csv")
    assert sparring.resume(tmp_path / "run", (tmp_path / "data").rename(tmp_path / "moved")).info["finished"]


def test_resuming_a_finished_run_changes_nothing(waves_file, tmp_path):
    info = sparring.pretrain(waves_file, tmp_path / "run", steps=30, views="noise", budget=100).info
    assert info["problem"]
    assert sparring.resume(tmp_path / "run").info == info
