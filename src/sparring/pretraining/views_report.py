"""The report's account of what a run learned about its data's views, in words and pictures."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sparring.data import Samples
from sparring.data.draws import spread_rows
from sparring.devices import seeded
from sparring.modalities import modality_of
from sparring.model import Model
from sparring.pretraining.tuning import is_tuned, share_kept
from sparring.reporting.page import Cell, Section
from sparring.views.budget import Budgeted
from sparring.views.tunable import Crops, Tunable

_DRAWS = 2
# Shares of a view's greatest strength.
_HARDLY, _FREELY = 0.1, 0.6


class Finding(NamedTuple):
    title: str
    meaning: str
    effect: str
    view: nn.Module


def findings(model: Model) -> Iterator[Finding]:
    """One for each view in use that was fitted to the data or trained against the encoder."""
    for stage in model.views:
        if isinstance(stage, Crops) and stage.choices:
            short, long = stage.known_shares
            meaning = (
                "A short piece tells samples apart"
                if short < max(stage.choices)
                else "It takes a long piece to tell samples apart"
            )
            yield Finding("Crop", meaning, f"keeps {short:.0%} and {long:.0%} of the time, in turn", stage)
        elif isinstance(stage, Tunable) and stage.most and (strength := stage.strength.item()):
            most = stage.most * (share_kept(stage, model.info["samples"]) or 1)
            yield Finding(stage.title, _meaning(strength / most), stage.in_words(), stage)
        elif makers := [each for each in stage.modules() if isinstance(each, Budgeted) and list(each.parameters())]:
            effect = f"adds a change of size {makers[0].budget.item():.2g}, chosen for each sample"
            yield Finding("Viewmaker", "The change that most confuses the encoder", effect, stage)


def _meaning(share: float) -> str:
    if share < _HARDLY:
        return "Even a little looks unlike your data"
    return "Some still looks like your data" if share < _FREELY else "Even a lot still looks like your data"


def views_section(model: Model, samples: Samples | None) -> Section | None:
    """`model` is on the CPU. Without `samples` there are no pictures; without learned views, no section."""
    found = list(findings(model)) if model.info.get("steps") else []
    if not found:
        return None
    text = "The encoder learns to ignore what its views change."
    if is_tuned(model.views):
        text += " Each view was made as strong as it could be while its results still looked like your other samples."
    table = [["View", "What was found", "So the view"], *([each.title, each.meaning, each.effect] for each in found)]
    groups = [] if samples is None else _pictures(model, samples, found)
    return Section("What was learned about the views", text, table=table, groups=groups)


@torch.no_grad()
def shown(model: Model, view: nn.Module, x: Tensor) -> Tensor:
    """One view alone of `x`. Both are as the readers give them."""
    stages = list(model.views)
    if stages.index(view) < stages.index(model.standardise):
        return view(x)
    return model.standardise.undo(view(model.standardise(x)))


def _pictures(model: Model, samples: Samples, found: list[Finding]) -> list[list[Cell]]:
    picture = modality_of(model.spec).picture
    some = samples.batch(spread_rows(len(samples), 9))
    # A lively sample shows a change best.
    sample = some[some.std(-1).reshape(len(some), -1).mean(1).argmax()]
    x = torch.from_numpy(sample).expand(_DRAWS, *sample.shape).contiguous()
    with seeded(x.device, 0):
        views = {each.title: shown(model, each.view, x).numpy() for each in found}
    return [
        [Cell(picture(sample), "input"), *(Cell(picture(each), title.lower()) for each in drawn)]
        for title, drawn in views.items()
    ]
