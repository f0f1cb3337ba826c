"""Finding columns by name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from sparring.data.notes import some
from sparring.errors import SparringError

SENSOR_MARK = ": "
"""Between a sensor and its column, in the name of a channel."""
LABEL_COLUMNS = ("label", "labels", "finelabel", "class", "category", "target")
# Whose rows these are, the strongest tie first.
_OWNERS = (
    "subject|subj|participant|person|patient|user|volunteer|speaker|author|driver|athlete|animal",
    "machine|engine|unit|vehicle|turbine|bearing|asset|device|serial",
    "group",
)


def words(name: str) -> list[str]:
    """`accX_raw2` gives acc, x, raw and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def latin_words(name: str) -> list[str]:
    """Like `words`, but digits and other scripts only part them: `ENDTime2` gives end and time."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_called(name: str, pattern: str) -> bool:
    """Whether it is one of these words, perhaps with an ending such as `id` or `number`."""
    return bool(re.fullmatch(rf"({pattern})( ?(id|code|name|no|nr|num|number|idx|index))?", " ".join(words(name))))


def owner_columns(names: Iterable[str]) -> list[str]:
    """The names that say "person" or "machine". The values must still show that rows share them."""
    names = list(names)
    return [name for pattern in _OWNERS for name in names if is_called(name, pattern)]


def without_sensor(channel: str) -> str:
    return channel.rpartition(SENSOR_MARK)[2]


def name_key(name: str) -> str:
    """What is left of a column name when case, spacing and punctuation do not count."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def column_called(names: Iterable[str], wanted: str) -> str | None:
    names = list(names)
    return wanted if wanted in names else usual_column(names, [name_key(wanted)])


def find_column(names: Iterable[str], wanted: str) -> str:
    names = list(names)
    if (found := column_called(names, wanted)) is None:
        raise SparringError(f"there is no column {wanted}; the columns are {some(names, 12)}")
    return found


def listed(names: Iterable[str], wanted: str | Iterable[str]) -> list[str]:
    """The names in a flag such as `a,b`, unless a column is called just that."""
    names = list(names)
    each = [wanted] if isinstance(wanted, str) else wanted
    return [part.strip() for text in each for part in ([text] if column_called(names, text) else text.split(","))]


def called(names: Sequence[str], wanted: Sequence[str], flag: str | None = None) -> list[str]:
    """The channels that a flag means: `x` is also `gyroscope: x`. With `flag`, each must exist."""
    found = []
    for each in listed(names, wanted):
        exact = column_called(names, each)
        matches = [exact] if exact else [name for name in names if name_key(without_sensor(name)) == name_key(each)]
        if flag and not matches:
            raise SparringError(f"{flag} {each}: there is no such column of numbers, only {some(names, 12)}.")
        found += matches
    return found


def find_columns(names: Iterable[str], wanted: str) -> list[str]:
    names = list(names)
    return [find_column(names, name) for name in listed(names, wanted)]


def usual_column(names: Iterable[str], keys: Iterable[str]) -> str | None:
    """The name that fits the earliest of these `name_key`s."""
    by_key = {name_key(str(name)): name for name in reversed(list(names))}
    return next((by_key[key] for key in keys if key in by_key), None)
