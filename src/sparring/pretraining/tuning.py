"""Fits the views to the data, with no labels. The data's own nearest neighbours are the yardstick.

The hardest view is not the best one. Each is made as strong as it can be while its results still look like the
data: about as near to other samples as real samples are. A smooth signal so gets no noise, and a rigid one no warp.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sparring.views.tunable import Crops, Tunable

Features = Callable[[Tensor], Tensor]

_TRIED, _NEIGHBOURS, _ROUNDS = 32, 3, 3
# How much further from its nearest other samples a view may lie than the sample does, as a log ratio.
_STRANGENESS = 0.08
_LARGEST_CHANGE = 3.0
# A crop is recognisable while no more than this share of other samples' crops are nearer than its own sample's.
_CROP_CONFUSION = 0.3


def in_parts(features: Features, x: Tensor) -> Tensor:
    return torch.cat([features(some) for some in x.split(_TRIED)])


def is_tuned(views: nn.Module) -> bool:
    return any(isinstance(view, Tunable) and view.most for view in views.modules())


def nearest_others(rows: Tensor, pool: Tensor) -> tuple[Tensor, Tensor]:
    """Distances and indices of the nearest in `pool`. Each row stands for the one at its own place there."""
    distances = torch.cdist(rows, pool)
    distances.diagonal().fill_(torch.inf)
    found = distances.topk(min(_NEIGHBOURS, len(pool) - 1), largest=False)
    return found.values, found.indices


def tune(views: nn.Module, features: Features, x: Tensor) -> None:
    """`x` is a random draw of standardised samples."""
    pool = features(x)
    for view in views.modules():
        if isinstance(view, Tunable) and view.most:
            _fit_strength(view, view.most, features, x[:_TRIED], pool)
        if isinstance(view, Crops) and view.choices:
            _fit_length(view, view.choices, features, x[: 2 * _TRIED])


def _fit_strength(view: Tunable, most: float, features: Features, x: Tensor, pool: Tensor) -> None:
    usual = nearest_others(pool[: len(x)], pool)[0].mean(1)
    # Copies of a sample are at no distance, and would make any view look strange.
    floor = 0.1 * usual.mean() + 1e-6
    view.strength.fill_(most / _LARGEST_CHANGE)
    for _ in range(_ROUNDS):
        distance = nearest_others(features(view(x)), pool)[0].mean(1)
        strangeness = (distance.maximum(floor) / usual.maximum(floor)).log().mean().clamp(min=1e-3)
        change = (_STRANGENESS / strangeness).pow(0.7).clamp(1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        view.strength.mul_(change).clamp_(max=most)


def _fit_length(crops: Crops, choices: list[float], features: Features, x: Tensor) -> None:
    """The short crop is the shortest by which a sample can still be recognised."""
    for share in choices:
        crops.shorten_to(share)
        distances = torch.cdist(features(crops(x)), features(crops(x)))
        if (distances < distances.diagonal()[:, None]).float().mean() <= _CROP_CONFUSION:
            return
