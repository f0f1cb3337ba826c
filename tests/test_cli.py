import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sparring.cli import main
from sparring.training.loop import Trainer


@pytest.fixture
def command(waves_file, tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds waves.npz, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        main(shlex.split(line))
        return capsys.readouterr().out

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_command_answers_in_text_and_in_json(command):
    for line, words, key, value in [
        ("check waves.npz", "3 x 40", "items", 48),
        ("pretrain waves.npz --out run --steps 2 --budget 0.2 --overwrite", "2 steps", "steps", 2),
        ("resume run", "2 steps", "finished", True),
        ("embed run waves.npz --out e.npz --overwrite", "48 embeddings", "rows", 48),
        ("probe run waves.npz --out classifier --overwrite", "Untrained encoder", "accuracy", 100),
        ("train waves.npz --init run --out tuned --epochs 20 --overwrite", "20 epochs", "method", "supervised"),
        ("predict classifier waves.npz --out p.csv --overwrite", "0 (24)", "counts", {"0": 24, "1": 24}),
        ("evaluate tuned waves.npz", "Accuracy 100.0%", "confusion", [[24, 0], [0, 24]]),
        ("cache --clear", "Freed", "bytes_freed", 0),
    ]:
        assert words in command(line)
        assert json.loads(command(f"{line} --json"))[key] == value


def test_demo_beats_its_controls(command):
    figures = json.loads(command("demo --steps 100 --out demo --json"))
    assert figures["accuracy"] > max(control["accuracy"] for control in figures["controls"].values())
    assert figures["distilled"]["student"]["parameters"] < figures["distilled"]["teacher"]["parameters"] / 5
    assert all(Path("demo", name).is_file() for name in ("labels.csv", "small.onnx", "predictions.csv"))


def test_flags_win_over_a_config_file(command):
    Path("a.toml").write_text('minutes = 3\nbatch_size = 4\nbudget = "auto"\nobjective = "instdisc"\n')
    figures = json.loads(command("pretrain waves.npz --out run --config a.toml --steps 1 --json"))
    assert (figures["steps"], figures["method"]) == (1, "instdisc")
    assert json.loads(Path("run/config.json").read_text())["recipe"]["batch_size"] == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pretrain nowhere --out new", "nowhere"),
        ("pretrain empty --out new", "empty"),
        ("pretrain one.npy --out new", "at least 2 samples"),
        ("pretrain waves.npz --out run", "--overwrite"),
        ("pretrain nowhere --out run --overwrite", "nowhere"),
        ("pretrain waves.npz --out waves.npz --overwrite", "is a file"),
        ("pretrain waves.npz --out new --steps 1 --minutes 1", "only one"),
        ("pretrain waves.npz --out new --steps -1", "at least 0"),
        ("pretrain waves.npz --out new --budget lots", "lots"),
        ("pretrain waves.npz --out new --views expert --budget 0.1", "--budget"),
        ("pretrain waves.npz --out new --views noise --blocks 0", "do not apply"),
        ("pretrain waves.npz --out new --encoder vgg", "vgg"),
        ("pretrain waves.npz --out new --device abacus", "abacus"),
        ("pretrain waves.npz --out new --config typo.toml", "stpes"),
        ("pretrain waves.npz --out new --config missing.toml", "missing.toml"),
        ("train one.npy --out new", "no labels"),
        ("embed run one.npy --out new.npz", "channels"),
        ("embed run waves.npz --out new.txt", ".npz"),
        ("embed run waves.npz --out one.npz", "--overwrite"),
        ("embed run waves.npz --out waves.npz --overwrite", "which this command reads"),
        ("embed empty waves.npz --out new.npz", "not a model"),
        ("embed future waves.npz --out new.npz", "newer Sparring"),
        ("probe run waves.npz --out run --overwrite", "which this command reads"),
        ("predict run waves.npz --out new.csv", "no classifier"),
        ("resume empty", "not a run"),
        ("dance", "dance"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_changes_nothing(command, tmp_path, capsys, line, cause):
    command("pretrain waves.npz --out run --steps 0")
    for folder in ("empty", "future"):
        Path(folder).mkdir()
    Path("future/model.json").write_text('{"format": 99}')
    Path("typo.toml").write_text("stpes = 1")
    Path("one.npz").write_text("precious")
    np.save("one.npy", np.arange(20, dtype=np.float32).reshape(1, 2, 10))
    before = contents(tmp_path)
    with pytest.raises(SystemExit) as leaving:
        command(line)
    assert leaving.value.code == 2
    assert cause in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert not Path("new").exists()


def test_overwrite_keeps_the_users_own_files(command):
    Path("run").mkdir()
    Path("run/notes.txt").write_text("mine")
    command("pretrain waves.npz --out run --steps 0 --overwrite")
    assert Path("run/notes.txt").read_text() == "mine"


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sparring", "--help"], capture_output=True, text=True
    )
    assert "pretrain" in result.stdout
    assert not {"torch", "pandas", "numpy"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_ctrl_c_says_how_to_go_on(waves_file, tmp_path, monkeypatch, capsys):
    step = Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda trainer: signal.raise_signal(signal.SIGINT) or step(trainer))
    with pytest.raises(SystemExit, match="130"):
        main(["pretrain", str(waves_file), "--out", str(tmp_path / "run")])
    assert "sparring resume" in capsys.readouterr().err


def test_a_note_on_the_data_is_printed_once(reviews, tmp_path, capsys):
    lines = [*reviews["x"], "", *(f"{number} " + "very " * 40 for number in range(200))]
    (tmp_path / "lines.txt").write_text("\n".join(lines), "utf-8")
    file, run = str(tmp_path / "lines.txt"), str(tmp_path / "run")
    main(["text", "autoencoder", file, "--out", run, "--steps", "1", "--width", "8", "--max-tokens", "12"])
    assert capsys.readouterr().err.count("tokens of a long text") == 1
    main(["text", "edit", run, file, "--away", file, "--towards", file])
    assert capsys.readouterr().err.count("empty lines") == 1


def test_a_command_that_loads_the_compiler_leaves_quietly():
    script = "from sparring.cli import main; main(['cache']); import torch.utils.flop_counter"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == ""
