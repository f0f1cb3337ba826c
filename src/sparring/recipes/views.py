"""Which views a recipe uses, given the kind and shape of the data."""

from typing import Any, Literal

from sparring.data import InputSpec
from sparring.options import Pretraining
from sparring.recipes.augment import named_views
from sparring.recipes.encoders import crop_share, is_picture
from sparring.views.pipeline import Stage, stage

STANDARDISE = stage("standardise")
# Mixing costs the cube of the channel count, and means little across hundreds of them.
_MOST_MIXED_CHANNELS = 32
_STARTING_BUDGET = 0.05
_SMALL_NETWORK = {"blocks": 1, "width": 8, "halvings": 1, "kernel": 3}
_PUBLISHED_BUDGET = {"image": 0.05, "audio": 0.05, "series": 0.5}
_STEERING = {
    "image": {"target": 0.05, "lowest": 0.01, "highest": 0.5},
    "audio": {"target": 0.005, "lowest": 0.01, "highest": 0.15},
    "series": {"target": 0.05, "lowest": 0.005, "highest": 0.15},
}
# Without it, long runs learn to match the fine detail that overlapping crops share. It is steered
# because on smooth series that detail is the signal.
_SERIES_NOISE = stage("relative_noise", budget=0.5, steering={"target": 0.05, "lowest": 0.01, "highest": 1.5})


def pretraining_views(spec: InputSpec, options: Pretraining) -> list[Stage]:
    paper = options.preset == "paper"
    if options.views == "expert":
        return _published_expert(spec) if paper else _expert(spec)
    perturbation = _perturbation(spec, options)
    if not paper:
        return [*_random(spec, use_domain=options.views == "auto"), *perturbation]
    if spec.kind == "image":
        return [*({**each, "clamp": True} for each in perturbation), STANDARDISE]
    return [STANDARDISE, *perturbation]


def at_full_size(stages: list[Stage]) -> list[Stage]:
    """The same views with crops enlarged to the input's size, for networks that may take no other."""
    return [{**each, "output": 1.0} if each["name"] == "crop" else each for each in stages]


def supervised_views(spec: InputSpec) -> list[Stage]:
    """Mild crops only: any other change might be the very thing that the labels tell apart."""
    return [STANDARDISE, stage("crop", sides=(0.8, 1.0), time_only=spec.kind != "image")]


def _default_budget(spec: InputSpec, options: Pretraining) -> float | Literal["auto"]:
    if options.preset == "paper":
        return _PUBLISHED_BUDGET[spec.kind]
    # On pictures no viewmaker that was tried repaid its time, so it is left out unless it is asked for.
    asked = options.views != "auto" or options.asks_for_viewmaker or options.norm != "l1"
    return "auto" if asked or spec.kind != "image" else 0


def _perturbation(spec: InputSpec, options: Pretraining) -> list[Stage]:
    budget = _default_budget(spec, options) if options.budget is None else options.budget
    if budget == 0:
        return []
    size: dict[str, Any] = {"budget": budget, "norm": options.norm}
    if budget == "auto":
        size |= {"budget": _STARTING_BUDGET, "steering": _STEERING[spec.kind]}
    if options.views == "noise":
        return [stage("noise", **size)]
    if options.preset == "default" and options.viewmaker != "network" and not options.network_options:
        return [_per_band(spec, stage("levels", channels=spec.shape[1 if spec.kind == "audio" else 0], **size))]
    network = {**({} if options.preset == "paper" else _SMALL_NETWORK), **options.network_options}
    return [stage("viewmaker", channels=spec.shape[0], dims=len(spec.shape) - 1, **size, **network)]


def _per_band(spec: InputSpec, view: Stage) -> Stage:
    return stage("bands", stages=[view]) if spec.kind == "audio" else view


def _crop(spec: InputSpec, flip: float = 0.0) -> Stage:
    if is_picture(spec):
        share = crop_share(spec)
        return stage("crop", sides=(0.35, 0.75) if share < 1 else (0.7, 1.0), output=share, flip=flip)
    if spec.kind == "audio":
        return stage("crop", sides=(0.35, 0.8), output=0.6, time_only=True)
    return stage("crop", sides=(0.25, 0.4), output=0.33, time_only=True)


def _random(spec: InputSpec, use_domain: bool) -> list[Stage]:
    if spec.kind == "audio":
        floor = [stage("floor", depths=(1.5, 5.0))] if use_domain else []
        return [
            STANDARDISE,
            _crop(spec),
            _per_band(spec, stage("channels", gain=0.1, shared_offset=0.3)),
            *floor,
        ]
    mixed = spec.shape[0] <= _MOST_MIXED_CHANNELS
    if spec.kind == "image":
        channels = stage("channels", gain=0.1, mix=0.17 * mixed, offset=0.15, shared_gain=0.3, shared_offset=0.4)
        return [STANDARDISE, _crop(spec), channels]
    channels = stage("channels", gain=0.1, mix=0.45 * mixed, rotate=0.5 * mixed)
    return [STANDARDISE, _crop(spec), channels, _SERIES_NOISE]


def _expert(spec: InputSpec) -> list[Stage]:
    """The usual hand-made views of each field, on the default's crops."""
    if spec.kind == "image":
        return [_crop(spec, flip=0.5), stage("colour_jitter"), stage("grey"), STANDARDISE]
    if spec.kind == "audio":
        return [STANDARDISE, _crop(spec), *named_views(spec, "time-mask", "frequency-mask", "noise")]
    return [STANDARDISE, _crop(spec), *named_views(spec, "scaling", "time-mask", "jitter")]


def _published_expert(spec: InputSpec) -> list[Stage]:
    if spec.kind == "image":
        crop = stage("crop", sides=(0.2**0.5, 1.0), flip=0.5)
        return [crop, stage("colour_jitter"), stage("grey"), stage("blur"), STANDARDISE]
    masks = [stage("mask", widest=0.625, axis=axis) for axis in (-1, -2)]
    noise = named_views(spec, "noise") if spec.kind == "audio" else []
    return [STANDARDISE, *masks, *noise]
