"""Embeddings cut down to their main components, in which distances are cheap however wide the encoder is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from sparring.analysis.embedding_cache import blocks, rows_of
from sparring.data.draws import seeded_rows
from sparring.devices import seeded
from sparring.errors import SparringError

_COMPONENTS, _DIRECTION_COMPONENTS = 128, 64
_FITTED_ROWS = 2000


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-12)


@dataclass(frozen=True)
class Scaling:
    """Centres each feature and evens out their spreads, so that a usual row has length 1."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray) -> Scaling:
        some = rows_of(embeddings, seeded_rows(len(embeddings), _FITTED_ROWS))
        if not np.isfinite(some).all():
            raise SparringError("The model's embeddings of this data are not finite.")
        variance = some.var(0)
        # A feature that barely moves must not be blown up where it does move.
        spread = np.sqrt(np.maximum(variance, 0.01 * variance.mean() + 1e-12))
        return cls(some.mean(0), 1 / (spread * len(spread) ** 0.5))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.mean
        return np.multiply(centred, self.factor, out=centred)


@dataclass(frozen=True)
class Space:
    components: np.ndarray
    """Of each scaled embedding, the largest first."""
    leftovers: np.ndarray
    """The squared length of what the components miss."""
    scaling: Scaling
    axes: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray) -> Space:
        scaling = Scaling.of(embeddings)
        some = torch.from_numpy(scaling(rows_of(embeddings, seeded_rows(len(embeddings), _FITTED_ROWS))))
        with seeded(some.device, 0):
            axes = torch.svd_lowrank(some, min(_COMPONENTS, *some.shape), niter=1)[2].numpy()
        components, lengths = np.empty((len(embeddings), axes.shape[1]), np.float32), np.empty(len(embeddings))
        for part, block in blocks(embeddings):
            scaled = scaling(block)
            components[part], lengths[part] = scaled @ axes, np.einsum("ij,ij->i", scaled, scaled)
        return cls(components, (lengths - np.einsum("ij,ij->i", components, components)).clip(0), scaling, axes)

    def components_of(self, embeddings: np.ndarray) -> np.ndarray:
        return self.scaling(embeddings) @ self.axes

    def __len__(self) -> int:
        return len(self.components)

    @cached_property
    def directions(self) -> np.ndarray:
        """Unit vectors, half whitened so that the largest components do not hide the classes in the others."""
        main = self.components[:, :_DIRECTION_COMPONENTS]
        return unit_rows(main / np.sqrt(main.std(0) + 1e-6))

    def distances(self, nearest: np.ndarray) -> np.ndarray:
        """From each sample to its row of `nearest`, taking what the components miss to be unrelated."""
        squares = [np.square(self.components - self.components[column]).sum(1) for column in nearest.T]
        return np.sqrt(np.stack(squares, 1) + self.leftovers[:, None] + self.leftovers[nearest])


def kernel(directions: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How alike each pair is: a Gaussian of their distance, from 1 down to about 0.14."""
    alike = directions @ others.T
    alike -= 1
    return np.exp(alike, out=alike)
