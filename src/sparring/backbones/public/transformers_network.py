"""Building a `transformers` network from the description in a model file."""

from collections.abc import Sequence
from typing import Any

from sparring.backbones.public.encoder import loading, take_out
from sparring.extras import need

HEADS = ("ImageClassification", "SequenceClassification", "AudioClassification")
# These would name the user's folders, or make a model file fetch code, kernels or weights.
_LEFT_OUT = ("_", "auto_map", "quantization_config", "use_pretrained_backbone")


def plain_config(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    kept = (key for key in config if not (str(key).startswith(_LEFT_OUT) or str(key).endswith("_implementation")))
    return {str(key): plain_config(config[key]) for key in kept}


def auto_class(head: str | None) -> Any:
    return getattr(need("transformers", "hf"), f"AutoModelFor{head}" if head in HEADS else "AutoModel")


def build_network(
    config: dict[str, Any], head: str | None = None, classifier: str | None = None, without: Sequence[str] = ()
) -> Any:
    """With random weights. `without` names the layers that the published weights lacked."""
    transformers = need("transformers", "hf")
    with loading(f"The {config['model_type']} network"):
        settings = transformers.AutoConfig.for_model(**plain_config(config))
        if settings.model_type == "whisper":  # no auto class stands for its encoder alone
            return transformers.models.whisper.modeling_whisper.WhisperEncoder(settings)
        network = auto_class(head).from_config(settings, trust_remote_code=False).float()
    for name in without:
        setattr(network, name, None)
    take_out(network, classifier)
    return network
