"""Contrastive losses. Embeddings are unit vectors; they know nothing of the loop."""

import math

import torch
from torch import Tensor

# Beyond this many bank rows for each negative, gathering the rows beats scoring all of them.
_ROWS_PER_NEGATIVE = 80


def nt_xent(z: Tensor, temperature: float, pool: Tensor | None = None, start: int = 0) -> Tensor:
    """SimCLR's loss for `z` of shape (samples, views, width). Every other view of a sample is a positive.

    `pool` holds the samples to contrast with, `z` among them from row `start`. It is `z` by default.
    """
    pool = z if pool is None else pool
    views = z.shape[1]
    logits = z.flatten(0, 1) / temperature @ pool.flatten(0, 1).T
    logits.diagonal(start * views).fill_(-math.inf)
    positive = (z * (z.sum(1, keepdim=True) - z)).sum(2) / ((views - 1) * temperature)
    return logits.logsumexp(1).mean() - positive.mean()


def published_simclr(z: Tensor, temperature: float, pool: Tensor | None = None) -> Tensor:
    """The Viewmaker authors' loss: only the first view anchors, and its own term stays in the sum."""
    others = (z if pool is None else pool).flatten(0, 1)
    anchor = z[:, 0] / temperature
    return ((anchor @ others.T).logsumexp(1) - (anchor * z[:, 1]).sum(1)).mean() - math.log(len(others))


def instance_discrimination(z: Tensor, bank: Tensor, rows: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    """InstDisc's loss: pull `z` (n, width) to its `rows` of `bank`, away from the rows `negatives` (n, k)."""
    anchor = z / temperature
    if len(bank) <= _ROWS_PER_NEGATIVE * negatives.shape[1]:
        logits = (anchor @ bank.T).gather(1, negatives)
    else:
        logits = (bank[negatives] @ anchor.unsqueeze(2)).squeeze(2)
    return (logits.logsumexp(1) - (anchor * bank[rows]).sum(1)).mean() - math.log(negatives.shape[1])


@torch.no_grad()
def confusion_rate(anchors: Tensor, partners: Tensor) -> Tensor:
    """How often another sample's partner is nearer to an anchor than its own: 0 is perfect, 0.5 is chance.

    It is a rate over pairs, so unlike the loss it does not depend on batch size or temperature.
    """
    margin = anchors @ partners.T
    margin = margin - margin.diagonal()[:, None]
    # A tie counts half, so that an encoder that gives one answer to everything is at chance.
    count = len(anchors)
    return ((margin.sign() + 1).sum() - count) / (2 * count * (count - 1))
