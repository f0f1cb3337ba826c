"""A Hugging Face text encoder or classifier, as a teacher."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from sparring.backbones.taps import hooked


class HubText(nn.Module):
    """Takes padded token ids. Gives logits if it has `classes`, and else the mean of its last states."""

    def __init__(self, network: Any, tokenizer: Any, classes: list[Any]) -> None:
        super().__init__()
        self.network, self.classes, self.head = network, classes, nn.Identity()
        self.tokenizer: str = tokenizer.backend_tokenizer.to_str()
        self.pad: int = tokenizer.pad_token_id
        self.most_tokens: int = tokenizer.model_max_length
        self.width: int = network.config.hidden_size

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

    def give_head(self, classes: list[Any]) -> None:
        """Replace its classifier, if any, by an untrained one."""
        self.network, self.classes = self.network.base_model, classes
        self.head = nn.Linear(self.width, len(classes))  # type: ignore[assignment]

    def forward(self, x: Tensor) -> Tensor:
        real = x != self.pad
        output = self.network(input_ids=x, attention_mask=real.long(), output_hidden_states=True)
        if "logits" in output:
            return output.logits
        return self.head((output.last_hidden_state * real[..., None]).sum(1) / real.sum(1, keepdim=True))
