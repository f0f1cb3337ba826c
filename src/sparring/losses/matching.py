"""How far one network's outputs are from another's."""

from torch import Tensor
from torch.nn import functional as F


def divergence(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """KL(teacher || student) of each row of logits, times the temperature squared."""
    own, theirs = ((logits / temperature).log_softmax(1) for logits in (student, teacher))
    return F.kl_div(own, theirs, reduction="none", log_target=True).sum(1) * temperature**2


def unexplained(guess: Tensor, target: Tensor) -> Tensor:
    """Mean squared error as a share of the target's variance, so that no layer's scale matters."""
    return F.mse_loss(guess, target) / (target.var() + 1e-8)
