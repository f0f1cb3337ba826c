"""Merging and smoothing windows' answers into events, one window at a time and in constant memory."""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparring.data.audio.pieces import window_samples
from sparring.data.notes import some
from sparring.data.sensors.front_end import window_of
from sparring.data.sensors.windowing import hop_of
from sparring.data.spec import InputSpec
from sparring.errors import SparringError
from sparring.runtime.decoding import Arrays, ClassDecoder, TagDecoder, decoder_for
from sparring.runtime.options import PredictOptions

Event = dict[str, Any]

BACKGROUND_NAMES = ("background", "none", "nothing", "null", "silence", "background_noise", "no_event")
_SECOND_SOUND = 0.35
"""The probability from which a sound counts beside a likelier class."""
_FAINT_TAG, _CLEAR_TAG, _SURE_TAG = 0.15, 0.4, 0.75
"""A sound's tag lasts while it is over the first. It counts if its mean is over the second, or its peak the third."""
_STRANGE_SOUNDS = 0.001
_MOST_SMOOTHED_WINDOWS = 4
_CLEAR_DECIBELS, _LOUD_SHARE = 9, 0.3


class EventRules:
    """What counts as an event of one model; as it stands, of sensors. Times are in seconds."""

    hears = False
    """Whether `loud` needs the windows themselves."""
    least_confidence = 0.0

    def __init__(self, spec: InputSpec, decoding: dict[str, Any], options: PredictOptions) -> None:
        self._spec, self._decoder = spec, decoder_for(decoding, options.false_alarms)
        self._judge, self.names = self._decoder, self._decoder.event_names
        if not self.names:
            raise SparringError("Events need a model of classes, tags or anomalies, not of numbers.")
        rate = spec.rate or options.rate or 1
        self.window, self.hop = self._steps() / rate, spec.stride or hop_of(spec) / rate
        self.background = _background(self.names, options.background, spec.reading.background)
        durations, unlearned = decoding.get("durations", {}), (self._unlearned_shortest(), np.inf)
        short, self.usual = np.array([durations.get(str(name), unlearned) for name in self.names]).T
        longest = _MOST_SMOOTHED_WINDOWS * self.window
        self.shortest = np.minimum(self._part_found(short), longest)
        if options.shortest is not None:
            self.shortest = np.full(len(self.names), options.shortest)
        smoothed = max(self.shortest[~self.background].min(initial=longest), self.window) / 2
        self.reach = 0 if options.shortest == 0 else int(smoothed / self.hop / 2)
        """How many windows on each side of one are averaged with it."""

    def _steps(self) -> int:
        return window_of(self._spec)

    def _unlearned_shortest(self) -> float:
        """States such as walking last; what a tag or a class beside a background marks may be brief."""
        return 2 * self.window if self._decoder.exclusive and not self.background.any() else 0.0

    def _part_found(self, seconds: np.ndarray) -> np.ndarray:
        return seconds

    def evidence(self, arrays: Arrays) -> np.ndarray:
        """For each window, the probability of each name, and last whether the window is unknown."""
        unknown = self._judge.strangeness(arrays)["unknown"] * float(self._judge.threshold is not None)
        return self._decoder.evidence(arrays, unknown)

    def present(self, evidence: np.ndarray) -> np.ndarray:
        """Which names the smoothed evidence of one moment shows."""
        return np.zeros(len(self.names), bool) if evidence[-1] > 0.5 else self._shown(evidence[:-1]) & ~self.background

    def _shown(self, probabilities: np.ndarray) -> np.ndarray:
        if self._decoder.exclusive:
            return np.arange(len(probabilities)) == probabilities.argmax()
        return probabilities > 0.5

    def loud(self, inputs: np.ndarray) -> np.ndarray | None:
        """Which moments of one window stand out of it. None if none clearly do."""
        return None

    def narrowed(self, run: _Run, index: int) -> tuple[float, float]:
        """Every window that holds a brief event shows it, so the run is longer than the event."""
        length, usual = run.end - run.start, self.usual[index]
        spare = (length - max(length - self.window, min(usual, length))) / 2 if usual < self.window else 0
        return run.start + spare, run.end - spare


