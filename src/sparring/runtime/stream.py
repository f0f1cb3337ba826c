"""Answers for a recording that is still being made."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparring.data.audio import log_mel, pieces
from sparring.data.sensors import front_end, units
from sparring.data.spec import InputSpec
from sparring.errors import SparringError
from sparring.runtime.decoding import decoder_for
from sparring.runtime.events import EventFinder, EventRules, hop_for
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions

Answer = dict[str, Any]


class Stream:
    """Made by `Predictor.stream`. Memory stays constant, and how the recording is chunked changes no answer."""

    def __init__(self, network: Network, options: PredictOptions) -> None:
        spec, self._network = network.spec, network
        self._decoder = decoder_for(network.decoding, options.false_alarms)
        if spec.kind not in ("audio", "series"):
            raise SparringError("A stream is of sound or of sensor rows. Call the predictor on each picture or text.")
        hop = options.hop or (hop_for(spec) if options.events else None)
        self._cutter: Any
        if spec.kind == "audio":
            from sparring.data.audio.windowing import Windower

            self._spec = replace(spec, stride=pieces.checked_stride(hop) if hop else spec.stride)
            self._cutter = Windower(self._spec, options.rate or spec.rate or 1)
        else:
            from sparring.data.sensors.live import Cutter

            if hop and hop != int(hop):
                raise SparringError(f"For sensors, --hop is a whole number of steps, not {hop:g}.")
            self._spec = replace(spec, hop=int(hop) if hop else spec.hop)
            self._cutter = Cutter(self._spec, options.rate, options.scale, self._decoder.task != "anomaly")
        self._rules = EventRules(self._spec, network.decoding, options) if options.events else None
        self._finder = self._rules and EventFinder(self._rules)
        self._closed = False

    def push(self, chunk: Any, seconds: Any = None) -> list[Answer]:
        """The windows, or the events, that this chunk completes. Each has `start`, `end` and `predict`'s columns.

        A chunk is (rows, channels) of sensors, with each row's time in `seconds` if they are uneven; or
        (frames,) or (frames, channels) of sound.
        """
        if self._closed:
            raise SparringError("This stream is closed. Start another with `stream`.")
        if self._spec.kind == "audio":
            return self._answers(*self._cutter.push(chunk))
        rows = np.asarray(chunk)
        if rows.ndim == 1:
            rows = rows[:, None] if self._spec.shape[0] == 1 or not len(rows) else rows[None]
        if not len(rows):
            return []
        return self._answers(*self._cutter.push(rows, None if seconds is None else np.atleast_1d(seconds)))

    def close(self) -> list[Answer]:
        """What is left when the recording ends."""
        if self._closed:
            return []
        self._closed = True
        rest = self._answers(*(self._cutter.finish() if self._spec.kind == "audio" else self._cutter.close()))
        return rest + (self._finder.close() if self._finder else [])

    def _answers(self, windows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[Answer]:
        """One window at a time, since the last bits of a batch's outputs depend on its size."""
        spec, rules, answers = self._spec, self._rules, []
        for window, start, end in zip(windows, starts.tolist(), ends.tolist(), strict=True):
            inputs = log_mel.front_end(window[None], spec) if spec.kind == "audio" else _complete(window[None], spec)
            arrays = self._network.run(inputs)
            if rules and self._finder:
                answers += self._finder.push(start, end, rules.evidence(arrays)[0], rules.loud(inputs[0]))
            else:
                answers.append({"start": start, "end": end} | self._decoder.row(arrays))
        return answers


def sensor_inputs(windows: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Windows as recorded, to what the network takes."""
    blank = np.isin(units.channel_names(spec), spec.reading.ignore_columns or ())
    factors = np.where(blank, np.nan, units.factors(spec.reading.scale or (), spec))
    return _complete(windows * factors[:, None], spec)


def _complete(windows: np.ndarray, spec: InputSpec) -> np.ndarray:
    inputs = front_end.front_end(windows, spec)
    if np.isfinite(inputs).all():
        return inputs
    return np.where(np.isfinite(inputs), inputs, np.array(spec.mean, np.float32).reshape(-1, *[1] * (inputs.ndim - 2)))
