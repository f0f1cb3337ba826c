"""How closely two samples match in their detail, once one is shifted or zoomed onto the other.

Each function takes batches of pairs and gives a correlation, which brightness and loudness do not change.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

_ZOOMS, _SHIFT = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5), 0.1
_COARSE_SIDE, _WORTH_REFINING = 8, 0.75
# For each step, the side that it works at, and the correlation under which a pair is given up.
_REFINEMENTS = ((12, 0.6), (12, 0.8), (24, 0.7), (24, 0.75), (24, 0.75))
SIDE = 48
_FEWEST_BANDS = 16


def _units(values: Tensor) -> Tensor:
    return F.normalize(values - values.mean(-1, keepdim=True), dim=-1, eps=1e-6)


def _correlation(first: Tensor, second: Tensor) -> Tensor:
    return (_units(first.flatten(1)) * _units(second.flatten(1))).sum(1)


def _changes(signals: Tensor) -> Tensor:
    """Compressed, and less what all bands share, or any two sounds would match by their jump from silence."""
    changes = F.pad(signals, (1, 1), "replicate")
    changes = changes[..., 2:] - changes[..., :-2]
    if changes.shape[1] >= _FEWEST_BANDS:
        changes = changes - changes.mean(1, keepdim=True)
    return changes / (changes.abs() + 0.5 * changes.abs().mean((1, 2), keepdim=True) + 1e-12)


def _detail(pictures: Tensor) -> Tensor:
    """Without the edge, where any two pictures with a frame would match."""
    return pictures[..., 2:-2, 2:-2] - F.avg_pool2d(pictures, 5, 1)


def shifted_match(first: Tensor, second: Tensor) -> Tensor:
    """Of signals shaped (pairs, channels, time): the middle half of one, at its best place in the other."""
    whole = _changes(torch.cat([first, second]))
    part = whole.roll(len(first), 0)
    steps = whole.shape[-1]
    middle = part[..., steps // 4 : steps - steps // 4]
    length = middle.shape[-1]
    spectrum = (torch.fft.rfft(whole) * torch.fft.rfft(middle, steps).conj()).sum(1)
    products = torch.fft.irfft(spectrum, steps)[:, : steps - length + 1]
    sums = F.pad(whole.square().sum(1).double().cumsum(1), (1, 0))
    energy = (sums[:, length:] - sums[:, :-length]).clamp(min=1e-6 * sums[:, -1:])
    matches = products / (energy * middle.square().sum((1, 2))[:, None] + 1e-30).sqrt()
    telling = middle.any(1).float().mean(1) > 1 / 3  # a middle that is mostly silence would fit anywhere
    return torch.maximum((matches.amax(1).float() * telling).view(2, -1).amax(0), _correlation(*whole.chunk(2)))


def zoomed_match(first: Tensor, second: Tensor) -> Tensor:
    """Of pictures of `SIDE` pixels: one against the box of the other that suits it best, mirrored or not."""
    wholes, parts = torch.cat([first, second]), torch.cat([second, first])
    grey = F.avg_pool2d(wholes.mean(1, keepdim=True), 2)
    rough, boxes = _best_boxes(grey[:, 0], grey.roll(len(first), 0))
    matches, worth = torch.zeros(len(wholes)), rough > _WORTH_REFINING
    for side, least in _REFINEMENTS:
        if not worth.any():
            return matches[: len(first)]
        source = grey[worth] if side < grey.shape[-1] else wholes[worth].mean(1, keepdim=True)
        wanted = F.adaptive_avg_pool2d(grey.roll(len(first), 0)[worth], side)
        boxes[worth], fit = _improved(boxes[worth], source, wanted)
        worth[worth.clone()] = fit > least
    if worth.any():
        pair = _cut(wholes[worth], boxes[worth], grey.shape[-1]), F.avg_pool2d(parts[worth], 2)
        matches[worth] = _correlation(*map(_detail, pair))
    return matches.view(2, -1).amax(0)


def _averaging(centres: Tensor, halves: Tensor, side: int, pixels: int) -> Tensor:
    """For stretches of an axis that runs from -1 to 1, the matrices that average each down to `side` values."""
    edges = pixels * (centres[:, None] + halves[:, None] * torch.linspace(-1, 1, side + 1) + 1) / 2
    weights = (edges[..., None] - torch.arange(pixels)).clamp(0, 1).diff(dim=1).abs()
    return weights / weights.sum(2, keepdim=True).clamp(min=1e-6)


def _cut(pictures: Tensor, boxes: Tensor, side: int) -> Tensor:
    """A box is its centre down and across, and then half its height and width; a negative width mirrors."""
    down, across = (_averaging(boxes[:, axis], boxes[:, axis + 2], side, pictures.shape[-1]) for axis in (0, 1))
    return down[:, None] @ pictures @ across[:, None].mT


def _best_boxes(whole: Tensor, part: Tensor) -> tuple[Tensor, Tensor]:
    small = F.adaptive_avg_pool2d(part, _COARSE_SIDE)
    wanted = _units(torch.cat([small, small.flip(-1)], 1).flatten(2))
    whole, scores, boxes = whole - whole.mean((1, 2), keepdim=True), [], []
    for zoom in _ZOOMS:
        centres = torch.linspace(zoom - 1, 1 - zoom, round((1 - zoom) / _SHIFT / zoom**0.5) + 1)
        axis = _averaging(centres, torch.full_like(centres, zoom), _COARSE_SIDE, whole.shape[-1]).flatten(0, 1)
        cuts = (axis @ whole @ axis.T).view(len(whole), len(centres), _COARSE_SIDE, len(centres), _COARSE_SIDE)
        scores.append((_units(cuts.transpose(2, 3).reshape(len(whole), -1, _COARSE_SIDE**2)) @ wanted.mT).flatten(1))
        boxes.append(torch.cartesian_prod(centres, centres, torch.tensor([zoom]), torch.tensor([zoom, -zoom])))
    best, place = torch.cat(scores, 1).max(1)
    return best, torch.cat(boxes)[place]


def _improved(boxes: Tensor, whole: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """One Gauss-Newton step of each box towards showing `wanted`, and how well it did so before."""
    side = wanted.shape[-1]
    cut = _units(_cut(whole, boxes, side).flatten(1))
    down, across = torch.gradient(cut.view(-1, side, side), spacing=2 / side, dim=(1, 2))
    places = (2 * torch.arange(side) + 1) / side - 1
    slopes = torch.stack([down, across, down * places[:, None], across * places], 1).flatten(2)
    slopes = slopes - slopes.mean(2, keepdim=True)
    slopes = slopes - (slopes @ cut[..., None]) * cut[:, None]  # a change of contrast is no move
    wanted = _units(wanted.flatten(1))
    step = torch.linalg.solve(slopes @ slopes.mT + 1e-3 * torch.eye(4), slopes @ wanted[..., None])
    return boxes + step[..., 0].clamp(-0.2, 0.2) * boxes[:, 2:].repeat(1, 2), (cut * wanted).sum(1)
