"""The CIFAR-10 ResNet-20 of He and others, with the layer names of Idelbayev's published weights."""

from pathlib import Path

import safetensors.torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.standardise import Standardise


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 3, width // inputs, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.added = (width - inputs) // 2

    def forward(self, x: Tensor) -> Tensor:
        shortcut = F.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, self.added, self.added)) if self.added else x
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + shortcut).relu()


class ResNet20(nn.Module):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.standardise = Standardise((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        self.conv1, self.bn1 = nn.Conv2d(3, 16, 3, 1, 1, bias=False), nn.BatchNorm2d(16)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(a, b), _Block(b, b), _Block(b, b)) for a, b in ((16, 16), (16, 32), (32, 64))
        )
        self.linear = nn.Linear(64, 10)
        self.load_state_dict(safetensors.torch.load_file(weights))

    def forward(self, x: Tensor) -> Tensor:
        h = self.bn1(self.conv1(self.standardise(x))).relu()
        return self.linear(self.layer3(self.layer2(self.layer1(h))).mean((2, 3)))
