"""Other libraries on the same data. They need the `peers` extra."""

import time
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

import sparring
from sparring.data import Samples

Embedder = Callable[[Tensor], Tensor]


def minirocket(samples: Samples, seed: int) -> Embedder:
    """aeon's MiniRocket with its defaults. It does not train, so it takes no time limit. Mel bands are channels."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    def series(x: np.ndarray) -> np.ndarray:
        return x.reshape(len(x), -1, x.shape[-1])

    fitted = MiniRocket(random_state=seed).fit(series(samples.batch(slice(None))))
    return lambda x: torch.from_numpy(fitted.transform(series(x.numpy())))


class _Pictures(torch.utils.data.Dataset):
    def __init__(self, samples: Samples, transform: Callable[[Image.Image], list[Tensor]]) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, row: int) -> list[Tensor]:
        pixels = (255 * self.samples.batch(np.array([row]))[0]).round().astype(np.uint8)
        return self.transform(Image.fromarray(pixels.transpose(1, 2, 0).squeeze()).convert("RGB"))


def lightly(samples: Samples, seed: int, minutes: float, our_encoder: bool) -> Embedder:
    """lightly's SimCLR example, with momentum added: on its ResNet-18, or on our default encoder and its start."""
    import torchvision
    from lightly.loss import NTXentLoss
    from lightly.models.modules import SimCLRProjectionHead
    from lightly.transforms import SimCLRTransform

    deadline = time.monotonic() + 60 * minutes
    torch.manual_seed(seed)
    start = sparring.pretrain(samples, steps=0, seed=seed, device="cpu")
    channels = samples.spec.shape[0] if our_encoder else 3
    if our_encoder:
        backbone, width, features = start.encoder, start.encoder.width, start.encoder.embed
    else:
        backbone = nn.Sequential(*list(torchvision.models.resnet18().children())[:-1], nn.Flatten())
        width, features = 512, backbone

    def prepared(x: Tensor) -> Tensor:
        return start.standardise(x[:, :channels].expand(-1, channels, -1, -1))

    network = nn.Sequential(backbone, SimCLRProjectionHead(width, 512, 128)).train()
    optimiser, criterion = torch.optim.SGD(network.parameters(), lr=0.06, momentum=0.9), NTXentLoss()
    transform = SimCLRTransform(input_size=samples.spec.shape[-1], gaussian_blur=0.0, normalize=None)
    loader = torch.utils.data.DataLoader(_Pictures(samples, transform), 256, shuffle=True, drop_last=True)
    while True:
        for views in loader:
            criterion(*(network(prepared(view)) for view in views)).backward()
            optimiser.step()
            optimiser.zero_grad()
            if time.monotonic() > deadline:
                network.eval()
                return lambda x: features(prepared(x))
