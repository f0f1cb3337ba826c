"""Making and changing inputs when there is no data."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.layout import as_planes
from sparring.model import Model
from sparring.views.generic import Crop
from sparring.views.geometry import Flip

_STEP_IN_DEVIATIONS, _COARSEST_CELLS = 0.17, 8
# Above 1, since clamping to the range of pixels takes some of it back.
_CONTRAST = 1.4
_WIDEST, _NARROWEST, _SHIFT = 1.15, 0.5, 0.1


class _Stretch(nn.Module):
    """Scales each axis of a picture by itself, on black. Real objects have outlines, which made-up textures lack."""

    def forward(self, x: Tensor) -> Tensor:
        scales = _WIDEST - (_WIDEST - _NARROWEST) * torch.rand(len(x), 2, device=x.device).square()
        shifts = x.new_empty(len(x), 2, 1).uniform_(-_SHIFT, _SHIFT)
        grid = F.affine_grid(torch.cat([(1 / scales).diag_embed(), shifts], 2), list(x.shape), align_corners=False)
        return F.grid_sample(x, grid, align_corners=False)


def is_picture(student: Model) -> bool:
    return not student.modality.time_only


def reframing(student: Model) -> nn.Module:
    """Changes that make more inputs out of generated ones."""
    return nn.Sequential(_Stretch(), Flip()) if is_picture(student) else Crop((0.6, 1.0), time_only=True)


def whitened(x: Tensor) -> Tensor:
    """Each channel of the batch at zero mean and unit spread."""
    return F.batch_norm(x, None, None, training=True)


def _in_range(student: Model, x: Tensor) -> Tensor:
    # The gradient passes the clamp, or a saturated pixel could never come back.
    return student.modality.in_range(x.detach()) + (x - x.detach())


def as_input(student: Model, white: Tensor) -> Tensor:
    """A whitened batch with the mean and spread of the student's inputs."""
    contrast = _CONTRAST if is_picture(student) else 1.0
    return _in_range(student, student.standardise.undo(contrast * white))


def smooth_direction(gradient: Tensor, shared_by_channels: bool) -> Tensor:
    """`gradient` at unit strength, with its coarse part raised: raw, it finds noise that only fools the teacher."""
    planes = as_planes(gradient)
    planes = planes + planes.mean(1, keepdim=True) * shared_by_channels
    sides = [2**power for power in range(1, max(min(planes.shape[2:]) // _COARSEST_CELLS, 4).bit_length())]
    coarse = (side * F.avg_pool2d(planes, [min(side, each) for each in planes.shape[2:]]) for side in sides)
    planes = sum((F.interpolate(part, planes.shape[2:], mode="bilinear") for part in coarse), planes)
    unit = F.normalize(planes.flatten(1), eps=1e-20) * planes[0].numel() ** 0.5
    return unit.view(gradient.shape)


def descended(student: Model, x: Tensor, gradient: Tensor) -> Tensor:
    """The inputs `x` after one smooth step down `gradient`."""
    step = _STEP_IN_DEVIATIONS * smooth_direction(gradient, is_picture(student))
    return _in_range(student, student.standardise.undo(student.standardise(x) - step))
