"""LeNet-5, for images and series."""

from torch import Tensor, nn

from sparring.backbones.encoder import Encoder
from sparring.backbones.layout import as_planes, cell_means, extent

_KERNEL = _CELLS = 5
_PUBLISHED_SIDE = 32


class LeNet(Encoder):
    """`filters` are 6 and 16 in LeNet-5, and 3 and 8 in its half. An input under 32 wide is padded."""

    def __init__(self, shape: tuple[int, ...], filters: list[int]) -> None:
        super().__init__()
        dims = len(shape) - 1
        missing = [max(_PUBLISHED_SIDE - side + 1, 0) // 2 for side in shape[1:]]
        paddings = [(0, *missing)[-2:], (0, 0)]
        self.layers = nn.Sequential()
        for inputs, outputs, (rows, columns) in zip([shape[0], filters[0]], filters, paddings, strict=True):
            conv = nn.Conv2d(inputs, outputs, extent(_KERNEL, dims), padding=(rows, columns))
            self.layers.append(nn.Sequential(conv, nn.MaxPool2d(extent(2, dims)), nn.ReLU()))
        self.grid = extent(_CELLS, dims)
        self.dense = nn.Sequential(nn.Linear(filters[1] * _CELLS**dims, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU())
        self.width = self.embedding_width = 84

    def feature_map(self, x: Tensor) -> Tensor:
        return self.layers(as_planes(x))

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(cell_means(self.feature_map(x), *self.grid))
