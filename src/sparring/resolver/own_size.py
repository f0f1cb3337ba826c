"""Reading pictures for a user's own network, which does not say what size it was trained at."""

from dataclasses import replace

from sparring.data import InputSpec, Samples
from sparring.data.draws import seeded_rows
from sparring.data.images.fitting import LONGEST_SIDE
from sparring.errors import SparringError
from sparring.reading import Data, read
from sparring.settings import Reading

_LOOKED_AT, _LARGEST_GUESSED = 32, 512


def own_sizes(samples: Samples) -> set[tuple[int, int]]:
    """The heights and widths of some of the pictures, before the reader shrank them."""
    if max(samples.spec.shape[1:]) < LONGEST_SIDE:
        return {(samples.spec.shape[1], samples.spec.shape[2])}
    return {samples.original(int(row)).size[::-1] for row in seeded_rows(len(samples), _LOOKED_AT)}


def spec_at_own_size(samples: Samples) -> InputSpec:
    """The reader's small default suits our encoders, but would silently cripple a network trained on more."""
    sizes = own_sizes(samples)
    largest = max(map(max, sizes))
    if largest <= LONGEST_SIDE:
        return samples.spec
    if len(sizes) > 1 or largest > _LARGEST_GUESSED:
        raise SparringError(
            "Your network does not say what size of picture it was trained on, and the files do not show it. "
            "Give it, as in --size 224."
        )
    return replace(samples.spec, shape=(samples.spec.shape[0], *sizes.pop()))


def read_at_own_size(data: Data, options: Reading) -> Samples:
    samples = read(data, options)
    spec = samples.spec if samples.spec.kind != "image" or options.size else spec_at_own_size(samples)
    return samples if spec == samples.spec else read(data, options, spec)
