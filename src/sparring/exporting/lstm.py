"""LSTMs as ONNX's own operator.

PyTorch's exporter fixes a text's length from a process's second export on.
"""

import copy

import torch
from torch import Tensor, nn

from sparring.backbones.bilstm import BiLSTM

# PyTorch's gates are input, forget, cell and output; ONNX's are input, output, forget and cell.
_GATES = [0, 3, 1, 2]


class _OnnxLSTM(nn.Module):
    """It can only be traced, not run."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.hidden = lstm.hidden_size
        inputs, states, *biases = (p.detach().unflatten(0, (4, -1))[_GATES].flatten(0, 1) for p in lstm.parameters())
        self.weights = nn.ParameterList([inputs[None], states[None], torch.cat(biases)[None]])

    def forward(self, x: Tensor) -> tuple[Tensor]:
        given, shape = (x.transpose(0, 1), *self.weights), (x.shape[1], 1, x.shape[0], self.hidden)
        states = torch.onnx.ops.symbolic("LSTM", given, {"hidden_size": self.hidden}, dtype=x.dtype, shape=shape)
        return (states[:, 0].transpose(0, 1),)


def traceable(network: nn.Module) -> nn.Module:
    network = copy.deepcopy(network)
    for reader in [module for module in network.modules() if isinstance(module, BiLSTM)]:
        for name in ("onward", "backward"):
            setattr(reader, name, _OnnxLSTM(getattr(reader, name)))
    return network.eval()
