"""`Predictor`: a model's answers for files, for one sample, or for a live stream."""

from __future__ import annotations  # so that `inspect.signature` needs none of the late imports

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.runtime.decoding import decoder_for
from sparring.runtime.feeds import feed_of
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
        self._feed = feed_of(self.spec)

    def __call__(self, sample: Any, rate: float | None = None) -> dict[str, Any]:
        """The answer for one sample, with the keys of `predict`'s columns.

        A sample is a window shaped (channels, steps); a sound at `rate`, shaped (frames,) or (frames, channels);
        a picture as a file's name or bytes, a Pillow image or a (height, width, bands) array; or a text.
        """
        windows = self._feed.inputs(sample, rate)
        arrays = self.network.run(windows)
        return self.decoder.row(arrays if len(windows) == 1 else self.decoder.pooled(arrays, np.zeros(len(windows))))

    def predict(self, data: Any, out: str | os.PathLike[str] | None = None, **options: Any) -> pd.DataFrame:
        """As `sparring.predict`: a row for each sample of files, folders or arrays, or with `events` for each event."""
        from sparring.runtime.predicting import check_output, predict_with

        chosen = self._options(options)
        check_output(out, chosen, data)
        return predict_with(self.network, data, out, chosen)

    def stream(self, **options: Any) -> Stream:
        """Start on a live recording. It takes `rate`, `hop`, `scale`, `events`, `shortest` and `background`."""
        from sparring.runtime.stream import Stream

        return Stream(self.network, self._options(options))

    def _options(self, given: dict[str, Any]) -> PredictOptions:
        given.setdefault("false_alarms", self._false_alarms)
        return PredictOptions(**given)
