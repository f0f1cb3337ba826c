"""ResNet-18 and -50, for series and images."""

from torch import Tensor, nn

from sparring.backbones.convolution import padded_conv
from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes, extent

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


def _conv_norm(inputs: int, outputs: int, kernel: int, stride: int, dims: int) -> nn.Sequential:
    conv = padded_conv(inputs, outputs, kernel, stride, dims, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """A basic or a bottleneck residual block."""

    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool, dims: int) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            shapes = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        else:
            shapes = [(inputs, width, 3, stride), (width, width, 3, 1)]
        layers = [layer for shape in shapes for layer in (_conv_norm(*shape, dims), nn.ReLU(inplace=True))]
        self.body = nn.Sequential(*layers[:-1])
        unchanged = stride == 1 and inputs == self.outputs
        self.shortcut = nn.Identity() if unchanged else _conv_norm(inputs, self.outputs, 1, stride, dims)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


class ResNet(Encoder):
    """The small stem is one 3x3 layer, as for CIFAR; the large one is 7x7 with stride 2 and a max-pool."""

    def __init__(
        self, channels: int, depth: int = 18, large_stem: bool = False, dims: int = 2, width: int = 64
    ) -> None:
        super().__init__()
        stem = [_conv_norm(channels, width, *((7, 2) if large_stem else (3, 1)), dims), nn.ReLU(inplace=True)]
        if large_stem:
            stem.append(nn.MaxPool2d(extent(3, dims), extent(2, dims), extent(1, dims, rows=0)))
        self.stem = nn.Sequential(*stem)
        self.stages = nn.Sequential()
        inputs = width
        for stage, count in enumerate(BLOCKS[depth]):
            blocks = nn.Sequential()
            for index in range(count):
                block = Block(inputs, width << stage, 2 if stage and not index else 1, depth == 50, dims)
                blocks.append(block)
                inputs = block.outputs
            self.stages.append(blocks)
        self.width = self.embedding_width = inputs

    def feature_map(self, x: Tensor) -> Tensor:
        return self.stages(self.stem(as_planes(x)))
