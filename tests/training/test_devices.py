import pytest
import torch
import torch.distributed as dist

from sparring import devices, distributed
from sparring.training.acceleration import Acceleration
from sparring.training.run_clock import Clock


def test_auto_never_chooses_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.choose_device() == torch.device("cpu")


def test_a_network_leaves_channels_last_on_its_way_to_mps(monkeypatch):
    assert devices.memory_format(torch.device("mps")) == torch.contiguous_format
    monkeypatch.setattr(devices, "memory_format", lambda _: torch.contiguous_format)
    network = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    devices.move(network, torch.device("cpu"))
    assert network.weight.is_contiguous()


@pytest.mark.parametrize("deterministic", [False, True])
def test_the_callers_cudnn_flags_hold(deterministic):
    cudnn = torch.backends.cudnn
    with cudnn.flags(enabled=False, benchmark=False, deterministic=deterministic):
        with Acceleration().applied([], torch.device("cuda")):
            assert (cudnn.enabled, cudnn.deterministic, cudnn.benchmark) == (False, deterministic, not deterministic)
        assert not cudnn.benchmark


def test_a_group_without_gloo_gets_no_cpu_tensor(monkeypatch):
    asked, tensor = [], torch.tensor
    monkeypatch.setattr(distributed, "active", lambda: True)
    monkeypatch.setattr(dist, "all_reduce", lambda *_: None)
    monkeypatch.setattr(torch, "tensor", lambda values, dtype, device: asked.append(device) or tensor(values))
    for config in ("cuda:nccl", "cpu:gloo,cuda:nccl"):
        monkeypatch.setattr(dist, "get_backend_config", lambda config=config: config)
        assert distributed.furthest(0.5, False) == (0.5, False)
    assert asked == ["cuda", "cpu"]


@pytest.mark.parametrize(("has", "pays"), [(True, True), (True, False), (False, True)])
def test_a_cpu_takes_bfloat16_only_if_it_has_it_and_gains(monkeypatch, has, pays):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has})
    assert Acceleration.chosen("auto", "auto", torch.device("cpu"), Clock(1), pays).bfloat16 == (has and pays)
