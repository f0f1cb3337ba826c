"""`check`: how data is read."""

from typing import Any

from sparring.reading import Data, read
from sparring.settings import Reading


def check(data: Data, **options: Any) -> dict[str, Any]:
    """Read `data` and say what was found: kind, counts, shape, rate, labels and skipped files.

    `options` are the fields of `sparring.settings.Reading`.
    """
    return read(data, Reading(**options)).summary()
