"""`pretrain --init hf:NAME`: a public model, adapted to the user's data and perhaps joined with one of ours."""

import math
import time
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import torch

from sparring.analysis.embedding_cache import embeddings_of
from sparring.analysis.latency import seconds_a_call
from sparring.backbones.adapted import Adapted
from sparring.data import InputSpec, Samples
from sparring.data.draws import seeded_rows
from sparring.devices import CPU, seeded
from sparring.errors import SparringError
from sparring.inference import evaluating
from sparring.modalities.image import own_sizes
from sparring.model import Architecture, Model
from sparring.options import TrainOptions
from sparring.pretraining.adapting import MOST_VIEWS, VIEWS_IN_A_STEP, Adapting
from sparring.pretraining.options import PretrainOptions
from sparring.pretraining.recipe import ContrastiveRecipe, plan_pretraining
from sparring.reading import Data, Location, read
from sparring.resolver import holds_public, initialise, names_public, open_model, own_copy, record_start, trained_start
from sparring.resolver.models import with_spec
from sparring.training.batches import Steps
from sparring.training.jobs import Job, Resumption
from sparring.training.run_data import read_unchanged, remembered
from sparring.training.runs import claimed_alone, start

# Fewer samples than the first form no clusters to trust: neighbours were measured to hurt there.
_FEWEST_REMEMBERED, _MOST_REMEMBERED = 500, 4096
_VIEWS_OF_A_SAMPLE, _MOST_TIME_EMBEDDING, _FEWEST_EMBEDDED = 2, 0.5, 32
# Pictures under this share of a public model's side are unlike the photographs that it knows.
_SMALL_PICTURES = 0.45


def applies(options: PretrainOptions) -> bool:
    """A choice of views, loss or rate asks for the public weights themselves to be trained."""
    shared = {field.name for field in fields(TrainOptions)} - {"learning_rate", "augment"}
    chosen = any(getattr(options, f.name) != f.default for f in fields(options) if f.name not in shared)
    return not chosen and (names_public(options.encoder) if options.pretrained else holds_public(options.init))


def adapt(data: Data, out: Location | None, options: PretrainOptions, started: float) -> Model:
    if options.pretrained and options.init:
        raise SparringError("--init brings its own encoder, so leave out --encoder and --pretrained.")
    with claimed_alone(out, options, data) as (device, folder):
        public, samples, own_samples = _inputs(data, options)
        with seeded(CPU, options.seed):
            own, recipe = None, None
            if own_samples is not None:
                alone = replace(
                    options, init=None, pretrained=False, encoder=None if options.pretrained else options.encoder
                )
                own, recipe = plan_pretraining(own_samples, alone)
                initialise(own, own_samples, options.seed)
        with evaluating(public, device):
            each = seconds_a_call(public.embed, torch.from_numpy(samples.batch(slice(1))).to(device))
        count = _affordable(samples, options, each, started)
        rows = samples.window_rows(_items(samples, count))
        model = _adapted(public, own, len(rows) * (len(rows) >= _FEWEST_REMEMBERED))
        config = {
            "job": "adapt",
            "data": remembered(data, options, samples),
            "embedded": count,
            "own": own and recipe and {"model": own.description(), "recipe": asdict(recipe)},
        }
        job = _job(model, samples, own, own_samples, config, options.seed, device)
        model.seen.inherit(public.seen)
        record_start(model, public, folder.path if folder else None)
        model.info |= {"method": "adaptation", "samples": len(rows), "embedding_width": model.output_width}
        left = 60 * (options.minutes or 0) - (time.monotonic() - started)
        if own is None and 2 * job.default_steps * VIEWS_IN_A_STEP * each < left:
            options = replace(options, minutes=None)  # further views would add nothing
        return start(job, options, started, device, folder)


def reopen(config: dict[str, Any], model: Model, resumption: Resumption) -> Job[Model]:
    samples, own, own_samples = read_unchanged(config["data"], resumption.data, model.spec), None, None
    if config["own"]:
        assert isinstance(model.encoder, Adapted) and model.encoder.own
        described, encoder = config["own"]["model"], model.encoder.own.encoder
        own = Model(InputSpec.from_json(described["input"]), Architecture(**described["architecture"]), encoder)
        own_samples = read(samples.source, replace(samples.reading, size=None), own.spec).for_fitting()
    return _job(model, samples, own, own_samples, config, config["seed"], resumption.device)


