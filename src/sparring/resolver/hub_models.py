"""`hf:NAME`: a Hugging Face network with its published weights and preprocessing."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sparring.backbones.public.encoder import loading
from sparring.backbones.public.transformers_network import HEADS, auto_class, plain_config
from sparring.data import InputSpec
from sparring.data.notes import some
from sparring.data.text.tokens import text_spec
from sparring.errors import SparringError
from sparring.extras import need
from sparring.model import Model
from sparring.progress import in_terminal
from sparring.reading import as_path
from sparring.resolver.classifiers import distinct_names, public_model, split_off_classifier
from sparring.resolver.processors import measured_spec
from sparring.resolver.sentence_pooling import most_tokens, sentence_pooling
from sparring.resolver.timm_models import open_timm, pooled_layers

_MOST_TOKENS, _MOST_SECONDS = 512, 30
_MOST_AUDIO_LAYERS = 3
# Only training on masked input reads these, so weights often come without them.
_UNUSED_WEIGHTS = ("masked_spec_embed", "mask_token")


class _Input(NamedTuple):
    reads: str
    spec: InputSpec
    settings: dict[str, Any]
    example: Tensor
    pooling_weights: dict[str, Tensor] | None = None


def open_hub(name: str, side: int | None = None) -> Model:
    transformers = need("transformers", "hf")
    with loading(f"hf:{name}"), _quietly(transformers):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type == "timm_wrapper":
            return open_timm(f"{'local-dir' if as_path(name).is_dir() else 'hf-hub'}:{name}", side)
        network, head, without = _network(name, getattr(config, "vision_config", None) or config, config.architectures)
        found = _input(name, network, side)
        classifier, last, classes = None, None, []
        if head:
            classes = distinct_names([str(config.id2label[index]) for index in range(config.num_labels)])
            classifier, last = split_off_classifier(network, lambda: network(found.example).logits)
        stored = plain_config(json.loads(network.config.to_json_string(use_diff=False)))
        description = {
            "family": "hf",
            "reads": found.reads,
            "network": {"config": stored, "head": head, "classifier": classifier, "without": without},
            "settings": found.settings,
        }
        model = public_model(found.spec, description, network, classes, last, _task(config))
        if found.pooling_weights:
            model.encoder.get_submodule("pooling").load_state_dict(found.pooling_weights)
        return model


@contextmanager
def _quietly(transformers: Any) -> Iterator[None]:
    """Its table of the weights that go unused alarms people. Weights that are missing are refused here."""
    switch = transformers.utils.logging
    hidden, verbosity = switch.is_progress_bar_enabled() and not in_terminal(), switch.get_verbosity()
    try:
        switch.set_verbosity_error()
        if hidden:
            switch.disable_progress_bar()
        yield
    finally:
        switch.set_verbosity(verbosity)
        if hidden:
            switch.enable_progress_bar()


def _network(name: str, config: Any, architectures: list[str] | None) -> tuple[Any, str | None, list[str]]:
    """The network, the kind of its head, and the layers that were left out."""
    head = next((each for each in HEADS if any(each in known for known in architectures or ())), None)
    if head == "SequenceClassification" and hasattr(config, "conv_stride"):
        head = "AudioClassification"
    if config.is_encoder_decoder or config.model_type.endswith("vision_model"):
        head = None
    network, report = auto_class(head).from_pretrained(
        name, config=config, trust_remote_code=False, use_kernels=False, output_loading_info=True
    )
    without = ["pooler"] if any(key.startswith("pooler.") for key in report["missing_keys"]) else []
    if missing := sorted(key for key in report["missing_keys"] if not _can_lack(key)):
        raise SparringError(f"hf:{name} lacks some weights, which would be random: {some(missing, 3)}.")
    for part in without:
        setattr(network, part, None)
    return (network.encoder if config.model_type == "whisper" else network).float().eval(), head, without


def _can_lack(key: str) -> bool:
    return key.startswith(("pooler.", "decoder.")) or key.endswith(_UNUSED_WEIGHTS)


def _task(config: Any) -> str:
    problem = getattr(config, "problem_type", None)
    if problem == "multi_label_classification":
        return "tags"
    return "number" if problem == "regression" or config.num_labels == 1 else "classes"


def _input(name: str, network: Any, side: int | None) -> _Input:
    config = network.config
    if config.model_type == "whisper" or hasattr(config, "conv_stride"):
        return _audio(name, config)
    if network.main_input_name == "pixel_values":
        return _images(name, network, side)
    if network.main_input_name == "input_ids" and not config.is_encoder_decoder:
        tokenizer = need("transformers", "hf").AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if tokenizer.pad_token_id is not None:
            return _text(name, config, tokenizer)
    raise SparringError(
        f"hf:{name} is neither an image network, nor Whisper or wav2vec2, nor a text encoder such as BERT."
    )


@torch.no_grad()
def _images(name: str, network: Any, side: int | None) -> _Input:
    processor = need("transformers", "hf").AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    spec, order = measured_spec(processor)
    if getattr(network.config, "num_channels", 3) == 1:
        spec, order = replace(spec, shape=(1, *spec.shape[1:]), mean=spec.mean[:1], std=spec.std[:1]), None
    example = torch.rand(1, *spec.shape, generator=torch.Generator().manual_seed(0))
    states = network(example, output_hidden_states=True).get("hidden_states") or ()
    if side:
        spec = replace(spec, shape=(spec.shape[0], side, side))
    layers = pooled_layers([each.shape for each in states])
    settings = {"size": list(spec.shape[1:]), "order": order, "layers": layers, "any_size": bool(side)}
    return _Input("images", spec, settings, example)


def _audio(name: str, config: Any) -> _Input:
    front = need("transformers", "hf").AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
    rate, depth = front.sampling_rate, config.num_hidden_layers
    layers = sorted({depth * part // (_MOST_AUDIO_LAYERS + 1) for part in range(1, _MOST_AUDIO_LAYERS + 1)} - {0})
    example = torch.randn(1, rate // 2, generator=torch.Generator().manual_seed(0))
    if config.model_type == "whisper":
        reads, longest = "spectrograms", 2 * front.hop_length * config.max_source_positions
        settings = {"rate": rate, "fft": front.n_fft, "hop": front.hop_length}
    else:
        reads, longest, settings = "waveforms", _MOST_SECONDS * rate, {"normalise": front.do_normalize}
        # In training, these would mask with NumPy's unseeded numbers, and drop layers that the embedding reads.
        config.update({"apply_spec_augment": False, "layerdrop": 0.0})
    spec = InputSpec("audio", (1, longest), (0.0,), (1.0,), rate=float(rate))
    return _Input(reads, spec, {**settings, "layers": layers}, example)


def _text(name: str, config: Any, tokenizer: Any) -> _Input:
    limits = tokenizer.model_max_length, getattr(config, "max_position_embeddings", None), most_tokens(name)
    most, pad = min(_MOST_TOKENS, *(each for each in limits if each and each > 0)), tokenizer.pad_token_id
    pooling, weights = sentence_pooling(name)
    spec, example = text_spec(tokenizer.backend_tokenizer.to_str(), most, pad), torch.tensor([tokenizer.encode("a b")])
    return _Input("tokens", spec, {"pad": pad, "pooling": pooling}, example, weights)
