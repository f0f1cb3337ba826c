"""From a name, a folder or a module to a network with its preprocessing, for encoders, teachers and students."""

from sparring.resolver.backbone import Backbone, resolve
from sparring.resolver.models import ModelLike, initialise, load, model_and_samples, open_model, outputs_by_part
from sparring.resolver.names import describe_encoder, new_encoder

__all__ = [
    "Backbone",
    "ModelLike",
    "describe_encoder",
    "initialise",
    "load",
    "model_and_samples",
    "new_encoder",
    "open_model",
    "outputs_by_part",
    "resolve",
]
