"""Convolutions that need fewer operations than the direct one."""

from sparring.networks.convolution.layer import FastConv2d, use_fast_convolutions

__all__ = ["FastConv2d", "use_fast_convolutions"]
