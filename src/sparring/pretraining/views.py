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
    perturbation = _perturbation(modality, options)
    if paper:
        return modality.published_views(perturbation)
    return [*modality.random_views(use_domain=options.views == "auto"), *perturbation]


def at_full_size(stages: list[Stage]) -> list[Stage]:
    """The same views with crops enlarged to the input's size, for networks that may take no other."""
    return [{**each, "output": 1.0} if each["name"] == "crop" else each for each in stages]


def _default_budget(modality: Modality, options: PretrainOptions) -> float | Literal["auto"]:
    if options.preset == "paper":
        return modality.published.budget
    asked = options.views != "auto" or options.asks_for_viewmaker or options.norm != "l1"
    return "auto" if asked or modality.defaults.viewmaker else 0


def _perturbation(modality: Modality, options: PretrainOptions) -> list[Stage]:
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
