"""What an exported file computes: a model behind the front end that the readers would apply."""

import json
from typing import Any

import torch
from torch import Tensor, nn

from sparring.data import InputSpec
from sparring.data.audio.log_mel import LogMel
from sparring.data.audio.pieces import window_samples
from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.spectrograms import SensorSpectrograms
from sparring.data.text.tokens import tokenizer_of
from sparring.model import Model
from sparring.views.priors import dead_leaves, drifting_noise

INPUT_NAMES = {"image": "images", "audio": "waveforms", "series": "series", "text": "tokens"}


class _PixelRange(nn.Module):
    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        self.low, self.high = spec.pixel_range

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.low) / (self.high - self.low)


def whole_graph(model: Model) -> nn.Sequential:
    spec = model.spec
    front: nn.Module = nn.Identity()
    if spec.kind == "audio":
        front = LogMel(spec)
    elif spec.kind == "series" and spec.paper:
        front = SensorSpectrograms()
    elif spec.kind == "image":
        front = _PixelRange(spec)
    return nn.Sequential(front, model).eval()


def example(model: Model, count: int) -> Tensor:
    """A random input of the graph, on the scale of real ones."""
    spec = model.spec
    if spec.kind == "text":
        lengths = torch.randint(1, count + 5, (count, 1))
        tokens = torch.randint(tokenizer_of(spec).get_vocab_size() - 1, (count, count + 4))
        return (tokens + (tokens >= spec.pad)).where(torch.arange(count + 4) < lengths, spec.pad)
    if spec.kind == "image":
        low, high = spec.pixel_range
        return low + (high - low) * dead_leaves(torch.empty(count, *spec.shape))
    if spec.kind == "audio":
        waves = 0.1 * drifting_noise(torch.empty(count, 1, window_samples(spec)))[:, 0]
        waves[::2, : waves.shape[1] // 3] = 0  # short clips are padded with silence
        return waves
    noise = drifting_noise(torch.empty(count, spec.shape[0], window_of(spec)))
    return noise if spec.paper else model.standardise.undo(noise)


def metadata(model: Model) -> dict[str, str]:
    """Each value is JSON."""
    facts: dict[str, Any] = {"input": model.spec.to_json()} | ({"classes": model.classes} if model.classes else {})
    tokenizer = {"tokenizer": tokenizer_of(model.spec).to_str()} if facts["input"].pop("tokenizer") else {}
    return {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()} | tokenizer
