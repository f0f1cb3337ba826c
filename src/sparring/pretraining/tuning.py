"""Fits the views to the data, with no labels. The data's own nearest neighbours are the yardstick.

The hardest view is not the best one. Each is made as strong as it can be while its results still look like the
data: about as near to other samples as real samples are. A smooth signal so gets no noise, and a rigid one no warp.
Where samples lie far apart anything looks like the data, so a view must also leave its sample recognisable.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from sparring.views.tunable import Crops, Jitter, Leak, Tunable

Features = Callable[[Tensor], Tensor]

_TRIED, _NEIGHBOURS, _ROUNDS = 32, 3, 3
# How much further from its nearest other samples a view may lie than the sample does, as a log ratio.
_STRANGENESS = 0.08
_LARGEST_CHANGE, _WEAKENING = 3.0, 0.7
# The share of other samples that may be nearer to a view than its own sample is: for each view, and for all at once.
_CONFUSION_OF_ONE, _CONFUSION_OF_ALL = 0.02, 0.08
# Large data varies enough by itself, and its longer run would learn to ignore too much. So distortions fade out between
# these sizes. Noise and mixing stay: without them a long run matches the fine detail that crops share.
_SMALL_DATA, _LARGE_DATA = 700, 3500
# A crop is recognisable while no more than this share of other samples' crops are nearer than its own sample's.
_CROP_CONFUSION = 0.3
# Fixed features can recognise a shorter crop than the learned layers can.
_FEWEST_STEPS_IN_A_CROP = 16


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


def share_kept(view: Tunable, samples: int) -> float:
    """Of its fitted strength."""
    return 1.0 if isinstance(view, Jitter | Leak) else float(np.interp(samples, [_SMALL_DATA, _LARGE_DATA], [1, 0]))


def tune(views: nn.Module, features: Features, x: Tensor, samples: int) -> None:
    """`x` is a random draw of the data's standardised `samples`."""
    pool, tunable = features(x), [view for view in views.modules() if isinstance(view, Tunable) and view.most]
    for view in tunable:
        _fit_strength(view, view.most or 0, features, x[:_TRIED], pool)
    for _ in range(_ROUNDS):
        if _confusion(features(nn.Sequential(*tunable)(x[: 2 * _TRIED])), pool) <= _CONFUSION_OF_ALL:
            break
        for view in tunable:
            view.strength.mul_(_WEAKENING)
    for view in tunable:
        view.strength.mul_(share_kept(view, samples))
    for crops in views.modules():
        if isinstance(crops, Crops) and crops.choices:
            _fit_length(crops, crops.choices, features, x[: 2 * _TRIED])


def _confusion(rows: Tensor, pool: Tensor) -> Tensor:
    """The share of `pool` that is nearer to a row than the one at the row's own place is."""
    distances = torch.cdist(rows, pool)
    return (distances < distances.diagonal()[:, None]).float().mean()


def _fit_strength(view: Tunable, most: float, features: Features, x: Tensor, pool: Tensor) -> None:
    usual = nearest_others(pool[: len(x)], pool)[0].mean(1)
    # Copies of a sample are at no distance, and would make any view look strange.
    floor = 0.1 * usual.mean() + 1e-6
    view.strength.fill_(most / _LARGEST_CHANGE)
    for _ in range(_ROUNDS):
        distance = nearest_others(seen := features(view(x)), pool)[0].mean(1)
        strangeness = (distance.maximum(floor) / usual.maximum(floor)).log().mean().clamp(min=1e-3)
        room = (_STRANGENESS / strangeness).pow(0.7).minimum((_CONFUSION_OF_ONE / _confusion(seen, pool)).pow(0.3))
        view.strength.mul_(room.clamp(1 / _LARGEST_CHANGE, _LARGEST_CHANGE)).clamp_(max=most)


def _fit_length(crops: Crops, choices: list[float], features: Features, x: Tensor) -> None:
    """The short crop is the shortest by which a sample can still be recognised."""
    for share in choices:
        crops.shorten_to(share)
        if share * x.shape[-1] < _FEWEST_STEPS_IN_A_CROP:
            continue
        if _confusion(features(crops(x)), features(crops(x))) <= _CROP_CONFUSION:
            return
