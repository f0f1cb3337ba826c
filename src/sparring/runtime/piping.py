"""Answers for rows or raw sound that arrive on a pipe."""

from collections.abc import Iterator
from io import BufferedIOBase

import numpy as np

from sparring.errors import SparringError
from sparring.runtime.network import Network
from sparring.runtime.options import PCM_TYPES, PredictOptions
from sparring.runtime.stream import Answer, Stream
from sparring.settings import Reading

_BLOCK = 1 << 16
_CONTAINERS = (b"RIFF", b"RF64", b"fLaC", b"OggS")


def answers_from(source: BufferedIOBase, network: Network, options: PredictOptions) -> Iterator[Answer]:
    """Each as soon as it is known. Ctrl-C ends the recording as the end of the input does, and then stops."""
    if network.spec.kind == "audio" and not options.rate:
        raise SparringError("Raw sound does not state its rate. Give it with --rate, such as --rate 16000.")
    stream = Stream(network, options)
    try:
        if network.spec.kind == "audio":
            for chunk in _sound(source, options):
                yield from stream.push(chunk)
        else:
            from sparring.data.sensors.piped import rows_from

            for rows, seconds in rows_from(source, network.spec, Reading(**options.chosen() | {"background": None})):
                yield from stream.push(rows, seconds)
    except KeyboardInterrupt:
        yield from stream.close()
        raise
    yield from stream.close()


def _sound(source: BufferedIOBase, options: PredictOptions) -> Iterator[np.ndarray]:
    kind = np.dtype(PCM_TYPES[options.pcm])
    frame, held = kind.itemsize * options.pcm_channels, source.read(4)
    if held in _CONTAINERS:
        raise SparringError(
            "Standard input takes raw samples with no header, as from `arecord -t raw` or `ffmpeg -f s16le`."
        )
    while block := source.read1(_BLOCK):
        held += block
        whole = len(held) - len(held) % frame
        yield np.frombuffer(held[:whole], kind).reshape(-1, options.pcm_channels)
        held = held[whole:]
