"""What a network gets of a window of steps: the steps, or the paper preset's spectrograms."""

from dataclasses import replace

import numpy as np

from sparring.data.sensors.spectrograms import PAPER_SIDE, spectrograms
from sparring.data.spec import InputSpec, unmeasured


def series_spec(channels: int, steps: int, paper: bool, model: InputSpec | None) -> InputSpec:
    """A spec for windows of this length: the model's, if there is one."""
    shape = (channels, PAPER_SIDE, PAPER_SIDE) if paper else (channels, steps)
    if model is None:
        return unmeasured("series", shape, paper=paper, window=steps, whole=True)
    if steps == window_of(model):
        return model
    return replace(model, shape=shape, window=steps, hop=None)


def window_of(spec: InputSpec) -> int:
    return spec.window or spec.shape[-1]


def front_end(windows: np.ndarray, spec: InputSpec) -> np.ndarray:
    """`windows` is (n, channels, time)."""
    return spectrograms(windows) if spec.paper else windows
