"""Public audio networks. They take waveforms (n, 1, samples), and hear none of the zeros that pad a short clip."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.public.encoder import PublicEncoder, masked_mean
from sparring.errors import SparringError
from sparring.extras import need

# A tenth of a second at the usual rate, and more than any of these networks needs for one frame.
_SHORTEST = 1600


def clip_lengths(waves: Tensor) -> Tensor:
    """The samples in each row of (n, samples), up to its last that is not zero."""
    places = torch.arange(1, waves.shape[1] + 1, device=waves.device, dtype=torch.int32)
    return (places * (waves != 0)).amax(1).clamp(min=min(_SHORTEST, waves.shape[1]))


def _waves(x: Tensor) -> Tensor:
    return F.pad(x[:, 0], (0, max(_SHORTEST - x.shape[2], 0)))


class Whisper(PublicEncoder):
    """Whisper's encoder at the clip's length, where `transformers` would pad every clip to 30 seconds."""

    network: Any
    window: Tensor
    filters: Tensor

    def __init__(self, network: Any, rate: int, fft: int, hop: int, layers: Sequence[int]) -> None:
        super().__init__(network)
        self.fft, self.hop, self.layers = fft, hop, list(layers)
        filters = need("transformers.audio_utils", "hf").mel_filter_bank(
            fft // 2 + 1, network.config.num_mel_bins, 0.0, rate / 2, rate, norm="slaney", mel_scale="slaney"
        )
        self.register_buffer("window", torch.hann_window(fft), persistent=False)
        self.register_buffer("filters", torch.from_numpy(filters).float().T.contiguous(), persistent=False)
        self.measure(torch.ones(1, 1, _SHORTEST))

    def log_mel(self, waves: Tensor) -> Tensor:
        """As Whisper's feature extractor gives it, with silence after the clip."""
        padded = F.pad(F.pad(waves[:, None], (self.fft // 2, 0), "reflect")[:, 0], (0, self.fft))
        bins = torch.stft(padded, self.fft, self.hop, window=self.window, center=False, return_complex=True)
        real, imaginary = torch.view_as_real(bins).square().unbind(-1)
        logs = (self.filters @ (real + imaginary)).clamp(min=1e-10).log10()
        return (logs.maximum(logs.amax((1, 2), keepdim=True) - 8)[..., : -(-waves.shape[1] // self.hop)] + 4) / 4

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        waves, network = _waves(x), self.network
        lengths = clip_lengths(waves)
        if not torch.compiler.is_compiling():
            waves = waves[:, : int(lengths.max())]
        mel = self.log_mel(waves)
        real = torch.arange(mel.shape[2], device=x.device) * self.hop < lengths[:, None]
        first = F.gelu(network.conv1(mel * real[:, None])) * real[:, None]
        states, real = F.gelu(network.conv2(first)).mT, real[:, ::2]
        states = states + network.embed_positions.weight[: states.shape[1]]
        mask, means = torch.where(real, 0.0, -1e9).to(states.dtype)[:, None, None], []
        for index, layer in enumerate(network.layers, 1):
            states = layer(states, mask)
            if layers and index in self.layers:
                means.append(masked_mean(states, real))
        return [masked_mean(network.layer_norm(states), real), *means]


class Wav2Vec(PublicEncoder):
    """wav2vec 2.0 and its kin. Some normalise over time, so only clips of one length run together."""

    def __init__(self, network: Any, normalise: bool, layers: Sequence[int]) -> None:
        super().__init__(network)
        self.normalise, self.layers = normalise, list(layers)
        self.measure(torch.ones(1, 1, _SHORTEST))

    def pooled(self, x: Tensor, layers: bool) -> list[Tensor]:
        if torch.compiler.is_exporting():
            raise SparringError("A wav2vec2 network runs each clip at its own length. Export a student of it.")
        waves = _waves(x)
        lengths, order = clip_lengths(waves).sort(stable=True)
        sizes, counts = lengths.unique_consecutive(return_counts=True)
        groups = zip(order.split(counts.tolist()), sizes.tolist(), strict=True)
        found = [self._of_one_length(waves[rows, :size], self.layers if layers else []) for rows, size in groups]
        return [torch.cat(part)[order.argsort()] for part in zip(*found, strict=True)]

    def _of_one_length(self, waves: Tensor, layers: list[int]) -> list[Tensor]:
        waves = F.layer_norm(waves, waves.shape[1:], eps=1e-7) if self.normalise else waves
        output = self.network(waves, output_hidden_states=bool(layers))
        own = output.logits if "logits" in output else output.last_hidden_state.mean(1)
        return [own, *(output.hidden_states[index].mean(1) for index in layers)]
