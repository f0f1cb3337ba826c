"""A public text model as the teacher of a BiLSTM."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from sparring.backbones.public.text import HubText, Pooling
from sparring.backbones.taps import hooked
from sparring.model import Model
from sparring.tasks.task import Task


class TextTeacher(nn.Module):
    """Takes over `model`, and gives what that gives. It shows its layers too, and can take a new head."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        assert isinstance(model.encoder, HubText)
        network: Any = model.encoder.network
        self.network = network
        self.pooling, self.task, self.pad = model.encoder.pooling, model.task, model.spec.pad
        self.head: nn.Module = model.classifier or nn.Identity()
        self.width: int = network.config.hidden_size
        if model.architecture.readout != "output":
            self.network = self.network.base_model
        else:
            if place := model.architecture.encoder["network"]["classifier"]:
                self.network.set_submodule(place, self.head)
            self.head = nn.Identity()

    @property
    def token_table(self) -> Tensor:
        return self.network.get_input_embeddings().weight

    @contextmanager
    def watched(self) -> Iterator[list[Tensor]]:
        """After a call within it, the list holds the states of each layer, from the embeddings up."""
        layers: list[Tensor] = []
        with hooked({0: self.network}, lambda _, inputs, output: layers.extend(output.hidden_states)):
            yield layers
        layers[:] = [states for states in layers if states.shape == layers[0].shape]  # some networks pool tokens

    def give_head(self, task: Task) -> None:
        """Replace its classifier, if any, by an untrained one on the mean of its last states."""
        self.network, self.pooling, self.task = self.network.base_model, Pooling(), task
        self.head = task.head(self.width) or nn.Identity()

    def features(self, x: Tensor) -> Tensor:
        """What `head` reads."""
        real = x != self.pad
        output = self.network(input_ids=x, attention_mask=real.long(), output_hidden_states=True)
        return output.logits if "logits" in output else self.pooling(output.last_hidden_state, real)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))
