"""The viewmaker: a network that perturbs its input within a budget (Tamkin, Wu and Goodman, 2021)."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution import padded_conv
from sparring.backbones.layout import as_planes
from sparring.options import MAX_BLOCKS
from sparring.views.budget import Budgeted, Norm, project
from sparring.views.dct import dct

_reflected_conv = partial(padded_conv, padding_mode="reflect")


def _with_noise(h: Tensor) -> Tensor:
    noise = torch.rand(len(h), 1, *h.shape[2:], device=h.device, dtype=h.dtype)
    return as_planes(torch.cat([h, noise], 1))


class _InstanceNorm(nn.GroupNorm):
    """Instance normalisation as one group a channel: unlike `nn.InstanceNorm2d`, it stays channels-last."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels)

    def forward(self, h: Tensor) -> Tensor:
        return super().forward(h) if h[0, 0].numel() > 1 else h


class Viewmaker(Budgeted):
    """Returns a random, learned view of each sample: `x` plus a perturbation of size `budget`.

    The defaults are the published network. Train it to raise the loss that your encoder lowers, by giving
    its optimiser `maximize=True`.

    Args:
        channels: Channels of the input.
        dims: 2 for (n, C, H, W), 1 for (n, C, T). Any size works.
        budget: Mean absolute change (l1) or root mean square change (l2), in the input's units.
        norm: How the budget is measured.
        clamp: Keep views in [0, 1]. For images only.
        blocks: Residual blocks, 0 to 5.
        width: Channels of the first layer; each halving of the resolution doubles them.
        halvings: How many times the network halves the resolution.
        kernel: Size of the first and last layers' kernels.
        frequency_domain: Make and measure the perturbation on the input's cosine transform.
        downsample: Work at 1/`downsample` of the resolution, and enlarge the perturbation.
    """

    def __init__(
        self,
        channels: int = 3,
        *,
        dims: int = 2,
        budget: float = 0.05,
        norm: Norm = "l1",
        clamp: bool = False,
        blocks: int = 3,
        width: int = 32,
        halvings: int = 2,
        kernel: int = 9,
        frequency_domain: bool = False,
        downsample: int = 1,
    ) -> None:
        super().__init__(budget, clamp)
        if not 0 <= blocks <= MAX_BLOCKS:
            raise ValueError(f"blocks must be 0 to {MAX_BLOCKS}, not {blocks}")
        if dims not in (1, 2) or norm not in ("l1", "l2") or downsample < 1:
            raise ValueError("dims must be 1 or 2, norm 'l1' or 'l2', and downsample at least 1")
        self.channels, self.dims, self.norm = channels, dims, norm
        self.frequency_domain, self.downsample = frequency_domain, downsample

        def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
            conv = _reflected_conv(inputs, outputs, size, stride, dims)
            return nn.Sequential(conv, _InstanceNorm(outputs), nn.ReLU(inplace=True))

        widths = [width << level for level in range(halvings + 1)]
        self.entry = layer(channels + 1, width, kernel)
        self.down = nn.ModuleList(layer(w, 2 * w, stride=2) for w in widths[:-1])
        # Each block's noise channel stays in the residual stream, which so grows by one.
        grown = [widths[-1] + 1 + index for index in range(blocks)]
        self.blocks = nn.ModuleList(nn.Sequential(*layer(w, w), *layer(w, w)[:-1]) for w in grown)
        widths[-1] += blocks
        self.up = nn.ModuleList(layer(widths[i + 1], widths[i]) for i in reversed(range(halvings)))
        self.exit = _reflected_conv(widths[0], channels, kernel, 1, dims)
        self.to(memory_format=torch.channels_last)

    def raw_change(self, x: Tensor) -> Tensor:
        """The network's output for 4-D `x`, before it is scaled to the budget."""
        h = self.entry(_with_noise(x))
        sizes = []
        for layer in self.down:
            sizes.append(h.shape[2:])
            h = layer(h)
        for block in self.blocks:
            h = _with_noise(h)
            h = h + block(h)
        for layer in self.up:
            conv, norm, relu = layer.children()
            h = relu(norm(conv(h, sizes.pop())))
        return self.exit(h).tanh()

    def perturbation(self, x: Tensor) -> Tensor:
        if x.ndim != self.dims + 2 or x.shape[1] != self.channels:
            axes = "T" if self.dims == 1 else "H, W"
            raise ValueError(f"expected input of shape (n, {self.channels}, {axes}), not {tuple(x.shape)}")
        small = as_planes(x)
        size = small.shape[2:]
        if self.downsample > 1:
            small = F.interpolate(small, [math.ceil(side / self.downsample) for side in size], mode="bilinear")
        delta = self.raw_change(dct(small) if self.frequency_domain else small)
        if self.frequency_domain:
            # The transform is orthonormal, so coefficients keep the input's units.
            delta = dct(project(delta, self.budget, self.norm), inverse=True)
        if self.downsample > 1:
            delta = F.interpolate(delta, size, mode="bilinear")
        if not self.frequency_domain:
            delta = project(delta, self.budget, self.norm)
        return delta.reshape(x.shape)
