"""Public text networks, pooled as sentence-transformers would."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.public.encoder import PublicEncoder, masked_mean

POOLING_MODES = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
ACTIVATIONS = {"Identity": nn.Identity, "Tanh": nn.Tanh, "ReLU": nn.ReLU, "GELU": nn.GELU}


def _pool(mode: str, states: Tensor, real: Tensor) -> Tensor:
    match mode:
        case "cls":
            return states[:, 0]
        case "max":
            return states.masked_fill(~real[..., None], -1e9).amax(1)
        case "mean_sqrt_len_tokens":
            return masked_mean(states, real) * real.sum(1, keepdim=True).sqrt()
        case "weightedmean":
            return masked_mean(states, real * real.cumsum(1))
        case "lasttoken":
            return masked_mean(states, real & (real.cumsum(1) == real.sum(1, keepdim=True)))
    return masked_mean(states, real)


class Pooling(nn.Module):
    """From the states of tokens to one vector. `dense` holds each later layer's widths, bias and activation."""

    def __init__(
        self, modes: Sequence[str] = ("mean",), dense: Sequence[Sequence[Any]] = (), normalise: bool = False
    ) -> None:
        super().__init__()
        self.modes, self.normalise = modes, normalise
        self.dense = nn.Sequential(*(nn.Sequential(nn.Linear(*sizes), ACTIVATIONS[name]()) for *sizes, name in dense))

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        pooled = self.dense(torch.cat([_pool(mode, states, real) for mode in self.modes], 1))
        return F.normalize(pooled) if self.normalise else pooled


class HubText(PublicEncoder):
    """Takes padded token ids. A classifier's embedding is the mean of its last states, and not its own features."""

    def __init__(self, network: Any, pad: int, pooling: dict[str, Any]) -> None:
        super().__init__(network)
        self.pad, self.pooling = pad, Pooling(**pooling)
        example = torch.full((1, 4), int(not pad))
        self.measure(example)
        self.width = self(example).shape[1]

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        real = x != self.pad
        network: Any = self.network.base_model if layers else self.network
        output = network(input_ids=x, attention_mask=real.long())
        return [output.logits if "logits" in output else self.pooling(output.last_hidden_state, real)]
