"""`Predictor`: a model's answers for files, for one sample, or for a live stream."""

import os
from collections.abc import Callable
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.errors import SparringError
from sparring.runtime.decoding import decoder_for
from sparring.runtime.network import OnnxNetwork
from sparring.runtime.options import PredictOptions

if TYPE_CHECKING:
    import pandas as pd

    from sparring.runtime.stream import Stream


class Predictor:
    """Runs a file from `sparring export`, with no PyTorch.

    `threads` limits the cores that it uses. `false_alarms` is the share of usual samples to call unknown.
    """

    def __init__(
        self, model: str | os.PathLike[str], *, threads: int | None = None, false_alarms: float | None = None
    ) -> None:
        self.network, self._false_alarms = OnnxNetwork.load(model, threads), false_alarms
        self.spec, self.decoder = self.network.spec, decoder_for(self.network.decoding, false_alarms)
        self._windows_of: Callable[[Any, float | None], np.ndarray] = getattr(self, f"_from_{self.spec.kind}")

    def __call__(self, sample: Any, rate: float | None = None) -> dict[str, Any]:
        """The answer for one sample, with the keys of `predict`'s columns.

        A sample is a window shaped (channels, steps); a sound at `rate`, shaped (frames,) or (frames, channels);
        a picture as a file's name or bytes, a Pillow image or a (height, width, bands) array; or a text.
        """
        windows = self._windows_of(sample, rate)
        arrays = self.network.run(windows)
        return self.decoder.row(arrays if len(windows) == 1 else self.decoder.pooled(arrays, np.zeros(len(windows))))

    def predict(self, data: Any, out: str | os.PathLike[str] | None = None, **options: Any) -> "pd.DataFrame":
        """As `sparring.predict`: a row for each sample of files, folders or arrays, or with `events` for each event."""
        from sparring.runtime.predicting import check_output, predict_with

        chosen = self._options(options)
        check_output(out, chosen, data)
        return predict_with(self.network, data, out, chosen)

    def stream(self, **options: Any) -> "Stream":
        """Start on a live recording. It takes `rate`, `hop`, `scale`, `events`, `shortest` and `background`."""
        from sparring.runtime.stream import Stream

        return Stream(self.network, self._options(options))

    def _options(self, given: dict[str, Any]) -> PredictOptions:
        given.setdefault("false_alarms", self._false_alarms)
        return PredictOptions(**given)

    def _from_series(self, sample: Any, rate: float | None) -> np.ndarray:
        spec, window = self.spec, np.asarray(sample, np.float32)
        shape = (spec.shape[0], spec.window or spec.shape[-1])
        if window.shape != shape or rate not in (None, spec.rate):
            raise SparringError(
                f"One window is {shape[0]} channels by {shape[1]} steps at the model's rate, not {window.shape}. "
                "`stream` and `predict` cut and resample recordings."
            )
        if spec.paper or spec.reading.scale or spec.reading.ignore_columns or not isfinite(np.vdot(window, window)):
            from sparring.runtime.stream import sensor_inputs

            return sensor_inputs(window[None], spec)
        return window[None]

    def _from_audio(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data.audio.log_mel import front_end
        from sparring.data.audio.windowing import windows_of

        if not np.size(sample):
            raise SparringError("The sound is empty.")
        cut = windows_of(sample, rate or self.spec.rate or 1, self.spec)
        return np.concatenate([front_end(windows.waves, self.spec) for windows in cut])

    def _from_image(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data.images.fitting import image_input

        return image_input(os.fspath(sample) if isinstance(sample, os.PathLike) else sample, self.spec)[None]

    def _from_text(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data import load

        return load([sample], spec=self.spec).batch(slice(1))
