"""The encoder that a description of the family `timm` or `hf` stands for."""

from typing import Any

from torch import nn

from sparring.backbones.public.audio import Wav2Vec, Whisper
from sparring.backbones.public.encoder import PublicEncoder
from sparring.backbones.public.images import HubImages, TimmImages, build_timm
from sparring.backbones.public.text import HubText
from sparring.backbones.public.transformers_network import build_network


def public_encoder(
    description: dict[str, Any], shape: tuple[int, ...], network: nn.Module | None = None, pretrained: bool = False
) -> PublicEncoder:
    """Around `network`, if it is loaded already."""
    settings = description.get("settings", {})
    if description["family"] == "timm":
        if network is None:
            arguments, classifier = description.get("arguments"), description.get("classifier")
            network = build_timm(description["name"], shape, pretrained, arguments, classifier)
        return TimmImages(network, shape, **settings)
    if network is None:
        network = build_network(**description["network"])
    if description["reads"] == "images":
        return HubImages(network, shape, **settings)
    kinds: dict[str, Any] = {"spectrograms": Whisper, "waveforms": Wav2Vec, "tokens": HubText}
    return kinds[description["reads"]](network, **settings)