def _inputs(data: Data, options: PretrainOptions) -> tuple[Model, Samples, Samples | None]:
    """The public model, the data as it reads it, and the data for an encoder of our own, if one is to join it."""
    name, asked = (options.encoder, False) if options.pretrained else (options.init, options.encoder is not None)
    public, unsized = _frozen(name, options.size), replace(options, size=None)
    plain = read(data, unsized).spec if public.spec.kind == "image" else None
    if plain is None or not plain.is_grey_or_rgb:
        if asked:
            raise SparringError("--encoder joins an encoder of ours to a public model, which helps only with images.")
        public, samples = trained_start(public if plain is None else name, data, options)
        return public, samples.for_fitting(), None
    height, width = map(max, zip(*own_sizes(read(data, unsized)), strict=True))
    spec, channels = public.spec, public.spec.shape[0]
    if small := max(height, width) < _SMALL_PICTURES * spec.shape[1]:
        # They are read at their own size, and enlarged inside the model.
        spec = replace(plain, shape=(channels, height, width), mean=spec.mean, std=spec.std)
    samples, own = read(data, unsized, spec).for_fitting(), None
    if small or asked:
        size = (height, width) if small else (max(plain.shape[1:]),) * 2
        mean, std = ((each * channels)[:channels] for each in (plain.mean, plain.std))
        own = read(data, unsized, replace(spec, shape=(channels, *size), mean=mean, std=std)).for_fitting()
    return with_spec(public, spec), samples, own


def _frozen(source: Any, side: int | None) -> Model:
    """What was adapted to other data starts afresh."""
    opened = open_model(source, side)
    description, encoder = opened.architecture.encoder, own_copy(opened.encoder) if opened is source else opened.encoder
    if isinstance(encoder, Adapted):
        description, encoder = description["public"], encoder.public
    public = Model(opened.spec, Architecture(description), encoder).eval()
    public.seen.inherit(opened.seen)
    return public


def _affordable(samples: Samples, options: PretrainOptions, each: float, started: float) -> int:
    """How many items the public model embeds, at `each` seconds a window."""
    count, windows = int(samples.items[-1]) + 1, float(_MOST_REMEMBERED)
    if options.minutes:
        windows = min(windows, (60 * options.minutes - (time.monotonic() - started)) * _MOST_TIME_EMBEDDING / each)
    return min(max(int(windows * count / len(samples)), _FEWEST_EMBEDDED), count)


def _items(samples: Samples, count: int) -> np.ndarray:
    return seeded_rows(int(samples.items[-1]) + 1, count)


def _adapted(public: Model, own: Model | None, remembered: int) -> Model:
    beside = own and {
        "size": own.spec.shape[1:],
        "mean": own.spec.mean,
        "std": own.spec.std,
        "outer_mean": public.spec.mean,
        "outer_std": public.spec.std,
    }
    settings: dict[str, Any] = {"beside": beside, "remembered": remembered}
    parts = {"public": public.architecture.encoder, "own": own and own.architecture.encoder}
    encoder = Adapted(public.encoder, own.encoder if own else None, **settings)
    return Model(public.spec, Architecture({"family": "adapted", **parts, "settings": settings}), encoder)


def _job(
    model: Model,
    samples: Samples,
    own: Model | None,
    own_samples: Samples | None,
    config: dict[str, Any],
    seed: int,
    device: torch.device,
) -> Job[Model]:
    assert isinstance(model.encoder, Adapted)
    public = Model(model.spec, Architecture(model.architecture.encoder["public"]), model.encoder.public)
    rows = samples.window_rows(items := _items(samples, config["embedded"]))
    plain = torch.tensor(embeddings_of(public, samples, device, items, per_window=True))
    per_epoch = math.ceil(len(rows) / VIEWS_IN_A_STEP)
    steps = min(_VIEWS_OF_A_SAMPLE * per_epoch, MOST_VIEWS // VIEWS_IN_A_STEP)
    job = Job(model, lambda: Adapting(model, samples, rows, plain, None, MOST_VIEWS), Steps(seed, per_epoch), steps)
    if own and own_samples:
        inner = ContrastiveRecipe.from_json(config["own"]["recipe"]).job(own, own_samples, seed)
        views = min(steps * VIEWS_IN_A_STEP, MOST_VIEWS // 2)
        job = replace(
            inner, model=model, build_method=lambda: Adapting(model, samples, rows, plain, inner.build_method(), views)
        )
        with evaluating(own, device):
            job.concluding_seconds += len(rows) * seconds_a_call(own.embed, own.made_up(16)) / 16
    return replace(job, config=config, reported_samples=samples, concluding_seconds=job.concluding_seconds + 2)
