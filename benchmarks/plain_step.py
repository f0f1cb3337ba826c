"""The yardstick for training speed: the paper's CIFAR-10 step in plain PyTorch, with none of Sparring's code.

It is eager float32, and each of the two optimisers gets a forward pass of its own, as in the authors' code. It loads
no data, and takes no gradient that is not used.
"""

import json
import math
import statistics
import time
from itertools import permutations

import cyclopts
import torch
from torch import Tensor, nn
from torch.nn import functional as F

BATCH, BUDGET, TEMPERATURE = 256, 0.05, 0.07


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first, self.second = self.normed(inputs, outputs, 3, stride), self.normed(outputs, outputs, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else self.normed(inputs, outputs, 1, stride)

    @staticmethod
    def normed(inputs: int, outputs: int, side: int, stride: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.second(F.relu(self.first(x))) + self.shortcut(x))


class Encoder(nn.Module):
    """ResNet-18 for 32 pixels, with a linear head."""

    def __init__(self) -> None:
        super().__init__()
        widths = [64 * 2 ** (max(index - 1, 0) // 2) for index in range(9)]
        self.stem, self.head = BasicBlock.normed(3, 64, 3, 1), nn.Linear(512, 128)
        self.blocks = nn.Sequential(*map(BasicBlock, widths[:-1], widths[1:], strict=True))

    def forward(self, x: Tensor) -> Tensor:
        return F.normalize(self.head(self.blocks(F.relu(self.stem(x))).mean((2, 3))))


class StyleLayer(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, padding_mode="reflect")
        super().__init__(convolution, nn.InstanceNorm2d(outputs, affine=True))


def with_noise(x: Tensor) -> Tensor:
    return torch.cat([x, torch.rand(len(x), 1, *x.shape[2:], device=x.device)], 1)


class Viewmaker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([StyleLayer(4, 32, 9), StyleLayer(32, 64, 3, 2), StyleLayer(64, 128, 3, 2)])
        self.blocks = nn.ModuleList(
            nn.Sequential(StyleLayer(width, width), nn.ReLU(), StyleLayer(width, width)) for width in range(129, 132)
        )
        self.up = nn.ModuleList([StyleLayer(131, 64), StyleLayer(64, 32)])
        self.last = nn.Conv2d(32, 3, 9, padding=4, padding_mode="reflect")

    def forward(self, images: Tensor) -> Tensor:
        x = with_noise(images)
        for layer in self.down:
            x = F.relu(layer(x))
        for block in self.blocks:
            x = with_noise(x)
            x = x + block(x)
        for layer in self.up:
            x = F.relu(layer(F.interpolate(x, scale_factor=2)))
        change = self.last(x).tanh()
        return (images + BUDGET * change / (change.abs().mean((1, 2, 3), keepdim=True) + 1e-4)).clamp(0, 1)


def main(steps: int = 3, device: str = "cpu") -> None:
    """Print the median of samples a second over `steps` steps, after one that is not timed."""
    encoder, viewmaker = Encoder().to(device), Viewmaker().to(device)
    optimisers = (
        torch.optim.SGD(encoder.parameters(), 0.03, momentum=0.9, weight_decay=1e-4),
        torch.optim.Adam(viewmaker.parameters(), maximize=True),
    )
    images, seconds = torch.rand(BATCH, 3, 32, 32, device=device), []
    for _ in range(1 + steps):
        started = time.perf_counter()
        for optimiser, (learning, frozen) in zip(optimisers, permutations([encoder, viewmaker]), strict=True):
            learning.requires_grad_(True)
            frozen.requires_grad_(False)
            first, second = (encoder(viewmaker(images)) for _ in range(2))
            others = (first @ torch.cat([first, second]).T / TEMPERATURE).logsumexp(1) - math.log(2 * BATCH)
            loss = (others - (first * second).sum(1) / TEMPERATURE).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        loss.item()  # waits for a GPU
        seconds.append(time.perf_counter() - started)
    print(json.dumps({"samples_per_second": BATCH / statistics.median(seconds[1:])}))


if __name__ == "__main__":
    cyclopts.run(main)
