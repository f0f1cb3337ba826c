"""What audio and sensor series share: a time axis, and values with no fixed range."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.modalities import drawing
from sparring.modalities.modality import STANDARDISE, Modality
from sparring.views.pipeline import Stage, stage
from sparring.views.priors import drifting_noise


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

    def made_up(self, count: int, device: Any = None) -> Tensor:
        return self.from_unbounded(drifting_noise(torch.empty(count, *self.spec.shape, device=device)))

    def picture(self, x: np.ndarray) -> str:
        standard = self.in_deviations(x - np.reshape(self.spec.mean, (-1, *[1] * (x.ndim - 1))))
        return drawing.traces(standard) if x.ndim == 2 else drawing.spectrogram((standard + 2) / 5, "magma")

    def change_picture(self, delta: np.ndarray) -> str:
        if delta.ndim == 2:
            return drawing.traces(self.in_deviations(delta))
        return drawing.spectrogram(0.5 + delta / (2 * np.abs(delta).max() + 1e-12), "coolwarm")
