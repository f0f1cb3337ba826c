"""A frozen network to learn from."""

import zlib
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from sparring.errors import SparringError
from sparring.networks.convolution import use_fast_convolutions


def operations(network: nn.Module, example: Tensor) -> float:
    """Floating-point operations for one sample."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(example[:1])
    return max(counter.get_total_flops(), 1)


class _Logits(nn.Module):
    """A network whose output is made a plain tensor, and logits if it was probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self.gives_probabilities = network, False

    def forward(self, x: Tensor) -> Tensor:
        # Other people's networks may `view` their maps, which fails on channels-last ones.
        output = self.network(x.contiguous())
        output = getattr(output, "logits", output)
        return (output + 1e-30).log() if self.gives_probabilities else output


class Teacher:
    """Takes over `network`, so give it a copy. It is no module, so that no checkpoint or optimiser holds it.

    `example` is a small batch as the readers give it.
    """

    def __init__(self, network: nn.Module, example: Tensor) -> None:
        self.network = _Logits(network).float().cpu().eval().requires_grad_(False)
        shape = " ".join(map(str, example.shape[1:]))
        try:
            output: Any = self.network(example)
        except Exception as error:
            raise SparringError(
                f"The teacher cannot take input of shape {shape}; check --input-shape. It said: {str(error)[:300]}"
            ) from error
        if not (isinstance(output, Tensor) and output.is_floating_point() and output.shape[:-1] == (len(example),)):
            found = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else f"a {type(output).__name__}"
            raise SparringError(
                f"The teacher returns no logits: for {len(example)} samples of shape {shape} it gave {found}, "
                "not a row of numbers for each."
            )
        if not output.isfinite().all():
            raise SparringError("The teacher's output is not finite. Its weights may be damaged.")
        self.width = output.shape[1]
        self.network.gives_probabilities = bool((output >= 0).all() and ((output.sum(1) - 1).abs() < 1e-4).all())
        self.operations = operations(self.network, example)
        self.parameters = sum(parameter.numel() for parameter in network.parameters())
        self.fingerprint = 0
        for tensor in network.state_dict().values():
            self.fingerprint = zlib.crc32(tensor.contiguous().numpy().tobytes(), self.fingerprint)
        self._speed_up(example)

    def _speed_up(self, example: Tensor) -> None:
        use_fast_convolutions(self.network)
        try:
            self.network.to(memory_format=torch.channels_last)
            self.network(example)
        except RuntimeError:
            for parameter in self.network.parameters():
                parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)
