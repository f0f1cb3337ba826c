import copy
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import sparring
from sparring.analysis.latency import operations
from sparring.training import optimisers


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
def test_an_unguarded_optimiser_steps_as_pytorchs_own(name):
    networks, x = [ours := nn.Linear(3, 2), copy.deepcopy(ours)], torch.randn(4, 3)
    for network, source in zip(networks, (optimisers, torch.optim), strict=True):
        optimiser = getattr(source, name)(network.parameters(), 0.1, weight_decay=0.5, fused=True)
        for _ in range(3):
            network(x).square().sum().backward()
            optimiser.step()
            optimiser.zero_grad()
    assert torch.equal(ours.weight, networks[1].weight)


@pytest.mark.parametrize("data", ["stripes", "waves"])
def test_operations_are_counted_as_pytorch_counts_them(request, data):
    model = sparring.pretrain(request.getfixturevalue(data), steps=0)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(x := model.made_up(2))
    assert operations(model, x) == counter.get_total_flops() / 2 > 1000


@pytest.mark.parametrize(
    "network",
    [
        nn.ConvTranspose2d(4, 6, 3, 2, groups=2),
        nn.Conv2d(4, 8, 3, 2, groups=4),
        nn.Linear(8, 3, bias=False),
        lambda x: x @ x.mT,
        lambda x: torch.baddbmm(x[0, :, :, :1], x[0], x[1].mT),
        lambda x: nn.functional.scaled_dot_product_attention(x, x[:, :, :3], x[:, :, :3]),
    ],
)
def test_each_kind_of_product_is_counted_as_pytorch_counts_it(network):
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(x := torch.ones(2, 4, 5, 8))
    assert operations(network, x) == counter.get_total_flops() / 2 > 100


def test_an_lstms_operations_are_counted():
    assert operations(nn.LSTM(3, 5, batch_first=True), torch.zeros(2, 7, 3)) == 2 * 7 * 4 * 5 * (3 + 5)


def test_a_run_never_waits_for_the_compiler_to_load():
    script = (
        "import sparring, sys, numpy; sparring.pretrain(numpy.random.rand(20, 2, 32), steps=2); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "torch.optim" in loaded and not {"torch._dynamo", "triton"} & set(loaded)
