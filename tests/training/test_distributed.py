import json
import socket
import subprocess
import sys
from pathlib import Path

import torch

import sparring

SCRIPT = Path(__file__).with_name("two_processes.py")


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.run([sys.executable, *launcher, *arguments], check=True, stdout=subprocess.PIPE, timeout=200)


def test_two_processes_give_the_gradients_of_one_and_stay_in_step(waves_file, tmp_path):
    subprocess.run([sys.executable, SCRIPT, waves_file, tmp_path], check=True)
    torchrun(SCRIPT, waves_file, tmp_path)
    alone, first, second = (torch.load(tmp_path / f"{name}.pt") for name in ("0-of-1", "0-of-2", "1-of-2"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert len(alone) == 3
    for name, expected in alone.items():
        assert {key.split(".")[1] for key in expected["gradients"]} == {"encoder", "head", "views"}
        largest = max(gradient.abs().max().item() for gradient in expected["gradients"].values())
        torch.testing.assert_close(first[name]["gradients"], expected["gradients"], rtol=1e-7, atol=1e-7 * largest)
        for key in expected["state"]:
            if key.endswith(("bank", "budget", "running_mean", "running_var")):
                slack = 0 if key.endswith("budget") else 0.02
                torch.testing.assert_close(first[name]["state"][key], expected["state"][key], rtol=1e-3, atol=slack)


def test_the_command_runs_under_torchrun(waves_file, tmp_path):
    flags = ["--out", tmp_path / "run", "--steps", "3", "--device", "cpu", "--precision", "bfloat16", "--json"]
    assert json.loads(torchrun("-m", "sparring", "pretrain", waves_file, *flags).stdout)["steps"] == 3
    assert sparring.load(tmp_path / "run").info["finished"]
