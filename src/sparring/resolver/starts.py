"""The model that `--init` or `--pretrained` starts a run from. It is kept, as the control of what the run gained."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from sparring.data import Samples
from sparring.errors import SparringError
from sparring.model import Architecture, Model
from sparring.options import TrainOptions
from sparring.reading import Data, read
from sparring.resolver.models import model_and_samples, open_model
from sparring.resolver.names import new_encoder
from sparring.resolver.opening import FOLDERS, load, names_public, own_copy
from sparring.settings import Reading
from sparring.storage.guards import DESCRIPTION

_KEPT_IN = ".start"
_STARTS: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


def start_and_samples(data: Data, options: TrainOptions, paper: bool = False) -> tuple[Model | None, Samples]:
    if options.init is not None:
        if options.encoder is not None or options.pretrained:
            raise SparringError("--init brings its own encoder, so leave out --encoder and --pretrained.")
        return trained_start(options.init, data, options, paper)
    if not options.pretrained:
        return None, read(data, options, None, paper)
    if not names_public(options.encoder):
        raise SparringError("--pretrained needs --encoder timm:NAME or hf:NAME.")
    return trained_start(options.encoder, data, options, paper)


def trained_start(source: Any, data: Data, reading: Reading, paper: bool = False) -> tuple[Model, Samples]:
    """A model to train further, and the data as it reads it."""
    if isinstance(source, str) and source.startswith("timm:") and source.count(":") == 1:
        samples = read(data, reading, None, paper)
        if not samples.spec.is_grey_or_rgb:
            # The published preprocessing says nothing of spectrograms or of many bands.
            description, encoder = new_encoder(source, samples.spec, pretrained=True)
            return Model(samples.spec, Architecture(description), encoder), samples
    model = open_model(source, reading.size)
    # Other sensors' data is meant to be new to it, and is no mistake of units.
    return model_and_samples(
        model, data, replace(reading, scale=reading.scale or ("1",)) if model.spec.levels else reading
    )


def record_start(model: Model, start: Model, folder: Path | None) -> None:
    """Call it before training. A run's `folder` keeps the start, so that the control needs no download."""
    plain = Model(start.spec, Architecture(start.architecture.encoder), own_copy(start.encoder)).eval()
    model.info["start"], _STARTS[model] = True, plain
    if folder and start.architecture.encoder["family"] != "custom":
        plain.save(folder / _KEPT_IN, overwrite=True)


def start_of(model: Model) -> Model | None:
    """None if it began from random weights, or if it has left its run's folder."""
    if "start" not in model.info:
        return None
    if model in FOLDERS and (FOLDERS[model] / _KEPT_IN / DESCRIPTION).is_file():
        return load(FOLDERS[model] / _KEPT_IN)
    return _STARTS.get(model)
