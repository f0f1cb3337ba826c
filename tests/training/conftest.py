"""A second device for machines that have only a CPU."""

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

PRETEND = torch.device("cpu", 1)
MAY_MIX = ("copy_", "__set__", "backward", "_has_compatible", "_fused", "_foreach")
INDEXED_FROM_THE_CPU = ("__getitem__", "__setitem__", "gru")


def tensors_in(*values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def is_away(tensor):
    return getattr(tensor.untyped_storage(), "away", False)


def marked(result, away):
    for tensor in tensors_in(result) if away else ():
        tensor.untyped_storage().away = True
    return result


class PretendDevice(TorchFunctionMode):
    """Keeps `cpu:1` apart from the CPU as a GPU is: their tensors do not mix, and NumPy cannot read its."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        given = tensors_in(args, kwargs)
        away = any(map(is_away, given))
        if name == "__get__" and away:
            return PRETEND if function.__self__ is Tensor.device else marked(function(*args), away)
        if name in ("to", "cpu"):
            return self.moved(
                args[0], function(*args, **kwargs), *args[1:], *kwargs.values(), *["cpu"] * (name == "cpu")
            )
        if name.startswith(MAY_MIX):
            return function(*args, **kwargs)
        if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
            values, lengths = function(*args, **kwargs)
            return marked(values, away), lengths
        indexed = name in INDEXED_FROM_THE_CPU and is_away(args[0])
        if away and not indexed and any(each.ndim and not is_away(each) for each in given):
            raise RuntimeError(f"{name} was given tensors on two devices")
        if away and name in ("numpy", "__array__"):
            raise RuntimeError("NumPy was given a tensor on another device")
        away = torch.device(kwargs["device"]) == PRETEND if kwargs.get("device") else away
        return marked(function(*args, **kwargs), away)

    @staticmethod
    def moved(tensor, result, *wishes):
        places = [is_away(each) for each in wishes if isinstance(each, Tensor)]
        places += [torch.device(each) == PRETEND for each in wishes if isinstance(each, str | torch.device)]
        away = places[0] if places else is_away(tensor)
        return marked(result if away == is_away(tensor) else result.clone(), away)


@pytest.fixture(params=["pretend", "cuda"])
def device(request, monkeypatch):
    """The name of a device that is not the CPU."""
    if request.param == "pretend":
        monkeypatch.setattr("sparring.backbones.convolution.FastConv2d._may_differ", lambda *_: False)
        with PretendDevice():
            yield str(PRETEND)
    elif torch.cuda.is_available():
        yield "cuda"
    else:
        pytest.skip("There is no GPU.")
