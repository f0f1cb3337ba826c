"""Muon (Jordan and others, 2024): momentum whose update is orthogonalised.

`torch.optim.Muon` takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from sparring.training.optimisers import Unguarded

_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values of `matrix` towards 1 by Newton-Schulz steps.

    The steps run on the small Gram matrix, so the long side is touched only twice.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = _COEFFICIENTS
    x = matrix / (matrix.norm() + 1e-7)
    gram, product = x @ x.T, None
    for iteration in range(_ITERATIONS):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        product = factor if product is None else factor @ product
        if iteration < _ITERATIONS - 1:
            gram = factor @ gram @ factor
    assert product is not None
    return product @ x


class Muon(Unguarded):
    """For weights of two or more axes. Give the rest to another optimiser."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, momentum: float = 0.9, weight_decay: float = 0) -> None:
        super().__init__(parameters, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                # Input channels last: channels-last weights then flatten without a copy.
                target, gradient = weight.movedim(1, -1), weight.grad.movedim(1, -1).flatten(1)
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(gradient)
                velocity = self.state[weight]["velocity"].lerp_(gradient, 1 - group["momentum"])
                update = orthogonalise(gradient.lerp(velocity, group["momentum"]))
                scale = max(1, update.shape[0] / update.shape[1]) ** 0.5
                target.mul_(1 - group["lr"] * group["weight_decay"])
                target.sub_(update.reshape(target.shape), alpha=group["lr"] * scale)
