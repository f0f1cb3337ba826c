"""Random views that know nothing of the domain. Each sample gets its own parameters."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.views.draws import normal, uniform


class Crop(nn.Module):
    """A random part of each sample, resampled to `output` times the input's size.

    `sides` bounds the part's side as a share of the input's. With `time_only`, the last axis alone is
    cropped. `flip` is the chance of mirroring it.
    """

    def __init__(
        self, sides: tuple[float, float], output: float = 1.0, time_only: bool = False, flip: float = 0.0
    ) -> None:
        super().__init__()
        self.sides, self.output, self.time_only, self.flip = sides, output, time_only, flip

    def _positions(self, side: Tensor, size: int, filled: Tensor | None = None) -> Tensor:
        """(n, count) places along one axis, from -1 to 1."""
        count = math.ceil(size * self.output)
        steps = (2 * torch.arange(count, device=side.device) + 1) / count - 1
        outermost_centre = 1 - 1 / size
        room, draw = 1 - side.abs(), uniform(side, -1, 1)
        centre = room * draw if filled is None else (filled - side.abs()).relu() * (draw + 1) - room
        return (side * steps + centre).clamp(-outermost_centre, outermost_centre)

    def forward(self, x: Tensor, filled: Tensor | None = None) -> Tensor:
        """Parts keep to the first `filled` (n, 1) of the last axis, as far as they fit."""
        side = uniform(x, *self.sides).flatten(1)
        columns = self._positions(torch.where(uniform(side) < self.flip, -side, side), x.shape[-1], filled)
        if self.time_only:
            planes, rows = x.reshape(len(x), -1, 1, x.shape[-1]), torch.zeros_like(side)
        else:
            planes, rows = (
                x,
                self._positions((side * uniform(side, -0.25, 0.25).exp()).clamp(max=1), x.shape[2]),
            )
        grid = torch.stack(torch.broadcast_tensors(columns[:, None], rows[:, :, None]), -1)
        view = F.grid_sample(planes, grid, align_corners=False)
        return view.reshape(*x.shape[:-1], -1) if self.time_only else view


class Channels(nn.Module):
    """A random affine map of the channels, the same at every position. Arguments are standard deviations.

    Args:
        gain: Of each channel's log gain.
        mix: Of the leak between channels, all of the others together.
        rotate: Of the angle, in radians, by which the channels turn into each other.
        offset: Of each channel's offset.
        shared_gain: Of a log gain on all channels.
        shared_offset: Of an offset on all channels.
    """

    def __init__(
        self,
        gain: float = 0.0,
        mix: float = 0.0,
        rotate: float = 0.0,
        offset: float = 0.0,
        shared_gain: float = 0.0,
        shared_offset: float = 0.0,
    ) -> None:
        super().__init__()
        self.gain, self.mix, self.rotate, self.offset = gain, mix, rotate, offset
        self.shared_gain, self.shared_offset = shared_gain, shared_offset

    def forward(self, x: Tensor) -> Tensor:
        count = x.shape[1]
        view = x.flatten(2)
        if self.mix or self.rotate:
            eye = torch.eye(count, device=x.device)
            turn = normal(x, count, count) * (self.rotate / math.sqrt(2 * count))
            turn = turn - turn.mT
            # The second-order term keeps the map a rotation, to the precision that matters here.
            view = (eye + turn + turn @ turn / 2 + normal(x, count, count) * (self.mix / math.sqrt(count))) @ view
        gain = (self.gain * normal(x, count, 1) + self.shared_gain * normal(x, 1, 1)).exp()
        offset = self.offset * normal(x, count, 1) + self.shared_offset * normal(x, 1, 1)
        return torch.addcmul(offset, view, gain).view(x.shape)


class Bands(nn.Sequential):
    """Runs its views on a spectrogram (n, 1, bands, frames) as if each band were a channel of a series."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.squeeze(1)).unsqueeze(1)
