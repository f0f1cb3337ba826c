"""An `nn.Conv2d` that picks the cheapest way to its result from the shapes at hand."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sparring.backbones.convolution.transforms import MOST_TAPS, Axis, transforms
from sparring.backbones.convolution.wide import few_outputs
from sparring.backbones.convolution.winograd import winograd
from sparring.backbones.layout import extent

# Costs in the time of one multiply-add of a large matrix product, fitted on AVX2.
_TRANSFORMED_VALUE, _TRANSFORMED_WEIGHT, _CALL = 40, 90, 20_000_000
# The direct gradients are slower than the direct forward pass, which Winograd's are not.
_DIRECT_TRAINING, _DIRECT_INFERENCE = 1.1, 0.85
_LARGEST_SIDE, _LARGEST_AREA = 512, 128 * 128
_FEW_OUTPUTS, _WIDEST_SHIFTED = 4, 64


class FastConv2d(nn.Conv2d):
    """It has the weights and, to rounding, the results of `nn.Conv2d`. Only eager float32 on a CPU differs."""

    def forward(self, x: Tensor, size: Sequence[int] | None = None) -> Tensor:
        """With `size`, `x` is first enlarged to it by nearest neighbours."""
        special = self._may_differ(x)
        if special and (axes := self._winograd_axes(x, size or x.shape[2:])):
            return self._biased(winograd(x, self.weight, *axes))
        x = x if size is None else F.interpolate(x, size)
        if special and self._has_few_outputs(x):
            return self._biased(few_outputs(x, self.weight, self._paddings(), self._mode(x.shape[2:])))
        if self._crashes_onednn(x):
            return F.conv2d(x[..., :: self.stride[0], :: self.stride[1]], self.weight, self.bias, groups=self.groups)
        if self.padding_mode == "zeros":
            return super().forward(x)
        padded = F.pad(x, self._reversed_padding_repeated_twice, self._mode(x.shape[2:]))
        return F.conv2d(padded, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)

    def _may_differ(self, x: Tensor) -> bool:
        if torch.compiler.is_compiling() or torch.jit.is_tracing() or type(x) is not Tensor:
            return False
        plain = self.groups == 1 and self.dilation == (1, 1) and not isinstance(self.padding, str)
        fits = x.ndim == 4 and x.shape[1] == self.in_channels and x.numel() > 0
        return plain and fits and x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")

    def _crashes_onednn(self, x: Tensor) -> bool:
        """Its gradient of a strided 1x1 convolution corrupts memory when channels-last channels are few."""
        pointwise = self.kernel_size == (1, 1) and self.padding == (0, 0)
        return x.is_cpu and pointwise and self.stride != (1, 1) and self.in_channels < 16

    def _has_few_outputs(self, x: Tensor) -> bool:
        wide = self.stride == (1, 1) and min(self.kernel_size) > MOST_TAPS and x.shape[3] <= _WIDEST_SHIFTED
        return wide and self.out_channels <= _FEW_OUTPUTS < self.in_channels // 4

    def _paddings(self) -> tuple[int, int]:
        return int(self.padding[0]), int(self.padding[1])

    def _mode(self, size: Sequence[int]) -> str:
        """A side too short to reflect repeats its edge."""
        if self.padding_mode == "reflect" and any(p >= side for p, side in zip(self._paddings(), size, strict=True)):
            return "replicate"
        return "constant" if self.padding_mode == "zeros" else self.padding_mode

    def _biased(self, y: Tensor) -> Tensor:
        return y if self.bias is None else y.add_(self.bias[:, None, None])

    def _winograd_axes(self, x: Tensor, size: Sequence[int]) -> tuple[Axis, Axis] | None:
        """The two axes, if Winograd is estimated to be the faster."""
        if not 1 < max(self.kernel_size) <= MOST_TAPS or max(size) > _LARGEST_SIDE or size[0] * size[1] > _LARGEST_AREA:
            return None
        modes = [self._mode(size)] * 2
        rows, columns = map(
            Axis, x.shape[2:], size, self._paddings(), modes, self.kernel_size, self.stride, strict=True
        )
        if min(rows.outputs, columns.outputs) < 1:
            return None
        down, across = transforms(rows).before, transforms(columns).before
        pairs, channels = self.in_channels * self.out_channels, self.in_channels + self.out_channels
        tiles = len(x) * down.shape[1] * across.shape[1]
        a_point = tiles * (pairs + _TRANSFORMED_VALUE * channels) + _TRANSFORMED_WEIGHT * pairs
        direct: float = len(x) * rows.outputs * columns.outputs * self.weight.numel()
        direct *= _DIRECT_TRAINING if torch.is_grad_enabled() and self.weight.requires_grad else _DIRECT_INFERENCE
        if self.padding_mode != "zeros":
            direct += 2 * _TRANSFORMED_VALUE * len(x) * self.in_channels * size[0] * size[1]
        return (rows, columns) if len(down) * len(across) * a_point + _CALL < direct else None


def padded_conv(inputs: int, outputs: int, kernel: int, stride: int, dims: int, **options: Any) -> FastConv2d:
    """For planes, or with `dims` 1 for series. At stride 1 it keeps their size."""
    padding = extent(kernel // 2, dims, rows=0)
    return FastConv2d(inputs, outputs, extent(kernel, dims), extent(stride, dims), padding, **options)


def use_fast_convolutions(network: nn.Module) -> None:
    """Turn every plain `nn.Conv2d` of `network` into a `FastConv2d`."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d:
            layer.__class__ = FastConv2d
