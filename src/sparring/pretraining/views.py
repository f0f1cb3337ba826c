"""Which views a pretraining run uses."""

from typing import Any, Literal

from sparring.modalities.modality import Modality
from sparring.pretraining.options import PretrainOptions
from sparring.views.pipeline import Stage, stage

_STARTING_BUDGET = 0.05
_SMALL_NETWORK = {"blocks": 1, "width": 8, "halvings": 1, "kernel": 3}


def pretraining_views(modality: Modality, options: PretrainOptions) -> list[Stage]:
    paper = options.preset == "paper"
    if options.views == "expert":
        return modality.published_expert_views() if paper else modality.expert_views()
    perturbation = perturbation_of(modality, options)
    if paper:
        return modality.published_views(perturbation)
    views = modality.random_views(use_domain=options.views != "learned")
    return [*(_untuned(views) if options.views == "noise" else views), *perturbation]


def _untuned(stages: list[Stage]) -> list[Stage]:
    """Each view at its stated strength, which is the best fixed one that was found, and may be none."""
    kept = (each for each in stages if each.get("strength") != 0)
    return [{key: value for key, value in each.items() if key not in ("most", "choices")} for each in kept]


def at_full_size(stages: list[Stage]) -> list[Stage]:
    """The same views with crops enlarged to the input's size, for networks that may take no other."""

    def enlarged(each: Stage) -> Stage:
        if each["name"] == "crops":
            return stage("crop", sides=each["shares"], time_only=True)
        return {**each, "output": 1.0} if each["name"] == "crop" else each

    return [enlarged(each) for each in stages]


def _default_budget(modality: Modality, options: PretrainOptions) -> float | Literal["auto"]:
    if options.preset == "paper":
        return modality.published.budget
    asked = options.views != "auto" or options.asks_for_viewmaker or options.norm != "l1"
    return "auto" if asked or modality.defaults.viewmaker else 0


def perturbation_of(modality: Modality, options: PretrainOptions) -> list[Stage]:
    """The viewmaker, or what stands in for it, or nothing."""
    if options.views == "expert":
        return []
    if options.views == "noise" and options.preset == "default" and options.budget is None and options.norm == "l1":
        level = modality.defaults.random_level
        return [stage("channels", offset=level)] if level else []
    budget = _default_budget(modality, options) if options.budget is None else options.budget
    if budget == 0:
        return []
    size: dict[str, Any] = {"budget": budget, "norm": options.norm}
    if budget == "auto":
        size |= {"budget": _STARTING_BUDGET, "steering": modality.defaults.steering}
    if options.views == "noise":
        return [stage("noise", **size)]
    if options.preset == "default" and options.viewmaker != "network" and not options.network_options:
        return [modality.levels(**size)]
    network, shape = (
        {**({} if options.preset == "paper" else _SMALL_NETWORK), **options.network_options},
        modality.spec.shape,
    )
    return [stage("viewmaker", channels=shape[0], dims=len(shape) - 1, **size, **network)]
