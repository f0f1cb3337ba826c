"""Each fast path against the plain convolution in float64: values, and gradients of input, weight and bias."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from sparring.backbones.convolution import FastConv2d, layer, use_fast_convolutions, winograd


def assert_like_plain(conv, x, size=None):
    plain = copy.deepcopy(conv).double()
    plain.__class__ = nn.Conv2d
    x, exact = x.requires_grad_(), x.detach().double().requires_grad_()
    found, expected = conv(x, size), plain(F.interpolate(exact, size) if size else exact)
    gradient = torch.randn_like(found)
    own = found, *torch.autograd.grad(found, (x, *conv.parameters()), gradient)
    theirs = expected, *torch.autograd.grad(expected, (exact, *plain.parameters()), gradient.double())
    for a, b in zip(own, theirs, strict=True):
        torch.testing.assert_close(a.double(), b, rtol=0, atol=1e-4 * b.abs().max().item() + 1e-6)


def calls_of(patch, name):
    calls, original = [], getattr(layer, name)
    patch.setattr(layer, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


@settings(max_examples=120)
@given(
    sides=st.tuples(st.integers(3, 13), st.integers(3, 19)),
    channels=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    kernel=st.sampled_from([(3, 3), (1, 3), (1, 5), (5, 3), (2, 2), (3, 1)]),
    stride=st.sampled_from([1, 2, (1, 2), 3]),
    mode=st.sampled_from(["zeros", "reflect", "replicate", "circular"]),
    enlarging=st.sampled_from([None, 0, 1]),
    samples=st.integers(1, 5),
)
def test_winograd_on_odd_shapes(sides, channels, kernel, stride, mode, enlarging, samples):
    torch.manual_seed(0)
    conv = FastConv2d(*channels, kernel, stride, [size // 2 for size in kernel], padding_mode=mode)
    size = None if enlarging is None else [2 * side - enlarging for side in sides]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layer, "_CALL", -1e30)
        patch.setattr(winograd, "_VALUES_IN_A_CHUNK", 1)
        patch.setattr(winograd, "_FEWEST_TILES_IN_A_CHUNK", 20)  # so that chunks end unevenly
        calls = calls_of(patch, "winograd")
        assert_like_plain(conv, torch.randn(samples, channels[0], *sides), size)
    assert calls


@pytest.mark.parametrize("mode", ["zeros", "reflect"])
def test_wide_kernels_with_few_outputs(monkeypatch, mode):
    calls = calls_of(monkeypatch, "few_outputs")
    assert_like_plain(FastConv2d(33, 3, (7, 9), padding=(3, 4), padding_mode=mode), torch.randn(3, 33, 11, 13))
    assert calls


@pytest.mark.parametrize("channels", [1, 3, 7])
def test_a_narrow_strided_shortcut(channels):
    conv = FastConv2d(channels, 8, 1, 2).to(memory_format=torch.channels_last)
    assert_like_plain(conv, torch.randn(16, channels, 15, 16).to(memory_format=torch.channels_last))


def test_the_choice_follows_the_shapes(monkeypatch):
    calls = calls_of(monkeypatch, "winograd")
    FastConv2d(3, 64, 3)(torch.randn(16, 3, 16, 16))
    FastConv2d(128, 128, 3, groups=2)(torch.randn(16, 128, 16, 16))
    FastConv2d(128, 128, 3).double()(torch.randn(16, 128, 16, 16).double())
    assert not calls
    assert_like_plain(FastConv2d(131, 129, 3, padding=1), torch.randn(16, 131, 16, 16))
    assert calls


def test_a_gradient_penalty_can_pass_through(monkeypatch):
    monkeypatch.setattr(layer, "_CALL", -1e30)
    plain = nn.Conv2d(3, 4, 3, padding=1)
    use_fast_convolutions(fast := copy.deepcopy(plain))
    x, found = torch.randn(2, 3, 7, 6, requires_grad=True), []
    for conv in (plain, fast):
        (slope,) = torch.autograd.grad(conv(x).tanh().sum(), x, create_graph=True)
        found.append(torch.autograd.grad(slope.square().sum(), (conv.weight, x)))
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)
    assert fast.state_dict().keys() == plain.state_dict().keys()
