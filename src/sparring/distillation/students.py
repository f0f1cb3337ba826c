"""Which network a student is."""

from typing import Any

from sparring.data import InputSpec
from sparring.model import Architecture, Model
from sparring.resolver import describe_encoder

_SHARE_OF_TEACHER = 0.1
_NARROWEST = 4


def student_model(spec: InputSpec, encoder: dict[str, Any], classes: list[Any], width: int) -> Model:
    """Without `classes`, it gives `width` features."""
    model = Model(spec, Architecture(encoder if classes else {"family": "projected", "inner": encoder, "width": width}))
    return model.with_classifier(classes, model.encoder.embedding_width) if classes else model


def student_architecture(name: str, spec: InputSpec, classes: list[Any], width: int, teacher_size: int) -> Architecture:
    """`auto` is the default encoder at a tenth of the teacher."""

    def complete(encoder: dict[str, Any]) -> tuple[Architecture, int]:
        model = student_model(spec, encoder, classes, width)
        return model.architecture, sum(parameter.numel() for parameter in model.parameters())

    if name != "auto":
        return complete(describe_encoder(name, spec))[0]
    full = describe_encoder("small", spec)
    for percent in range(100, 0, -2):
        architecture, size = complete(_narrowed(full, percent / 100))
        if size <= _SHARE_OF_TEACHER * teacher_size:
            break
    return architecture


def _narrowed(small: dict[str, Any], share: float) -> dict[str, Any]:
    layers = [[max(int(width * share), _NARROWEST), *rest] for width, *rest in small["layers"]]
    return {**small, "layers": layers, "hidden": max(int(small["hidden"] * share), _NARROWEST)}
