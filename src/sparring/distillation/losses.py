"""Losses between a student and a teacher, and on what a teacher makes of an input."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_LEAST_VARIANCE = 1e-3


def attention_gap(student: Tensor, teacher: Tensor) -> Tensor:
    """Between where two maps of (n, positions, any channels) are active (Zagoruyko and Komodakis, 2017)."""
    own, theirs = (F.normalize(each.square().mean(2)) for each in (student, teacher))
    return F.mse_loss(own, theirs)


def entropies(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The mean entropy of the rows, which is low if each is sure, and that of their mean, high if they differ."""
    p = logits.softmax(1)
    mean = p.mean(0)
    return -(p * logits.log_softmax(1)).sum(1).mean(), -(mean * (mean + 1e-12).log()).sum()


class _Moments(torch.autograd.Function):
    """Each channel's mean and variance. Both passes are single BatchNorm kernels, several times faster than `var`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = torch.batch_norm_update_stats(x, None, None, 0.0)
        ctx.save_for_backward(x, mean)
        return mean, variance

    @staticmethod
    def backward(ctx: Any, of_mean: Tensor, of_variance: Tensor) -> Tensor:
        x, mean = ctx.saved_tensors
        count = x.numel() / len(mean)
        return F.batch_norm(x, mean, torch.ones_like(mean), 2 * of_variance / count, of_mean / count, eps=1e-12)


def statistics_gap(x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    """How far the channels of a batch are from a BatchNorm layer's stored statistics, in units of their spread."""
    if x.is_mps:
        own_variance, own_mean = torch.var_mean(x, [0, *range(2, x.ndim)], correction=0)
    else:
        own_mean, own_variance = _Moments.apply(x)
    variance = variance + _LEAST_VARIANCE
    spreads = ((own_variance + _LEAST_VARIANCE) / variance).log().square() / 2
    return (((own_mean - mean).square() / variance + spreads).mean() + 1e-12).sqrt()


def class_similarities(templates: Tensor) -> Tensor:
    """Cosines between the rows of a classifier's last layer, with each row of the result scaled to [0, 1]."""
    cosines = F.normalize(templates) @ F.normalize(templates).T
    low, high = cosines.amin(1, keepdim=True), cosines.amax(1, keepdim=True)
    return (cosines - low) / (high - low + 1e-12)


def dirichlet_targets(similarities: Tensor, classes: Tensor, scales: Tensor) -> Tensor:
    """For each class, probabilities drawn around its row of `similarities`; a small scale gives purer ones."""
    # Tiny concentrations underflow in float32.
    concentrations = (scales[:, None] * similarities[classes]).cpu().double() + 1e-4
    return torch.distributions.Dirichlet(concentrations).sample().float().to(similarities.device)


def log_odds(logits: Tensor) -> Tensor:
    """log(p / (1 - p)) for each class, without forming a p that may round to 1."""
    top = logits.argmax(1, keepdim=True)
    rest = logits.scatter(1, top, -torch.inf).logsumexp(1, keepdim=True)
    logs = logits.log_softmax(1).scatter(1, top, -1.0)
    return (logs - (-logs.exp()).log1p()).scatter(1, top, logits.gather(1, top) - rest)
