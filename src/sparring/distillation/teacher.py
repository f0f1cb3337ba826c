"""A frozen network to learn from."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sparring.analysis.latency import operations
from sparring.backbones.convolution import use_fast_convolutions
from sparring.backbones.taps import Answer
from sparring.devices import move
from sparring.errors import SparringError
from sparring.model import Model
from sparring.resolver import is_public, open_model, own_copy, reference_of, resolve
from sparring.storage.saved import Saved


class _Logits(nn.Module):
    """A network whose output is made a plain tensor, and logits if it was probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self.gives_probabilities, self.needs_two = network, False, False

    def forward(self, x: Tensor) -> Tensor:
        if self.needs_two and len(x) == 1:
            return self(torch.cat([x, x]))[:1]
        # A copy, since other people's networks may normalise in place.
        output = self.network(x.clone(memory_format=torch.contiguous_format))
        output = output.get("logits", output) if isinstance(output, Mapping) else getattr(output, "logits", output)
        if isinstance(output, Tensor) and output.ndim > 2 and output[0].numel() == max(output.shape[1:]):
            output = output.flatten(1)
        return (output + 1e-30).log() if self.gives_probabilities else output


class Teacher:
    """Takes over `network`, so give it a copy. It is no module, so that no checkpoint or optimiser holds it.

    `example` is a small batch as the readers give it.
    """

    def __init__(self, network: nn.Module, example: Tensor) -> None:
        self.teaches_features = False
        """Whether the student learns what its last layer reads, in place of what that gives."""
        self.network, self._example = _Logits(network).float().cpu().eval().requires_grad_(False), example
        for layer in network.modules():
            if isinstance(layer, nn.RNNBase):
                layer.train().dropout = 0.0  # cuDNN gives no gradients in evaluation mode
        output = self._checked_output(example)
        self.width = output.shape[1]
        self.network.gives_probabilities = bool((output >= 0).all() and ((output.sum(1) - 1).abs() < 1e-4).all())
        self.network.needs_two = not self._runs(example[:1])
        self.operations = operations(self.network, example[:2])
        self.parameters = sum(parameter.numel() for parameter in network.parameters())
        self.fingerprint = fingerprint_of(network)
        # A network that `view`s its maps cannot take channels-last ones, which the fast convolutions give too.
        self.network.to(memory_format=torch.channels_last)
        if self._runs(example):
            use_fast_convolutions(self.network)
        else:
            for parameter in self.network.parameters():
                parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)

    def _checked_output(self, example: Tensor) -> Tensor:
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
        return output

    def _runs(self, x: Tensor) -> bool:
        try:
            return bool(self.network(x).shape == (len(x), self.width))
        except RuntimeError, IndexError, ValueError:
            return False

    def wanted_of(self, answer: Answer) -> Answer:
        wanted = answer.features if self.teaches_features and answer.features is not None else answer.output
        return answer._replace(output=wanted)

    def require_gradients(self) -> None:
        with torch.enable_grad(), warnings.catch_warnings(action="ignore"):
            if not self.network(self._example.clone().requires_grad_()).requires_grad:
                raise SparringError("No gradient passes through the teacher, so only --data can distil it.")

    def move_to(self, device: torch.device) -> None:
        move(self.network, device)
        if not self._runs(self._example.to(device)):
            raise SparringError(f"The teacher does not run on {device}. Try --device cpu.")


class OpenedTeacher(NamedTuple):
    """A teacher's own copy of its network, and how to open it again."""

    network: nn.Module
    reference: str | None

    @property
    def model(self) -> Model | None:
        """Unless it is the user's own module, which says nothing of itself."""
        return self.network if isinstance(self.network, Model) else None


def open_teacher(source: Any, classes: Sequence[str] = ()) -> OpenedTeacher:
    """`classes` rename those of a model."""
    network = resolve(source)
    if isinstance(network, Saved):
        network = open_model(network)
    if source is network or not isinstance(network, Model):
        network = own_copy(network)
    if isinstance(network, Model):
        if network.spec.kind == "text" and not is_public(network):
            raise SparringError("A teacher of text is hf:NAME. This model is small already.")
        network.head, network.views = nn.Sequential(), nn.Sequential()  # only its own training ran them
        if classes and network.task.predicts:
            network.task.names = checked_names(classes, len(network.classes))
            network.architecture = replace(network.architecture, classes=network.task.names)
    return OpenedTeacher(network, reference_of(source))


def checked_names(classes: Sequence[str], width: int) -> list[Any]:
    """Without `classes`, they are numbered."""
    if classes and len(classes) != width:
        raise SparringError(f"--classes gives {len(classes)} names, but the teacher has {width} classes.")
    return list(classes or range(width))


def open_again(stored: dict[str, Any], given: Any) -> OpenedTeacher:
    if given is None and stored["reference"] is None:
        raise SparringError("This run's teacher was in memory. In Python, pass it again as teacher=.")
    return open_teacher(stored["reference"] if given is None else given)


def fingerprint_of(network: nn.Module) -> int:
    fingerprint = 0
    for tensor in network.state_dict().values():
        if isinstance(tensor, Tensor) and not tensor.is_quantized:
            fingerprint = zlib.crc32(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data, fingerprint)
    return fingerprint


def check_unchanged(fingerprint: int, stored: dict[str, Any]) -> None:
    if fingerprint != stored["fingerprint"]:
        raise SparringError("The teacher has changed since this run began. Restore it, or start a new run.")
