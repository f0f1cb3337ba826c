"""How a sentence-transformers model pools its tokens, from the files beside its weights."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from sparring.backbones.public.text import ACTIVATIONS, POOLING_MODES
from sparring.errors import SparringError
from sparring.extras import need


def _file(name: str, path: str) -> str | None:
    return need("transformers.utils", "hf").cached_file(name, path, _raise_exceptions_for_missing_entries=False)


def _settings(name: str, path: str) -> Any:
    found = _file(name, path)
    return json.loads(Path(found).read_bytes()) if found else {}


def most_tokens(name: str) -> int | None:
    return _settings(name, "sentence_bert_config.json").get("max_seq_length")


def sentence_pooling(name: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The arguments of `Pooling` and its weights. With no such files, it takes the mean."""
    pooling: dict[str, Any] = {"dense": []}
    weights: dict[str, Tensor] = {}
    for module in _settings(name, "modules.json"):
        kind, folder = module["type"].rpartition(".")[2], module["path"]
        if kind == "Pooling":
            pooling["modes"] = _modes(_settings(name, f"{folder}/config.json"))
        elif kind == "Normalize":
            pooling["normalise"] = True
        elif kind == "Dense" and (stored := _file(name, f"{folder}/model.safetensors")):
            dense, prefix = _settings(name, f"{folder}/config.json"), f"dense.{len(pooling['dense'])}.0"
            activation = dense["activation_function"].rpartition(".")[2]
            if activation not in ACTIVATIONS:
                raise SparringError(f"hf:{name} pools through the activation {activation}, which is not supported.")
            pooling["dense"].append([dense["in_features"], dense["out_features"], dense["bias"], activation])
            weights |= {key.replace("linear", prefix): v for key, v in safetensors.torch.load_file(stored).items()}
        elif kind != "Transformer":
            raise SparringError(f"hf:{name} has a {kind} module that is not supported, or lacks its safetensors.")
    return pooling, weights


def _modes(config: dict[str, Any]) -> list[str]:
    if named := config.get("pooling_mode"):
        return [named] if isinstance(named, str) else list(named)
    switched_on = {key.removeprefix("pooling_mode_") for key, value in config.items() if value is True}
    return [mode for mode in POOLING_MODES if switched_on & {mode, f"{mode}_token", f"{mode}_tokens"}] or ["mean"]
