"""What audio and sensor series share: a time axis, and values with no fixed range."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sparring.modalities import drawing
from sparring.modalities.matching import shifted_match
from sparring.modalities.modality import STANDARDISE, Modality
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import drifting_noise

_SKETCH = (3, 40)


class Signal(Modality):
    def published_expert_views(self) -> list[Stage]:
        return [STANDARDISE, *(stage("mask", widest=0.625, axis=axis) for axis in (-1, -2))]

    def standardised_views(self) -> dict[str, Stage]:
        return super().standardised_views() | {
            "time-mask": stage("mask", widest=0.2),
            "frequency-mask": stage("mask", widest=0.2, axis=-2) if len(self.spec.shape) == 3 else stage("band_stop"),
            "jitter": stage("noise", budget=0.1, norm="l2"),
            "scaling": stage("channels", gain=0.2),
        }

    def student_views(self) -> list[Stage]:
        if len(self.spec.shape) == 2:
            return [stage("crop", sides=(0.8, 1.0), time_only=True)]
        masks = self.named_views("time-mask", "frequency-mask")
        return [stage("crop", sides=(0.75, 1.0), time_only=True), stage("channels", gain=0.1, offset=0.3), *masks]

    def from_unit(self, unit: Tensor, deviations: float) -> Tensor:
        return self.from_standard(deviations * unit - deviations / 2)

    def from_standard(self, values: Tensor) -> Tensor:
        """An input from values of about mean 0 and deviation 1."""
        shape = (-1, *[1] * (values.ndim - 2))
        return values * values.new_tensor(self.spec.std).view(shape) + values.new_tensor(self.spec.mean).view(shape)

    def made_up(self, count: int, device: Any = None) -> Tensor:
        return self.from_standard(drifting_noise(torch.empty(count, *self.spec.shape, device=device)))

    def sketch(self, x: Tensor) -> Tensor:
        """Of its spectrum, which a shift leaves as it is."""
        return F.adaptive_avg_pool2d(torch.fft.rfft(self.comparable(x)).abs().sqrt(), _SKETCH).flatten(1)

    def comparable(self, x: Tensor) -> Tensor:
        return x.flatten(1, -2)

    def match(self, first: Tensor, second: Tensor) -> Tensor:
        return shifted_match(first, second)

    def picture(self, x: np.ndarray) -> str:
        standard = self.in_deviations(x - np.reshape(self.spec.mean, (-1, *[1] * (x.ndim - 1))))
        return drawing.traces(standard) if x.ndim == 2 else drawing.spectrogram((standard + 2) / 5, "magma")

    def change_picture(self, delta: np.ndarray) -> str:
        if delta.ndim == 2:
            return drawing.traces(self.in_deviations(delta))
        return drawing.spectrogram(0.5 + delta / (2 * np.abs(delta).max() + 1e-12), "coolwarm")
