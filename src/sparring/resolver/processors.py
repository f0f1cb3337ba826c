"""What a Hugging Face image processor does, found by showing it pictures.

Processors name their steps in many ways: some swap channels, normalise twice or not at all, or crop by a rule of
their own. All of them resize, crop and then map each channel linearly, and that can be measured.
"""

from typing import Any

import numpy as np
from PIL import Image

from sparring.data import InputSpec

_RAMP = 256


def _shown(processor: Any, pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(np.ascontiguousarray(pixels, np.uint8))
    return np.asarray(processor(picture, return_tensors="np")["pixel_values"][0], np.float64)


def measured_spec(processor: Any) -> tuple[InputSpec, list[int] | None]:
    """The spec that reads pictures as `processor` would, and the order of its channels if that is not RGB."""
    black, *primaries = (_shown(processor, np.full((_RAMP, _RAMP, 3), colour)) for colour in 255 * np.eye(4, 3, -1))
    channels, height, width = black.shape
    zero = black[:, height // 2, width // 2]
    gains = np.stack([each[:, height // 2, width // 2] - zero for each in primaries])
    order = np.abs(gains).argmax(0) if channels == 3 else np.arange(channels)
    std, back = 1 / gains.sum(0), order.argsort()
    mean, std = (tuple(float(f"{value:.6g}") + 0.0 for value in each[back]) for each in (-zero * std, std))
    resample = Image.Resampling(int(getattr(processor, "resample", None) or Image.Resampling.NEAREST)).name.lower()
    crop = _crop(processor, gains.sum(0)[0], height)
    spec = InputSpec("image", (channels, height, width), mean, std, resample=resample, crop=crop)
    return spec, None if order.tolist() == sorted(order) else order.tolist()


def _crop(processor: Any, gain: float, height: int) -> float | None:
    """The share of a wide picture's height that is kept, unless all of the picture is squeezed into the frame."""
    ramp = np.arange(_RAMP)[:, None, None] + np.zeros((1, 2 * _RAMP, 3))
    down = _shown(processor, ramp)[0]
    across = _shown(processor, ramp[:, :_RAMP].swapaxes(0, 1).repeat(2, 1))[0]
    kept_down, kept_across = (_rise(line) / gain for line in (down.mean(1), across.mean(0)))
    if kept_down > 0.98 and kept_across > 0.98 and down.shape[0] == height and down.shape[1] < 2 * height:
        return None
    return min(height / round(height / kept_down), 1.0)


def _rise(line: np.ndarray) -> float:
    """From end to end of a line, by its slope in the middle, and as a share of the ramp's 256 steps."""
    places = np.arange(len(line))[len(line) // 8 : len(line) - len(line) // 8]
    return float(np.polyfit(places, line[places], 1)[0] * len(line) * (_RAMP - 1) / _RAMP)
