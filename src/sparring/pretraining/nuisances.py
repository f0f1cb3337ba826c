"""Finds what the embedding should play down: how a sample differs from its views, and from its nearest neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.joined import JoinedEncoder
from sparring.backbones.quieting import strongest_directions
from sparring.pretraining.tuning import in_parts, nearest_others
from sparring.views.generic import Crop

_MOST_VIEWS, _PERTURBATION_WEIGHT = 256, 0.5
_EVENED_DIRECTIONS, _WEIGHT_OF_SPREAD = 32, 0.3


def fit_quieting(encoder: JoinedEncoder, x: Tensor, crop: Crop | None, perturbation: nn.Module | None) -> None:
    """`x` is a random draw of standardised samples. Each is compared with its `crop`, or else with its neighbours.

    It is also compared with its `perturbation`, which is how the viewmaker reaches the fixed features.
    """
    features = in_parts(encoder.features, x)
    encoder.quieting.fit_scale(features)
    plain, rows = encoder.quieting.standardised(features), torch.arange(min(2 * len(x), _MOST_VIEWS)) % len(x)

    def from_view(view: nn.Module) -> Tensor:
        return encoder.quieting.standardised(in_parts(encoder.features, view(x[rows]))) - plain[rows]

    sizes = (x.flatten(2).var(2, correction=0).mean(1) + 1e-4).log() if "amplitude" in encoder.parts else None
    differences = [_unit(_from_neighbours(plain, sizes) if crop is None else from_view(crop))]
    if perturbation is not None:
        differences.append(_PERTURBATION_WEIGHT * _unit(from_view(perturbation)))
    if sizes is not None:  # the strongest directions of all would otherwise drown the amplitude
        differences.append(_WEIGHT_OF_SPREAD * _unit(_apart_from(plain, sizes - sizes.mean())[:_MOST_VIEWS]))
    encoder.quieting.fit_nuisances(torch.cat(differences))
    encoder.fit_landmarks(features)


def _unit(differences: Tensor) -> Tensor:
    return differences / differences.norm().clamp(min=1e-6)


def _from_neighbours(plain: Tensor, sizes: Tensor | None) -> Tensor:
    """What goes with the samples' `sizes` is left out: neighbours differ in it, but it may be the label."""
    # Neighbours are found with the strongest directions half evened out, or those alone would choose them.
    directions, factors = (each.to(plain) for each in strongest_directions(plain, _EVENED_DIRECTIONS))
    evened = F.normalize(plain - (plain @ directions.T * (1 - factors.sqrt())) @ directions)
    nearest = nearest_others(evened, evened)[1]
    differences = plain - plain[nearest].mean(1)
    return differences if sizes is None else _apart_from(differences, sizes - sizes[nearest].mean(1))


def _apart_from(rows: Tensor, cause: Tensor) -> Tensor:
    """`rows` without what goes with each one's value of `cause`."""
    cause = F.normalize(cause, dim=0, eps=1e-2)
    return rows - torch.outer(cause, cause @ rows)
