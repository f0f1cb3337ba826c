"""Winograd's minimal filtering along one axis, as matrices (Lavin and Gray, 2016).

A tile of outputs is `after @ ((weights @ kernel) * (before @ inputs))`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, coo_array

TILE = 4
# Small points whose products are exact in binary keep the rounding error low.
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
MOST_TAPS = len(_POINTS) + 2 - TILE


class Axis(NamedTuple):
    size: int
    """Of the input."""
    enlarged: int
    """The size after nearest-neighbour resizing, which comes before the padding."""
    padding: int
    mode: str
    kernel: int
    stride: int

    @property
    def outputs(self) -> int:
        return (self.enlarged + 2 * self.padding - self.kernel) // self.stride + 1


class Transforms(NamedTuple):
    before: np.ndarray
    """(points, tiles, inputs), with resizing and padding folded in."""
    weights: np.ndarray
    """(points, kernel)"""
    after: np.ndarray
    """(points, tiles, outputs)"""


def _toom_cook(tile: int, taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`before`, `weights` and `after` of one tile at stride 1, each with a row for each point."""
    if taps == 1:
        return np.eye(tile), np.ones((tile, 1)), np.eye(tile)
    count = tile + taps - 1

    def powers(terms: int) -> np.ndarray:
        at_infinity = np.eye(terms)[-1:]
        return np.vstack([np.vander(_POINTS[: count - 1], terms, increasing=True), at_infinity])

    before = np.linalg.inv(powers(count)).T
    scale = np.abs(before).max(1, keepdims=True)
    return (before / scale).round(12), powers(taps) * scale, powers(tile)


def _strided(tile: int, kernel: int, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A strided convolution is the sum of plain ones, each on every `stride`-th input and tap."""
    phases = range(min(stride, kernel))
    before, weights, after = zip(*(_toom_cook(tile, len(range(p, kernel, stride))) for p in phases), strict=True)

    def interleaved(blocks: tuple[np.ndarray, ...]) -> np.ndarray:
        places = np.concatenate([phase + stride * np.arange(block.shape[1]) for phase, block in enumerate(blocks)])
        return np.asarray(block_diag(list(map(coo_array, blocks))) @ np.eye(places.max() + 1)[places])

    return interleaved(before), interleaved(weights), np.vstack(after)


@lru_cache(256)
def transforms(axis: Axis) -> Transforms:
    tile = min(TILE, axis.outputs)
    before, weights, after = _strided(tile, axis.kernel, axis.stride)
    tiles, span = -(-axis.outputs // tile), before.shape[1]
    resizing = np.eye(axis.size)[np.arange(axis.enlarged) * axis.size // axis.enlarged]
    mode = {"replicate": "edge", "circular": "wrap"}.get(axis.mode, axis.mode)
    padded = np.pad(resizing, ((axis.padding, axis.padding), (0, 0)), mode)  # type: ignore[call-overload]
    padded = np.pad(padded, ((0, tile * axis.stride), (0, 0)))
    windows = padded[np.arange(tiles)[:, None] * tile * axis.stride + np.arange(span)]
    before = (before @ windows).swapaxes(0, 1).round(10)
    after = (after @ np.eye(tiles * tile, axis.outputs).reshape(tiles, tile, -1)).swapaxes(0, 1)
    # Doubling repeats each input, which cancels one of the points.
    used = before.any((1, 2))
    return Transforms(before[used], weights[used], after[used])
