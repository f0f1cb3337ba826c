"""Random perturbations with a budget."""

from torch import Tensor

from sparring.views.budget import Budgeted, Norm, project
from sparring.views.draws import normal, uniform


class Noise(Budgeted):
    """Gaussian noise of a viewmaker's budget: the control for what learning adds."""

    def __init__(self, budget: float, norm: Norm = "l1", clamp: bool = False) -> None:
        super().__init__(budget, clamp)
        self.norm = norm

    def perturbation(self, x: Tensor) -> Tensor:
        return project(normal(x, *x.shape[1:]), self.budget, self.norm)


class RelativeNoise(Budgeted):
    """Gaussian noise of up to `budget` times each channel's own spread, so faint and strong signals blur alike."""

    def perturbation(self, x: Tensor) -> Tensor:
        axes = list(range(2, x.ndim))
        spread = (x - x.mean(axes, keepdim=True)).square().mean(axes, keepdim=True).sqrt()
        return self.budget * uniform(x) * spread * normal(x, *x.shape[1:])
