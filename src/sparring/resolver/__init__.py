"""From a name, a folder or a module to a network with its preprocessing, for encoders, teachers and students."""

from sparring.resolver.models import ModelLike, initialise, model_and_samples, open_model
from sparring.resolver.names import describe_encoder, new_encoder
from sparring.resolver.opening import (
    holds_public,
    is_public,
    load,
    names_public,
    own_copy,
    reference_of,
    resizes_pictures,
    resolve,
)
from sparring.resolver.starts import record_start, start_and_samples, start_of, trained_start

__all__ = [
    "ModelLike",
    "describe_encoder",
    "holds_public",
    "initialise",
    "is_public",
    "load",
    "model_and_samples",
    "names_public",
    "new_encoder",
    "open_model",
    "own_copy",
    "record_start",
    "reference_of",
    "resizes_pictures",
    "resolve",
    "start_and_samples",
    "start_of",
    "trained_start",
]
