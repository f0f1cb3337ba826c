"""Answers for a recording that is still being made."""

from typing import Any

import numpy as np

from sparring.errors import SparringError
from sparring.runtime.decoding import decoder_for
from sparring.runtime.events import EventFinder
from sparring.runtime.feeds import feed_of
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions

Answer = dict[str, Any]


class Stream:
    """Made by `Predictor.stream`. Memory stays constant, and how the recording is chunked changes no answer."""

    def __init__(self, network: Network, options: PredictOptions) -> None:
        self._network, self._decoder = network, decoder_for(network.decoding, options.false_alarms)
        self._live = feed_of(network.spec).live(options, self._decoder.task)
        self._rules = feed_of(self._live.spec).event_rules(network.decoding, options) if options.events else None
        self._finder = self._rules and EventFinder(self._rules)
        self._closed = False

    def push(self, chunk: Any, seconds: Any = None) -> list[Answer]:
        """The windows, or the events, that this chunk completes. Each has `start`, `end` and `predict`'s columns.

        A chunk is (rows, channels) of sensors, with each row's time in `seconds` if they are uneven; or
        (frames,) or (frames, channels) of sound.
        """
        if self._closed:
            raise SparringError("This stream is closed. Start another with `stream`.")
        return self._answers(*self._live.push(chunk, seconds))

    def close(self) -> list[Answer]:
        """What is left when the recording ends."""
        if self._closed:
            return []
        self._closed = True
        rest = self._answers(*self._live.close())
        return rest + (self._finder.close() if self._finder else [])

    def _answers(self, windows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[Answer]:
        """One window at a time, since the last bits of a batch's outputs depend on its size."""
        live, rules, answers = self._live, self._rules, []
        for window, start, end in zip(windows, starts.tolist(), ends.tolist(), strict=True):
            inputs = live.inputs(window[None], live.spec)
            arrays = self._network.run(inputs)
            if rules and self._finder:
                answers += self._finder.push(start, end, rules.evidence(arrays)[0], rules.loud(inputs[0]))
            else:
                answers.append({"start": start, "end": end} | self._decoder.row(arrays))
        return answers
