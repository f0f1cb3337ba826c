"""Centred kernel alignment (Kornblith and others, 2019), exact or over minibatches (Nguyen and others, 2021)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from sparring.errors import SparringError

Kernel = Literal["linear", "rbf"]
Estimator = Literal["unbiased", "biased"]
FEWEST_SAMPLES = 4


@dataclass(frozen=True)
class Similarity:
    """CKA between the layers of two networks, and within each. It is NaN only for the `undefined` layers."""

    layers: tuple[list[str], list[str]]
    between: np.ndarray
    """The first's layers down, and the second's across."""
    within: tuple[np.ndarray, np.ndarray]
    undefined: tuple[list[str], list[str]]
    """Layers whose output is the same for every sample."""
    estimator: str
    samples: int

    def __float__(self) -> float:
        return float(self.between.item())

    def to_json(self) -> dict[str, Any]:
        def listed(matrix: np.ndarray) -> list[list[float | None]]:
            return [[None if np.isnan(value) else round(float(value), 4) for value in row] for row in matrix]

        return {**vars(self), "between": listed(self.between), "within": list(map(listed, self.within))}


def _inner_products(features: Tensor, name: str) -> Tensor:
    """The linear Gram matrix in float64, of the rows less the first, since an offset would cost precision."""
    rows = (features.movedim(1, -1) if features.ndim == 4 else features).reshape(len(features), -1)
    rows = rows if rows.dtype == torch.float64 else rows.float()
    gram = (moved := rows - rows[0]) @ moved.T
    if not 1e-20 < gram.diagonal().max() < 1e35:
        gram = (moved := rows.cpu().double() - rows[0].cpu().double()) @ moved.T
    gram = gram.cpu().double()
    if not gram.isfinite().all():
        raise SparringError(f"The values of {name} are not finite.")
    rounding = torch.finfo(rows.dtype).eps * rows[0].cpu().double().norm()
    return gram * (gram.diagonal().max().sqrt() > rounding)


def _radial(gram: Tensor) -> Tensor:
    """The RBF kernel whose width is the median distance between samples that differ."""
    norms = gram.diagonal()
    distances = (norms[:, None] + norms - 2 * gram).clamp(min=0)
    apart = distances[distances > 1e-6 * torch.maximum(norms[:, None], norms)]
    return (-distances / (2 * float(np.median(apart)))).expm1() if len(apart) else torch.zeros_like(gram)


def _centred(gram: Tensor, estimator: Estimator) -> Tensor:
    """Scaled so that the inner product of two is their HSIC."""
    n = len(gram)
    if estimator == "biased":
        return (gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()) / (n - 1)
    hollow = gram.clone().fill_diagonal_(0)
    sums = hollow.sum(0) / (n - 2)
    return (hollow - sums - sums[:, None] + sums.sum() / (n - 1)).fill_diagonal_(0) / (n * (n - 3)) ** 0.5


class Alignment:
    """Takes each layer's features once a batch, and sums the HSIC of every pair of layers."""

    def __init__(self, layers: tuple[list[str], list[str]], kernel: Kernel, estimator: Estimator) -> None:
        if kernel not in ("linear", "rbf") or estimator not in ("unbiased", "biased"):
            raise SparringError("The kernel is linear or rbf, and the estimator unbiased or biased.")
        self.layers, self.kernel, self.estimator = layers, kernel, estimator
        self._keys = [(side, name) for side in (0, 1) for name in layers[side]]
        self._sums = torch.zeros(len(self._keys), len(self._keys), dtype=torch.float64)
        self._grams: dict[tuple[int, str], Tensor] = {}
        self._units: dict[tuple[int, str], Tensor] = {}
        self._sizes: list[int] = []

    def take(self, side: int, name: str, features: Tensor) -> None:
        """A layer that runs several times in a pass counts with its first output."""
        if (key := (side, name)) in self._grams:
            return
        if len(features) < FEWEST_SAMPLES:
            raise SparringError(f"CKA needs at least {FEWEST_SAMPLES} samples, not {len(features)}.")
        gram = _inner_products(features, name)
        if self.kernel == "rbf":
            gram = _radial(gram)
        elif gram.any():
            gram = gram / self._units.setdefault(key, gram.max())
        self._grams[key] = _centred(gram, self.estimator)

    def end_batch(self, size: int) -> None:
        for key in self._keys:
            if key not in self._grams or len(self._grams[key]) != size:
                raise SparringError(f"The layer {key[1]} does not run, or gives no row for each sample.")
        grams = torch.stack([self._grams.pop(key).flatten() for key in self._keys])
        self._sums += size * grams @ grams.T
        self._sizes.append(size)

    def result(self) -> Similarity:
        if not self._sizes:
            raise SparringError("The data holds no samples.")
        own = self._sums.diagonal()
        constant = own <= 1e-24 * sum(self._sizes)
        scales = own.sqrt().masked_fill(constant, torch.nan)
        matrix, split = (self._sums / scales / scales[:, None]).numpy(), len(self.layers[0])
        flat = [key for key, is_flat in zip(self._keys, constant, strict=True) if is_flat]
        first, second = ([name for side, name in flat if side == wanted] for wanted in (0, 1))
        form = "exact" if len(self._sizes) == 1 else f"minibatches of {self._sizes[0]}"
        return Similarity(
            self.layers,
            matrix[:split, split:],
            (matrix[:split, :split], matrix[split:, split:]),
            (first, second),
            f"{self.kernel}, {self.estimator}, {form}",
            sum(self._sizes),
        )
