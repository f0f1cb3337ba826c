"""What a GPU run relies on, as far as a CPU can show it."""

import functools

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import sparring
from sparring.backbones.resnet import ResNet
from sparring.data import load
from sparring.pretraining import simclr
from sparring.training import batches, loop

CPU = torch.device("cpu")


class HostWaits(TorchDispatchMode):
    """Records the operations that make a GPU's host wait: reading a value, or uploading a new tensor."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.overloadpacket.__name__
        if name in ("_local_scalar_dense", "nonzero", "equal", "_linalg_check_errors") or (
            name == "lift_fresh" and args[0].ndim
        ):
            self.found.append(name)
        return func(*args, **kwargs or {})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"views": "expert"},
        {"objective": "instdisc"},
        {"preset": "paper", "encoder": "resnet18-w4", "viewmaker_width": 4},
    ],
)
def test_a_step_never_waits_for_the_device(stripes, monkeypatch, options):
    waits, step = HostWaits(), loop.Trainer.step

    def watched(trainer):
        if not trainer.clock.step:
            return step(trainer)
        with waits:
            return step(trainer)

    monkeypatch.setattr(batches, "fits_on", lambda device, size: True)
    monkeypatch.setattr(loop.Trainer, "step", watched)
    monkeypatch.setattr("sparring.backbones.convolution.FastConv2d._may_differ", lambda *_: False)
    monkeypatch.setattr("sparring.training.loop.seeded", lambda *_: torch.enable_grad())
    sparring.pretrain(stripes, steps=3, batch_size=8, **options)
    assert not waits.found
    with waits:
        torch.ones(()).item()
    assert waits.found


def test_resident_data_gives_the_same_batches(waves, monkeypatch):
    streamed = [batches.Batches(load(waves), 8, seed=1).at(step, CPU) for step in (0, 7)]
    monkeypatch.setattr(batches, "fits_on", lambda device, size: True)
    resident = batches.Batches(samples := load(waves), 8, seed=1)
    resident.at(0, CPU)
    monkeypatch.setattr(samples, "batch", None)
    torch.testing.assert_close([resident.at(step, CPU) for step in (0, 7)], streamed)


def test_bfloat16_networks_with_a_float32_loss_and_float32_weights(stripes, monkeypatch):
    types, feature_map, loss = {}, ResNet.feature_map, simclr.nt_xent

    def in_encoder(encoder, x):
        types["maps"] = (maps := feature_map(encoder, x)).dtype
        return maps

    def in_loss(z, *rest):
        types["loss"] = (z @ z.mT).dtype
        return loss(z, *rest)

    monkeypatch.setattr(ResNet, "feature_map", in_encoder)
    monkeypatch.setattr(simclr, "nt_xent", in_loss)
    model = sparring.pretrain(stripes, steps=2, encoder="resnet18-w4", viewmaker="network", precision="bfloat16")
    assert types == {"maps": torch.bfloat16, "loss": torch.float32}
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}
    sparring.embed(model, stripes)
    assert types["maps"] == torch.float32


def test_the_compiled_networks_are_whole_graphs_and_leave_no_trace(waves, monkeypatch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend=backend, fullgraph=True))
    compiled, plain = (sparring.pretrain(waves, steps=3, viewmaker="network", compile=mode) for mode in ("on", "off"))
    assert len(graphs) == 4  # two networks, on short and on long crops
    assert compiled.state_dict().keys() == plain.state_dict().keys()
    np.testing.assert_allclose(sparring.embed(compiled, waves), sparring.embed(plain, waves), atol=0.02)
    assert len(graphs) == 4


def test_texts_stay_token_ids_of_their_own_length_where_data_would_fit_the_device(tiny_bert, reviews, monkeypatch):
    monkeypatch.setattr(batches, "fits_on", lambda device, size: True)
    assert sparring.train(reviews, init=tiny_bert, steps=1, batch_size=4).info["finished"]
