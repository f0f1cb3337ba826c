"""The default encoder: a few convolutions, chosen for accuracy per second on a CPU."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import padded_conv
from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes, cell_means, extent
from sparring.backbones.stems import SpectrogramStem, ValueAndShape, WhitenedPatches


class SmallEncoder(Encoder):
    """A fixed stem, convolution layers, and a hidden layer that doubles as the first of the MLP head.

    The embedding joins that hidden layer, which is the most invariant, with pooled earlier maps, which
    keep the layout, colour and amplitude that views teach the later ones to ignore.

    Args:
        channels: Of the input. For a spectrogram, its bands.
        stem: `components` and `stride` for images, `least_spread` for series, or `widths` and `depth` for spectrograms.
        layers: For each, its width, kernel size and pooling, and perhaps a stride.
        hidden: Width of the hidden layer.
        readouts: For each map in the embedding, its index (0 is the stem's) and the rows and columns kept.
        window: The share of each side that training crops cover.
        mirrored: Pool the hidden layer over the picture and its mirror image.
    """

    def __init__(
        self,
        channels: int,
        stem: dict[str, Any],
        layers: list[list[int]],
        hidden: int,
        readouts: list[list[int]],
        window: float = 1.0,
        mirrored: bool = False,
    ) -> None:
        super().__init__()
        self.dims = 2 if "stride" in stem else 1
        self.stem: WhitenedPatches | ValueAndShape | SpectrogramStem
        if self.dims == 2:
            self.stem = WhitenedPatches(channels, int(stem["components"]), int(stem["stride"]))
        elif "depth" in stem:
            self.stem = SpectrogramStem(channels, **stem)
        else:
            self.stem = ValueAndShape(channels, stem["least_spread"])
        widths = [self.stem.width]
        self.layers = nn.Sequential()
        for width, kernel, pool, *stride in layers:
            conv = padded_conv(widths[-1], width, kernel, stride[0] if stride else 1, self.dims, bias=False)
            # Pooling first leaves the normalisation less to do.
            pooling = nn.MaxPool2d(extent(pool, self.dims), ceil_mode=True) if pool > 1 else nn.Identity()
            self.layers.append(nn.Sequential(conv, pooling, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            widths.append(width)
        self.hidden = nn.Sequential(nn.Linear(widths[-1], hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU())
        self.readouts, self.window, self.mirrored, self.width = readouts, window, mirrored, hidden
        self.map_widths = widths
        self.embedding_width = hidden + sum(widths[index] * rows * columns for index, rows, columns in readouts)

    def _maps(self, x: Tensor) -> list[Tensor]:
        maps = [self.stem(as_planes(x.flatten(1, -2) if isinstance(self.stem, ValueAndShape) else x))]
        for layer in self.layers:
            maps.append(layer(maps[-1]))
        return maps

    def feature_map(self, x: Tensor) -> Tensor:
        return self._maps(x)[-1]

    def forward(self, x: Tensor) -> Tensor:
        return self.hidden(super().forward(x))

    def _hidden_over_windows(self, top: Tensor) -> Tensor:
        """The hidden layer's mean over overlapping windows as large as the crops that it was trained on."""
        if self.window == 1:
            return self.hidden(top.mean((2, 3)))
        size = [math.ceil(side * self.window) for side in top.shape[2:]]
        windows = F.avg_pool2d(top, size, [max(side // 2, 1) for side in size], ceil_mode=True).flatten(2).mT
        return self.hidden(windows.flatten(0, 1)).view(top.shape[0], -1, self.width).mean(1)

    def _pooled_hidden(self, x: Tensor, top: Tensor) -> Tensor:
        hidden = self._hidden_over_windows(top)
        return hidden + self._hidden_over_windows(self.feature_map(x.flip(-1))) if self.mirrored else hidden

    def embed(self, x: Tensor) -> Tensor:
        maps = self._maps(x)
        hidden = self._pooled_hidden(x, maps[-1])
        plain, *scaled = (cell_means(maps[index], *grid) for index, *grid in self.readouts)
        # A part's overall strength mostly reflects contrast or loudness, so only the first readout keeps it.
        return torch.cat([*(F.normalize(part) * part.shape[1] ** 0.5 for part in (hidden, *scaled)), plain], 1)

    def initialise(self, x: Tensor) -> None:
        if isinstance(self.stem, WhitenedPatches):
            self.stem.initialise(x)
        super().initialise(x)
