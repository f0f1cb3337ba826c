"""The default encoder: a few convolutions, chosen for accuracy per second on a CPU."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import padded_conv
from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes, cell_means, extent

_MOST_PATCH_VALUES = 20_000_000
_ORDINARY_DEVIATIONS = 20


class WhitenedPatches(nn.Module):
    """A fixed first layer: the strongest principal components of the data's patches, whitened, in both signs."""

    filters: Tensor

    def __init__(self, channels: int, components: int, stride: int) -> None:
        super().__init__()
        self.stride, side = stride, 2 * stride + stride % 2
        self.width = 2 * min(components, channels * side * side)
        self.register_buffer("filters", torch.zeros(self.width, channels, side, side))

    def initialise(self, x: Tensor) -> None:
        side = self.filters.shape[-1]
        x = x[: max(_MOST_PATCH_VALUES // (4 * x[0].numel()), 1)]
        padding = 0 if min(x.shape[2:]) >= side else side // 2
        patches = F.unfold(x, side, padding=padding, stride=self.stride).mT.flatten(0, 1)
        variances, directions = torch.linalg.eigh((patches.T @ patches / len(patches)).cpu().double())
        whitening = (directions / (variances.clamp(min=0) + 1e-2).sqrt()).T[-self.width // 2 :]
        self.filters.copy_(torch.cat([whitening, -whitening]).view(self.filters.shape))

    def forward(self, x: Tensor) -> Tensor:
        side = self.filters.shape[-1]
        padding = max((side - self.stride + 1) // 2, (side - min(x.shape[2:]) + 1) // 2)
        return F.conv2d(x, self.filters, stride=self.stride, padding=padding).relu_()


class ValueAndShape(nn.Module):
    """Each channel twice: as it is, and scaled by its own spread, so that faint motion is seen beside strong."""

    def __init__(self, channels: int, least_spread: float) -> None:
        super().__init__()
        self.width, self.least_spread = 2 * channels, least_spread

    def forward(self, x: Tensor) -> Tensor:
        ordinary = x.clamp(-_ORDINARY_DEVIATIONS, _ORDINARY_DEVIATIONS)
        x = ordinary + (x - ordinary).asinh()  # so that one wild reading cannot swamp a batch's statistics
        centred = x - x.mean(3, keepdim=True)
        spread = (centred.square().mean(3, keepdim=True) + self.least_spread**2).sqrt()
        return as_planes(torch.cat([x, centred / spread], 1))


class SmallEncoder(Encoder):
    """A fixed stem, convolution layers, and a hidden layer that doubles as the first of the MLP head.

    The embedding joins that hidden layer, which is the most invariant, with pooled earlier maps, which
    keep the layout, colour and amplitude that views teach the later ones to ignore.

    Args:
        channels: Of the input. For a spectrogram, its bands.
        stem: `components` and `stride` for images, or `least_spread` for series and spectrograms.
        layers: For each, its width, kernel size and pooling.
        hidden: Width of the hidden layer.
        readouts: For each map in the embedding, its index (0 is the stem's) and the rows and columns kept.
        window: The share of each side that training crops cover.
        mirrored: Pool the hidden layer over the picture and its mirror image.
    """

    def __init__(
        self,
        channels: int,
        stem: dict[str, float],
        layers: list[list[int]],
        hidden: int,
        readouts: list[list[int]],
        window: float = 1.0,
        mirrored: bool = False,
    ) -> None:
        super().__init__()
        self.dims = 2 if "stride" in stem else 1
        self.stem: WhitenedPatches | ValueAndShape
        if self.dims == 2:
            self.stem = WhitenedPatches(channels, int(stem["components"]), int(stem["stride"]))
        else:
            self.stem = ValueAndShape(channels, stem["least_spread"])
        widths = [self.stem.width]
        self.layers = nn.Sequential()
        for width, kernel, pool in layers:
            conv = padded_conv(widths[-1], width, kernel, 1, self.dims, bias=False)
            # Pooling first leaves the normalisation less to do.
            pooling = nn.MaxPool2d(extent(pool, self.dims), ceil_mode=True) if pool > 1 else nn.Identity()
            self.layers.append(nn.Sequential(conv, pooling, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            widths.append(width)
        self.hidden = nn.Sequential(nn.Linear(widths[-1], hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU())
        self.readouts, self.window, self.mirrored, self.width = readouts, window, mirrored, hidden
        self.embedding_width = hidden + sum(widths[index] * rows * columns for index, rows, columns in readouts)

    def _maps(self, x: Tensor) -> list[Tensor]:
        maps = [self.stem(as_planes(x if self.dims == 2 else x.flatten(1, -2)))]
        for layer in self.layers:
            maps.append(layer(maps[-1]))
        return maps

    def feature_map(self, x: Tensor) -> Tensor:
        return self._maps(x)[-1]

    def forward(self, x: Tensor) -> Tensor:
        return self.hidden(super().forward(x))

    def _hidden_over_windows(self, top: Tensor) -> Tensor:
        """The hidden layer's mean over overlapping windows as large as the crops that it was trained on."""
        size = [math.ceil(side * self.window) for side in top.shape[2:]]
        windows = F.avg_pool2d(top, size, [max(side // 2, 1) for side in size], ceil_mode=True).flatten(2).mT
        return self.hidden(windows.flatten(0, 1)).view(top.shape[0], -1, self.width).mean(1)

    def embed(self, x: Tensor) -> Tensor:
        maps = self._maps(x)
        hidden = self._hidden_over_windows(maps[-1])
        if self.mirrored:
            hidden = hidden + self._hidden_over_windows(self.feature_map(x.flip(-1)))
        plain, *scaled = (cell_means(maps[index], *grid) for index, *grid in self.readouts)
        # A part's overall strength mostly reflects contrast or loudness, so only the first readout keeps it.
        return torch.cat([*(F.normalize(part) * part.shape[1] ** 0.5 for part in (hidden, *scaled)), plain], 1)

    def initialise(self, x: Tensor) -> None:
        if isinstance(self.stem, WhitenedPatches):
            self.stem.initialise(x)
        super().initialise(x)
