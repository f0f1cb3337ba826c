"""Wide ResNets (Zagoruyko and Komodakis, 2016), for images and series."""

from functools import partial

from torch import Tensor, nn

from sparring.backbones.convolution import padded_conv
from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes

_conv = partial(padded_conv, bias=False)


def _activation(width: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dims: int) -> None:
        super().__init__()
        self.activation = _activation(inputs)
        self.body = nn.Sequential(
            _conv(inputs, width, 3, stride, dims), _activation(width), _conv(width, width, 3, 1, dims)
        )
        self.shortcut = None if inputs == width else _conv(inputs, width, 1, stride, dims)

    def forward(self, x: Tensor) -> Tensor:
        active = self.activation(x)
        shortcut = x if self.shortcut is None else self.shortcut(active)
        return self.body(active) + shortcut


class WideResNet(Encoder):
    """`depth` is 6n + 4, for n blocks in each of three groups of 16, 32 and 64 times `width` channels."""

    def __init__(self, channels: int, depth: int, width: int, dims: int) -> None:
        super().__init__()
        inputs = 16
        self.stem = _conv(channels, inputs, 3, 1, dims)
        self.stages = nn.Sequential()
        for stage in range(3):
            blocks = nn.Sequential()
            for index in range((depth - 4) // 6):
                blocks.append(_Block(inputs, 16 * width << stage, 2 if stage and not index else 1, dims))
                inputs = 16 * width << stage
            self.stages.append(blocks)
        self.activation = _activation(inputs)
        self.width = self.embedding_width = inputs

    def feature_map(self, x: Tensor) -> Tensor:
        return self.activation(self.stages(self.stem(as_planes(x))))
