"""Starting a student from as much of its teacher's weights as fits."""

import torch
from torch import nn

from sparring.backbones.stems import WhitenedPatches
from sparring.backbones.taps import Layer, Taps


def batch_norms(network: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    """Those that remember the statistics of the training data."""
    layers = (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d))
    return [layer for layer in layers if layer.running_mean is not None]


def _fits(own: Layer, theirs: Layer) -> bool:
    alike = own.size == theirs.size and own.weight.shape[2:] == theirs.weight.shape[2:]
    return alike and all(own.weight.shape[axis] <= theirs.weight.shape[axis] for axis in (0, 1))


@torch.no_grad()
def inherit(student: Taps, teacher: Taps) -> int:
    """Give each layer, in order, the first channels of the next one of the teacher's with its kernel and map size.

    Returns how many layers found one.
    """
    # Under BatchNorm a weight's scale only sets how fast it learns, so the student keeps its own.
    rescaled = bool(batch_norms(student.network) or batch_norms(teacher.network))
    left, count = [layer for layer in teacher.layers if layer.module is not teacher.last_linear], 0
    for own in student.layers:
        last = own.module is student.last_linear
        if last:
            same = [each for each in teacher.layers[-1:] if each.weight.shape == own.weight.shape]
            left = same if count else []
        index = next((index for index, theirs in enumerate(left) if _fits(own, theirs)), None)
        if index is None:
            continue
        theirs, left, count = left[index], left[index + 1 :], count + 1
        part = theirs.weight[: len(own.weight), : own.weight.shape[1]]
        own.weight.copy_(part * (own.weight.norm() / (part.norm() + 1e-12) if rescaled and not last else 1))
        if own.module.bias is not None and theirs.module.bias is not None:
            own.module.bias.copy_(theirs.module.bias[: len(own.weight)])
    stems = [[m for m in taps.network.modules() if isinstance(m, WhitenedPatches)] for taps in (student, teacher)]
    for stem, original in zip(*stems, strict=False):
        if stem.filters.shape == original.filters.shape:
            stem.filters.copy_(original.filters)
    return count