class SoundRules(EventRules):
    hears = True

    def __init__(self, spec: InputSpec, decoding: dict[str, Any], options: PredictOptions) -> None:
        super().__init__(spec, decoding, options)
        if self._decoder.threshold and isinstance(self._decoder, ClassDecoder):
            # Sounds that overlap, or a new backdrop, are a little strange to any model.
            self._judge = decoder_for(decoding, options.false_alarms or _STRANGE_SOUNDS)
            self._decoder = decoder_for(decoding | {"thresholds": None})
        if isinstance(self._decoder, TagDecoder):
            self.least_confidence = _CLEAR_TAG

    def _steps(self) -> int:
        return window_samples(self._spec)

    def _unlearned_shortest(self) -> float:
        return 0.0

    def _part_found(self, seconds: np.ndarray) -> np.ndarray:
        """A sound may pause, or be masked by another."""
        return seconds / 2

    def _shown(self, probabilities: np.ndarray) -> np.ndarray:
        if self._decoder.exclusive:
            return super()._shown(probabilities) | (probabilities > _SECOND_SOUND + 1 / len(probabilities) ** 2)
        return probabilities > (_FAINT_TAG if isinstance(self._decoder, TagDecoder) else 0.5)

    def loud(self, inputs: np.ndarray) -> np.ndarray | None:
        if self._spec.is_waveform:
            wave = inputs[0, : inputs.shape[1] // 64 * 64]
            power = np.square(wave).reshape(1, 64, -1).mean(2) + 1e-10
        else:
            power = 10 ** (inputs[0] / 10)
        floors = np.sort(power, axis=1)[:, power.shape[1] // 4, None]
        levels = 10 * np.log10((power / floors).mean(0))
        levels -= np.sort(levels)[len(levels) // 4]
        return levels > _LOUD_SHARE * min(levels.max(), 30) if levels.max() > _CLEAR_DECIBELS else None

    def narrowed(self, run: _Run, index: int) -> tuple[float, float]:
        if run.heard and run.heard != (run.start, run.end):
            return min(run.heard[0], run.start + self.window), max(run.heard[1], run.end - self.window)
        return super().narrowed(run, index)


def _background(names: list[Any], stated: str | None, stored: str | None) -> np.ndarray:
    keys = [str(name).casefold().strip("_").replace(" ", "_") for name in names]
    if stated is None:
        return np.array([key in BACKGROUND_NAMES or str(name) == stored for name, key in zip(names, keys, strict=True)])
    texts = list(map(str, names))
    wanted = [stated] if stated in texts else [name.strip() for name in stated.split(",") if name.strip()]
    if missing := set(wanted) - set(texts):
        raise SparringError(f"--background names {some(sorted(missing))}, but the classes are {some(texts, 12)}.")
    return np.isin(texts, wanted)


class _Window(NamedTuple):
    start: float
    end: float
    evidence: np.ndarray
    loud: np.ndarray | None


@dataclass
class _Run:
    """An event that may not be over yet."""

    start: float
    end: float
    last_clear: float
    peak: float = 0.0
    total: float = 0.0
    windows: int = 0
    heard: tuple[float, float] | None = None
    """The first and last moment of it that stood out."""


class EventFinder:
    """For one recording. Each window speaks for the moments that are nearer its middle than another window's."""

    _near: deque[_Window]
    _total: Any
    """Of the evidence of the windows that are near."""
    _waiting: int
    _decided: float | None
    """The time up to which moments have their names."""
    _runs: dict[int, _Run]

    def __init__(self, rules: EventRules) -> None:
        self._rules = rules
        self._restart()

    def push(self, start: float, end: float, evidence: np.ndarray, loud: np.ndarray | None = None) -> list[Event]:
        """The events that are now known to be over."""
        events = []
        if self._near and not self._near[-1].start < start <= self._near[-1].end + self._rules.hop:
            events = self.close()  # a gap, or a clock that starts again
        self._near.append(_Window(start, end, evidence, loud))
        self._total = self._total + evidence
        self._waiting += 1
        return events + self._decide() if self._waiting > self._rules.reach + 1 else events

    def close(self) -> list[Event]:
        events = []
        while self._waiting:
            events += self._decide()
        for index, run in self._runs.items():
            events += self._finished(index, run)
        self._restart()
        return events

    def _restart(self) -> None:
        self._near, self._total, self._waiting, self._decided, self._runs = deque(), 0.0, 0, None, {}

    def _decide(self) -> list[Event]:
        """For the oldest window that is waiting."""
        near, rules = self._near, self._rules
        while len(near) - self._waiting > rules.reach:
            self._total = self._total - near.popleft().evidence
        window, following = near[-self._waiting], near[1 - self._waiting] if self._waiting > 1 else None
        total, count = self._total, len(near)
        if self._waiting > rules.reach + 1:  # the newest one only shows where this one's moments end
            total, count = total - near[-1].evidence, count - 1
        start = window.start if self._decided is None else self._decided
        end = (window.start + window.end + following.start + following.end) / 4 if following else window.end
        self._decided, self._waiting = end, self._waiting - 1
        smoothed = total / count
        for index in rules.present(smoothed).nonzero()[0].tolist():
            run = self._runs.setdefault(index, _Run(start, end, start))
            if smoothed[index] >= rules.least_confidence:
                run.last_clear, run.peak = end, max(run.peak, smoothed[index])
            elif start - run.last_clear > rules.window:
                continue  # a tag that stays faint belongs to the backdrop
            run.end, run.total, run.windows = end, run.total + window.evidence[index], run.windows + 1
            whole = (start, end) if window.evidence[index] > _SECOND_SOUND else None
            if heard := whole if window.loud is None else _heard(window, start, end, rules.window):
                run.heard = (run.heard or heard)[0], heard[1]
        over = [index for index, run in self._runs.items() if end - run.end > (rules.reach + 0.5) * rules.hop]
        return [event for index in over for event in self._finished(index, self._runs.pop(index))]

    def _finished(self, index: int, run: _Run) -> list[Event]:
        rules, confidence = self._rules, float(run.total / run.windows)
        doubtful = confidence < rules.least_confidence and run.peak < _SURE_TAG
        if doubtful or run.end - run.start < rules.shortest[index] - 1e-6:
            return []
        start, end = (round(float(time), 3) for time in rules.narrowed(run, index))
        return [{"start": start, "end": end, "class": rules.names[index], "confidence": confidence}]


def _heard(window: _Window, start: float, end: float, seconds: float) -> tuple[float, float] | None:
    """The first and last moment between `start` and `end` that stands out."""
    assert window.loud is not None
    frame = seconds / len(window.loud)
    times = window.start + frame * window.loud.nonzero()[0]
    times = times[(start < times + frame) & (times < end)]
    return (max(times[0], start), min(times[-1] + frame, end)) if len(times) else None
