"""A frozen public encoder with what was learned from the user's own unlabelled data."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.encoder import Encoder
from sparring.backbones.public.images import resized
from sparring.backbones.quieting import Quieting
from sparring.backbones.standardise import Standardise

NUISANCES, NEIGHBOURS, _KEY_WIDTH = 256, 8, 128
# Of the other parts' width. A probe on standardised values heeds each part by its width.
_SHARE_FOR_NEIGHBOURS = 0.3
_SMOOTHING_ROUNDS = 6


class Neighbourhood(nn.Module):
    """Where a sample lies among `count` known ones: the mean of its neighbours' places, smoothed over their graph.

    Samples in one cluster get nearly the same values, so that one label speaks for the cluster.
    """

    centre: Tensor
    axes: Tensor
    keys: Tensor
    places: Tensor
    spreading: Tensor

    def __init__(self, inputs: int, count: int) -> None:
        super().__init__()
        rank, self.width = min(_KEY_WIDTH, inputs), max(round(_SHARE_FOR_NEIGHBOURS * inputs), 1)
        shapes = {"centre": (inputs,), "axes": (inputs, rank), "keys": (count, rank), "places": (count, rank)}
        for name, shape in (shapes | {"spreading": (rank, self.width)}).items():
            self.register_buffer(name, torch.zeros(shape))

    def _keys_of(self, features: Tensor) -> Tensor:
        return F.normalize((features - self.centre) @ self.axes)

    def fit(self, features: Tensor) -> None:
        self.centre.copy_(features.mean(0))
        axes = torch.svd_lowrank(features - self.centre, min(self.axes.shape[1], len(features)))[2]
        self.axes[:, : axes.shape[1]] = axes
        self.keys.copy_(places := self._keys_of(features))
        nearest = (places @ places.T).fill_diagonal_(-torch.inf).topk(NEIGHBOURS).indices
        links = places.new_zeros(len(places), len(places)).scatter_(1, nearest, 1.0)
        steps = F.normalize(links + links.T, 1)
        for _ in range(_SMOOTHING_ROUNDS):
            places = steps @ places
        # Random mixtures, so that standardising each value keeps the strong directions strong.
        self.places.copy_(places)
        self.spreading.normal_().div_((places @ self.spreading).std() + 1e-6)

    def forward(self, features: Tensor) -> Tensor:
        likeness = self._keys_of(features) @ self.keys.T
        # Weights fall to zero at the last neighbour, so that nothing jumps when two change places.
        weights = (likeness - likeness.topk(NEIGHBOURS + 1).values[:, -1:] + 1e-4).relu()
        return weights @ self.places / weights.sum(1, keepdim=True) @ self.spreading


class Beside(nn.Module):
    """One of our image encoders, on input that was standardised for another."""

    def __init__(
        self, encoder: Encoder, size: list[int], mean: list[float], std: list[float], **outer: list[float]
    ) -> None:
        super().__init__()
        self.encoder, self.size = encoder, size
        self.outer, self.standardise = Standardise(outer["outer_mean"], outer["outer_std"]), Standardise(mean, std)

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder.embed(self.standardise(self.outer.undo(resized(x, self.size))))


class Adapted(Encoder):
    """Its parts are the public embedding with less weight on what views change, our `own`, and the `neighbours`."""

    def __init__(self, public: Encoder, own: Encoder | None, beside: dict[str, Any] | None, remembered: int) -> None:
        super().__init__()
        self.public, self.quieting = public, Quieting([public.embedding_width], min(NUISANCES, public.embedding_width))
        self.own = Beside(own, **beside) if own and beside else None
        self._parts = {"public": public.embedding_width} | ({"own": own.embedding_width} if own else {})
        self.neighbours = Neighbourhood(sum(self._parts.values()), remembered) if remembered else None
        self._parts |= {"neighbours": self.neighbours.width} if self.neighbours else {}
        self.width = self.embedding_width = sum(self._parts.values())

    @property
    def parts(self) -> dict[str, int]:
        return self._parts

    def feature_map(self, x: Tensor) -> Tensor:
        return self(x)

    def forward(self, x: Tensor) -> Tensor:
        features = self.quieting(self.public.embed(x))
        if self.own:
            features = torch.cat([features, self.own(x)], 1)
        return torch.cat([features, self.neighbours(features)], 1) if self.neighbours else features

    def initialise(self, x: Tensor) -> None:
        """Its public network is trained already."""
