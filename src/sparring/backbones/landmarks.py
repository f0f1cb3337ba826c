"""A part of an embedding that says which of the data's own clusters a sample lies in."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.quieting import strongest_directions

_AXES, _SHARPNESS = 32, 4.0
_SAMPLES_IN_A_LANDMARK = 3
_LEAST_SPREAD = 0.02


class Landmarks(nn.Module):
    """The likeness of an embedding to each of `width` places in the data, along the data's main directions.

    Samples of one cluster are like the same landmarks, so that one label speaks for the cluster.
    """

    axes: Tensor
    places: Tensor
    gains: Tensor
    means: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        shapes = {"axes": (_AXES, inputs), "places": (width, _AXES), "gains": (width,), "means": (width,)}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def fit(self, embeddings: Tensor) -> None:
        """`embeddings` are centred, and in random order."""
        directions = strongest_directions(embeddings, _AXES)[0]
        self.axes.zero_()[: len(directions)] = directions
        points = self._points(embeddings)
        # Means of a few samples: a sample that was a landmark itself would stand out from every later one.
        nearest = (points @ points.T).topk(min(_SAMPLES_IN_A_LANDMARK, len(points))).indices
        places = F.normalize(points[nearest].sum(1))
        self.places.copy_(_SHARPNESS * places[torch.arange(len(self.places)) % len(places)])
        likeness = (points @ self.places.T - _SHARPNESS).exp()
        spreads = likeness.std(0, correction=0).clamp(min=_LEAST_SPREAD)
        self.gains.copy_(-_SHARPNESS - spreads.log())
        self.means.copy_(likeness.mean(0) / spreads)

    def _points(self, embeddings: Tensor) -> Tensor:
        return F.normalize(embeddings @ self.axes.T)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Standardised over the fitted samples."""
        return F.linear(self._points(embeddings), self.places, self.gains).exp() - self.means
