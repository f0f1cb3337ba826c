"""Finds what the embedding should play down: how a sample differs from its views, and from its nearest neighbours."""

import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.backbones.joined import JoinedEncoder
from sparring.backbones.quieting import strongest_directions
from sparring.pretraining.tuning import in_parts, nearest_others
from sparring.views.generic import Crop

_MOST_CROPS = 256
_EVENED_DIRECTIONS = 32


def fit_quieting(encoder: JoinedEncoder, x: Tensor, crop: Crop, neighbours: bool) -> None:
    """`x` is a random draw of standardised samples."""
    features = in_parts(encoder.features, x)
    encoder.quieting.fit_scale(features)
    plain = encoder.quieting.standardised(features)
    rows = torch.arange(min(2 * len(x), _MOST_CROPS)) % len(x)
    cropped = encoder.quieting.standardised(in_parts(encoder.features, crop(x[rows])))
    kinds = [cropped - plain[rows], *([_from_neighbours(plain)] if neighbours else [])]
    encoder.quieting.fit_nuisances(torch.cat([each / each.norm().clamp(min=1e-6) for each in kinds]))


def _from_neighbours(plain: Tensor) -> Tensor:
    # Neighbours are found with the strongest directions half evened out, or those alone would choose them.
    directions, factors = (each.to(plain) for each in strongest_directions(plain, _EVENED_DIRECTIONS))
    evened = F.normalize(plain - (plain @ directions.T * (1 - factors.sqrt())) @ directions)
    return plain - plain[nearest_others(evened, evened)[1]].mean(1)
