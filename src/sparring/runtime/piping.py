"""Answers for rows or raw sound that arrive on a pipe."""

from collections.abc import Iterator
from io import BufferedIOBase

from sparring.runtime.feeds import feed_of
from sparring.runtime.network import Network
from sparring.runtime.options import PredictOptions
from sparring.runtime.stream import Answer, Stream


def answers_from(source: BufferedIOBase, network: Network, options: PredictOptions) -> Iterator[Answer]:
    """Each as soon as it is known. Ctrl-C ends the recording as the end of the input does, and then stops."""
    stream = Stream(network, options)
    try:
        for chunk, seconds in feed_of(network.spec).chunks(source, options):
            yield from stream.push(chunk, seconds)
    except KeyboardInterrupt:
        yield from stream.close()
        raise
    yield from stream.close()
