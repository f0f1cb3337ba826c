"""What the names of columns and files say."""

import re
import unicodedata

TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
TIME_WORDS = {"time", "timestamp", "timestamps", "datetime", "date", "epoch", "epoc", "elapsed", "uptime"}
TIME_WORDS |= {"unixtime", "zeit", "temps", "tiempo", "tempo", "время", "时间", "時間"}
LABEL = re.compile(
    r"(\w+ )?(labels?|class|activity|act|target|annotation|category|gesture)( ?(id|code|name|no))?"
)
PERSON = re.compile(
    r"(subject|subj|user|participant|person|patient|group|session|trial|recording|experiment|exp)( ?(id|no|number))?|(\w+ )?id"
)
COUNTER = re.compile(
    r"(sample|row|frame|packet)( (no|number|index|counter))?|index( level \d+)?|idx|counter|seq|unnamed \d+"
)
BARE_AXIS = re.compile(r"(axis |values? )?[xyzw]( axis| value)?|values?( \d)?|\d+")
SENSORS = {
    "linear acceleration": r"(linear|user) ?acc(el(eration|erometer)?)?",
    "total acceleration": r"total ?acc(el(eration)?)?",
    "accelerometer": r"acc(el(eration|erometer)?)?",
    "gyroscope": r"gyr(o(scope)?)?",
    "magnetometer": r"mag(n(et(ometer|ic field))?)?",
    "gravity": r"grav(ity)?",
    "orientation": r"orientation|rotation vector|attitude",
    "barometer": r"baro(meter)?|pressure",
    "compass": r"compass",
    "location": r"location( gps| network)?|gps",
    "light": r"light",
    "proximity": r"proximity",
}


def words(name: str) -> list[str]:
    """`accX_raw2` gives acc, x, raw and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _without_unit(name: str) -> str:
    return " ".join(words(re.sub(r"[(\[].*[)\]]", "", name)))


def is_time(name: str) -> bool:
    return bool(TIME_WORDS.intersection(words(_without_unit(name))))


def may_be_time(name: str) -> bool:
    """Names such as `t` and `ms`, which stand for time only if the values rise."""
    parts = words(_without_unit(name))
    return name == "1" or (bool(parts) and all(part in ("t", "ts") or part in TIME_UNITS for part in parts))


def time_unit(name: str) -> float | None:
    return next((TIME_UNITS[word] for word in reversed(words(name)) if word in TIME_UNITS), None)


def is_annotation(name: str) -> bool:
    """Whether a column holds a class, a person or a row number rather than a measurement."""
    return any(pattern.fullmatch(" ".join(words(name))) for pattern in (LABEL, PERSON, COUNTER))


def is_bare_axis(name: str) -> bool:
    return bool(BARE_AXIS.fullmatch(_without_unit(name)))


def sensor_and_rest(path: str) -> tuple[str | None, str]:
    """The sensor that a file's path names, and the path without it, which names the recording."""
    parts = [" ".join(words(part)) for part in path.rpartition(".")[0].split("/")]
    for part in reversed(parts):
        for sensor, spelling in SENSORS.items():
            pattern = re.compile(rf"\b(?:{spelling})(?P<raw> uncalibrated)?\b")
            if match := pattern.search(part):
                folders = path.split("/")[:-1]
                kept = [
                    name for name, part in zip(folders, parts, strict=False) if not pattern.fullmatch(part)
                ]
                rest = " ".join(pattern.sub("", parts[-1]).split())
                return sensor + (match["raw"] or ""), "/".join([*kept, rest])
    return None, path
