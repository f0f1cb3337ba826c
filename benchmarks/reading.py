"""The processor time of reading pictures and sounds into an empty cache, beside that of only decoding them.

python -m benchmarks.reading
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.timing.floors import _decode_all
from benchmarks.timing.inputs import pictures, sounds
from sparring.data import clear_cache, load

# Too few files for worker processes, whose time `process_time` would not count.
INPUTS: dict[str, Callable[[Path], None]] = {
    "4,000 small JPEGs": partial(pictures, count=4000, size=(24, 24)),
    "10 12-megapixel JPEGs": partial(pictures, count=10, size=(4000, 3000)),
    "2,000 one-second clips": partial(sounds, count=2000, seconds=1, channels=1),
    "10 minutes of stereo": partial(sounds, count=1, seconds=600, channels=2),
}


def seconds(work: Callable[[], object]) -> float:
    """The better of two runs, so that imports do not count."""
    times = []
    for _ in range(2):
        clear_cache()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    for name, write in INPUTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SPARRING_CACHE"] = str(Path(scratch, "cache"))
            write(data := Path(scratch, "data"))
            floor, whole = seconds(partial(_decode_all, list(data.rglob("*.*")))), seconds(partial(load, data))
            print(f"| {name} | {floor:.2f} | {whole:.2f} | {whole / floor:.1f} |")


if __name__ == "__main__":
    main()
