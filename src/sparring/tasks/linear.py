"""Fitting a linear layer to fixed features, in few passes over them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from sparring.data.draws import seeded_rows
from sparring.devices import CPU, seeded

Misfit = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From the outputs to their summed loss, and its gradient."""

# More labels than this are mostly repeats of one another, and are held to the same smoothness.
_INDEPENDENT_LABELS = 500
_MOST_FOR_EXACT_AXES, _AXES, _SPARE_AXES, _ROWS_FOR_AXES = 600, 64, 10, 2000
_MOST_ITERATIONS = 100
# A step that gains less than this share of the loss ends a fit. Where steps are dear, the last ones change no score.
_TOLERANCE, _ROUGH_TOLERANCE = 1e-4, 2e-3
_ROUNDS_OF_EVIDENCE, _LABELS_FOR_WEIGHING = 12, 300
_VALUES_WORTH_THREADS = 50_000_000


@cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - so that its BLAS is found

    return ThreadpoolController()


def threads_for(x: np.ndarray) -> AbstractContextManager[Any]:
    """NumPy's, SciPy's and PyTorch's threads take turns in a fit, and each pool spins while another works."""
    return _pools().limit(limits=1 if x.size < _VALUES_WORTH_THREADS else None, user_api="blas")


def centre_and_scale(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = seeded_rows(len(features), 2 * _ROWS_FOR_AXES)
    some = features[rows].astype(np.float32, copy=False)
    some -= features[0]  # so that sums in float32 stay exact enough, and a constant feature is exactly zero
    shift = some.mean(0)
    centre, variance = features[0] + shift, (np.einsum("nd,nd->d", some, some) / len(rows) - shift**2).clip(0)
    # A feature that barely moves among few labels must not be blown up where it does move.
    least = 0.1 * np.sqrt(np.median(variance)) + 1e-3 * np.sqrt(variance.mean()) + 1e-12
    return centre, np.maximum(np.sqrt(variance), least)


def principal_axes(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` directions as columns, strongest first, and the mean square of `x` along each."""
    x = x[seeded_rows(len(x), _ROWS_FOR_AXES)] if len(x) > _ROWS_FOR_AXES else x
    if min(x.shape) > _MOST_FOR_EXACT_AXES:
        with seeded(CPU, 0):
            _, lengths, axes = torch.svd_lowrank(torch.from_numpy(x), count + _SPARE_AXES, niter=1)
        return axes[:, :count].numpy(), lengths[:count].square().numpy() / len(x)
    wide, rows = len(x) < x.shape[1], torch.from_numpy(x)
    squares, vectors = (each.numpy() for each in torch.linalg.eigh(rows @ rows.T if wide else rows.T @ rows))
    kept = np.flatnonzero(squares > 1e-6 * squares[-1])[::-1][:count]
    return x.T @ (vectors[:, kept] / np.sqrt(squares[kept])) if wide else vectors[:, kept], squares[kept] / len(x)


def evidence(x: np.ndarray, wanted: np.ndarray, parts: Sequence[int], most: int) -> tuple[np.ndarray, float]:
    """The variance of each part's weights, and of the noise, under which a draw of `wanted` is likeliest."""
    rows = seeded_rows(len(x), most)
    y = wanted[rows] - wanted[rows].mean(0, dtype=np.float64)
    blocks = np.split(x[rows], np.cumsum(parts)[:-1], 1)
    kernels = np.stack([*(block @ block.T for block in blocks), np.eye(len(rows))])
    sizes = kernels.trace(axis1=1, axis2=2) / len(rows) + 1e-12
    total = y.var() + 1e-12
    variances = total / len(kernels) / sizes
    for _ in range(_ROUNDS_OF_EVIDENCE):
        inverse = np.linalg.inv(np.tensordot(variances, kernels, 1) + 10 * total)  # the constant is the bias
        pulls = inverse @ y
        ratios = np.tensordot(kernels, pulls @ pulls.T) / (y.shape[1] * np.tensordot(kernels, inverse) + 1e-30)
        variances = np.maximum(variances * ratios.clip(0.1, 10), 1e-4 * total / sizes)
    return variances[:-1], float(variances[-1])


@dataclass
class LinearProblem:
    """Standardised features, with what it takes to give weights for the raw ones."""

    x: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> LinearProblem:
        centre, scale = centre_and_scale(features)
        x = np.subtract(features, centre, dtype=np.float32)
        return cls(np.divide(x, scale, out=x), centre, scale)

    @property
    def usual_penalty(self) -> float:
        return max(len(self.x) / _INDEPENDENT_LABELS, 1.0)

    def weigh(self, parts: Sequence[int], variances: np.ndarray) -> None:
        """Stretch each part by its weights' deviation, so that one penalty serves all."""
        factors = np.repeat(np.sqrt(variances), parts).astype(np.float32)
        self.x *= factors
        self.scale = self.scale / factors

    def weigh_by(self, wanted: np.ndarray, parts: Sequence[int], least: float) -> None:
        """By how well each part explains `wanted`. Few labels cannot be sure, so each keeps the `least` weight."""
        if len(parts) > 1:
            variances = evidence(self.x, wanted, parts, _LABELS_FOR_WEIGHING)[0]
            self.weigh(parts, least + (1 - least) * variances / np.average(variances, weights=parts))

    def solve(self, misfit: Misfit, outputs: int, penalty: float, curvature: float) -> tuple[Tensor, Tensor]:
        """Minimise `misfit` plus half of `penalty` times the squared weights.

        `curvature` is about the misfit's second derivative for one sample. With it the strongest directions are
        shrunk until all are alike to L-BFGS, which then needs a fifth of the passes.
        """
        from scipy.optimize import minimize

        x, count, rotation = self.x, len(self.x), None
        exact = min(x.shape) <= _MOST_FOR_EXACT_AXES
        axes, squares = principal_axes(x, _MOST_FOR_EXACT_AXES if exact else _AXES)
        stiffness = penalty + curvature * count * squares
        slack = stiffness.min(initial=penalty + curvature * count) ** -0.5
        shrink, bias_step = (stiffness**-0.5 - slack)[:, None], (curvature * count) ** -0.5
        if count <= _MOST_FOR_EXACT_AXES:  # the weights lie among the samples, so fewer numbers describe them
            x, rotation, axes = x @ axes, axes, np.eye(len(squares), dtype=np.float32)

        def stretched(values: np.ndarray) -> np.ndarray:
            return (slack * values + axes @ (shrink * (axes.T @ values))).astype(np.float32)

        def layer(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values = flat.reshape(-1, outputs).astype(np.float32)
            return stretched(values[:-1]), np.float32(bias_step) * values[-1]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weight, bias = layer(flat)
            loss, slopes = misfit(x @ weight + bias)
            gradient = np.vstack([stretched((slopes.T @ x).T + penalty * weight), bias_step * slopes.sum(0)])
            return loss + penalty * float(np.square(weight).sum()) / 2, gradient.ravel().astype(np.float64)

        start = np.zeros((x.shape[1] + 1) * outputs)
        limits = {"maxiter": _MOST_ITERATIONS, "ftol": _TOLERANCE if exact else _ROUGH_TOLERANCE, "maxcor": 6}
        with threads_for(x):
            weight, bias = layer(minimize(objective, start, jac=True, method="L-BFGS-B", options=limits).x)
        weight = (weight if rotation is None else rotation @ weight).T / self.scale
        return torch.tensor(weight).float(), torch.tensor(bias - weight @ self.centre.astype(np.float64)).float()
