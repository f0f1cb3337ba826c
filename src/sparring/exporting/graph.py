"""What an exported file computes: a model behind the front end that the readers would apply."""

import json
from typing import Any

from torch import nn

from sparring.data.text.tokens import tokenizer_of
from sparring.model import Model


def whole_graph(model: Model) -> nn.Sequential:
    return nn.Sequential(model.modality.front_end(), model).eval()


def metadata(model: Model) -> dict[str, str]:
    """Each value is JSON."""
    facts: dict[str, Any] = {"input": model.spec.to_json()} | (
        {"classes": model.classes} if model.task.predicts else {}
    )
    tokenizer = {"tokenizer": tokenizer_of(model.spec).to_str()} if facts["input"].pop("tokenizer") else {}
    return {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()} | tokenizer
