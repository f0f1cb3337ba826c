"""One class for each kind of data: how a sample, a live recording or a pipe becomes a network's input.

Each imports its reader's libraries on use, so that a predictor starts quickly.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from io import BufferedIOBase
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from sparring.data.audio import log_mel, pieces
from sparring.data.sensors import units
from sparring.data.sensors.front_end import front_end, window_of
from sparring.data.spec import InputSpec
from sparring.errors import SparringError
from sparring.runtime.events import EventRules, SoundRules
from sparring.runtime.options import PCM_TYPES, PredictOptions
from sparring.settings import Reading

Windows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Their values, starts and ends."""
Chunks = Iterator[tuple[np.ndarray, np.ndarray | None]]
"""Each with its rows' times, if it has any."""

_HOPS_IN_A_WINDOW = 8
_BLOCK = 1 << 16
_CONTAINERS = (b"RIFF", b"RF64", b"fLaC", b"OggS")
_NO_EVENTS = "Events are for recordings of sound or sensors."
_NO_STREAM = "A stream is of sound or of sensor rows. Call the predictor on each picture or text."


class Live(NamedTuple):
    """Cuts a recording as it arrives."""

    spec: InputSpec
    push: Callable[[Any, Any], Windows]
    close: Callable[[], Windows]
    inputs: Callable[[np.ndarray, InputSpec], np.ndarray]
    """From its windows to the network's."""


class Feed:
    """Bound to one model's input. As it stands, of data that has no time."""

    def __init__(self, spec: InputSpec) -> None:
        self.spec = spec

    def inputs(self, sample: Any, rate: float | None) -> np.ndarray:
        """The windows of one sample."""
        raise NotImplementedError

    def event_hop(self) -> float:
        """Events need windows closer together than a model's own. In the unit of `--hop`."""
        raise SparringError(_NO_EVENTS)

    def event_rules(self, decoding: dict[str, Any], options: PredictOptions) -> EventRules:
        raise SparringError(_NO_EVENTS)

    def live(self, options: PredictOptions, task: str) -> Live:
        raise SparringError(_NO_STREAM)

    def chunks(self, pipe: BufferedIOBase, options: PredictOptions) -> Chunks:
        raise SparringError(_NO_STREAM)

    def _live_hop(self, options: PredictOptions) -> float | None:
        return options.hop or (self.event_hop() if options.events else None)


class ImageFeed(Feed):
    def inputs(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data.images.fitting import image_input

        return image_input(os.fspath(sample) if isinstance(sample, os.PathLike) else sample, self.spec)[None]


class TextFeed(Feed):
    def inputs(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data import load

        return load([sample], spec=self.spec).batch(slice(1))


class AudioFeed(Feed):
    def inputs(self, sample: Any, rate: float | None) -> np.ndarray:
        from sparring.data.audio.windowing import windows_of

        if not np.size(sample):
            raise SparringError("The sound is empty.")
        cut = windows_of(sample, rate or self.spec.rate or 1, self.spec)
        return np.concatenate([log_mel.front_end(windows.waves, self.spec) for windows in cut])

    def event_hop(self) -> float:
        samples = round(pieces.window_samples(self.spec) / _HOPS_IN_A_WINDOW)
        return max(samples / (self.spec.rate or 1), pieces.SHORTEST_HOP)

    def event_rules(self, decoding: dict[str, Any], options: PredictOptions) -> EventRules:
        return SoundRules(self.spec, decoding, options)

    def live(self, options: PredictOptions, task: str) -> Live:
        from sparring.data.audio.windowing import Windower

        hop = self._live_hop(options)
        spec = replace(self.spec, stride=pieces.checked_stride(hop)) if hop else self.spec
        windower = Windower(spec, options.rate or spec.rate or 1)
        return Live(spec, lambda chunk, seconds: windower.push(chunk), windower.finish, log_mel.front_end)

    def chunks(self, pipe: BufferedIOBase, options: PredictOptions) -> Chunks:
        if not options.rate:
            raise SparringError("Raw sound does not state its rate. Give it with --rate, such as --rate 16000.")
        kind = np.dtype(PCM_TYPES[options.pcm])
        frame, held = kind.itemsize * options.pcm_channels, pipe.read(4)
        if held in _CONTAINERS:
            raise SparringError(
                "Standard input takes raw samples with no header, as from `arecord -t raw` or `ffmpeg -f s16le`."
            )
        while block := pipe.read1(_BLOCK):
            held += block
            whole = len(held) - len(held) % frame
            yield np.frombuffer(held[:whole], kind).reshape(-1, options.pcm_channels), None
            held = held[whole:]


class SeriesFeed(Feed):
    def inputs(self, sample: Any, rate: float | None) -> np.ndarray:
        spec, window = self.spec, np.asarray(sample, np.float32)
        shape = (spec.shape[0], window_of(spec))
        if window.shape != shape or rate not in (None, spec.rate):
            raise SparringError(
                f"One window is {shape[0]} channels by {shape[1]} steps at the model's rate, not {window.shape}. "
                "`stream` and `predict` cut and resample recordings."
            )
        if spec.paper or spec.reading.scale or spec.reading.ignore_columns or not isfinite(np.vdot(window, window)):
            blank = np.isin(units.channel_names(spec), spec.reading.ignore_columns or ())
            factors = np.where(blank, np.nan, units.factors(spec.reading.scale or (), spec))
            return _filled(window[None] * factors[:, None], spec)
        return window[None]

    def event_hop(self) -> float:
        return max(window_of(self.spec) // _HOPS_IN_A_WINDOW, 1)

    def event_rules(self, decoding: dict[str, Any], options: PredictOptions) -> EventRules:
        return EventRules(self.spec, decoding, options)

    def live(self, options: PredictOptions, task: str) -> Live:
        from sparring.data.sensors.live import Cutter

        if (hop := self._live_hop(options)) and hop != int(hop):
            raise SparringError(f"For sensors, --hop is a whole number of steps, not {hop:g}.")
        spec = replace(self.spec, hop=int(hop)) if hop else self.spec
        cutter = Cutter(spec, options.rate, options.scale, guarded=task != "anomaly")

        def push(chunk: Any, seconds: Any) -> Windows:
            if not len(rows := np.asarray(chunk)):
                return np.empty(0), np.empty(0), np.empty(0)
            if rows.ndim == 1:
                rows = rows[:, None] if spec.shape[0] == 1 else rows[None]
            return cutter.push(rows, None if seconds is None else np.atleast_1d(seconds))

        return Live(spec, push, cutter.close, _filled)

    def chunks(self, pipe: BufferedIOBase, options: PredictOptions) -> Chunks:
        from sparring.data.sensors.piped import rows_from

        return rows_from(pipe, self.spec, Reading(**options.chosen() | {"background": None}))


def _filled(windows: np.ndarray, spec: InputSpec) -> np.ndarray:
    """Sensor windows as the network takes them, with a channel's mean for what is missing."""
    inputs = front_end(windows, spec)
    if np.isfinite(inputs).all():
        return inputs
    return np.where(np.isfinite(inputs), inputs, np.array(spec.mean, np.float32).reshape(-1, *[1] * (inputs.ndim - 2)))


_FEEDS = {"image": ImageFeed, "audio": AudioFeed, "series": SeriesFeed, "text": TextFeed}


def feed_of(spec: InputSpec) -> Feed:
    return _FEEDS[spec.kind](spec)
