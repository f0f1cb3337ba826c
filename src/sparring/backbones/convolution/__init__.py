"""Convolutions that need fewer operations than the direct one."""

from sparring.backbones.convolution.layer import FastConv2d, padded_conv, use_fast_convolutions

__all__ = ["FastConv2d", "padded_conv", "use_fast_convolutions"]
