"""What the names of columns and files say."""

import re
import unicodedata
from collections import defaultdict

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
LABEL = r"(labels?|class|activity|target|annotation|category|gesture)"
OWNER = r"(subject|subj|user|participant|person|patient|group|session|trial|recording|device|sensor)"
NUMBER = r"( ?(id|code|name|no|number|type))?"
COUNTER = r"(sample|row|frame|packet)( (no|number|index|counter))?|index( level \d+)?|idx|counter|unnamed \d+"
BARE_AXIS = re.compile(r"(axis |values? )?[xyzw]( axis| value)?|values?( \d)?|\d+")
SENSORS = {
    "linear acceleration": r"(linear|user) ?acc(el(eration|erometer)?)?",
    "total acceleration": r"total ?acc(el(eration)?)?",
    "accelerometer": r"acc(el(eration|erometer)?)?",
    "gyroscope": r"gyr(o(scope)?)?",
    "magnetometer": r"mag(n(et(ometer|ic field))?)?",
    "gravity": r"grav(ity)?",
    "orientation": r"orientation|rotation vector|attitude",
    "barometer": r"baro(meter)?",
    # Everyday words, which may as well name a class, count only as a whole name.
    "pressure": r"^pressure$",
    "compass": r"^compass$",
    "location": r"^(location( gps| network)?|gps)$",
    "light": r"^light$",
    "proximity": r"^proximity$",
}


def words(name: str) -> list[str]:
    """`accX_raw2` gives acc, x, raw and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def _without_unit(name: str) -> str:
    return " ".join(words(re.sub(r"[(\[].*[)\]]", "", name)))


def is_time(name: str) -> bool:
    return bool(TIME_WORDS.intersection(words(_without_unit(name))))


def is_only_time(name: str) -> bool:
    return is_time(name) and all(word in TIME_WORDS or word in TIME_UNITS for word in words(name))


def may_be_time(name: str) -> bool:
    """Names such as `t` and `ms`, which stand for time only if the values rise."""
    parts = words(_without_unit(name))
    return name.isdigit() or (bool(parts) and all(part in ("t", "ts") or part in TIME_UNITS for part in parts))


def time_unit(name: str) -> float | None:
    return next((TIME_UNITS[word] for word in reversed(words(name)) if word in TIME_UNITS), None)


def is_annotation(name: str) -> bool:
    """Whether a column holds a class, a person or a row number rather than a measurement."""
    return _is_called(name, f"{LABEL}{NUMBER}|{COUNTER}") or (is_owner(name) and words(name) != ["sensor"])


def may_be_annotation(name: str) -> bool:
    """Names such as `true_class` and `skin activity`, which stand for one only if the values are whole."""
    return _is_called(name, rf"\w+ ({LABEL}{NUMBER}|id)|act|exp(eriment)?|seq")


def is_owner(name: str) -> bool:
    """Whether a column says whose row this is."""
    return _is_called(name, f"{OWNER}{NUMBER}|id")


def _is_called(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, " ".join(words(name))))


def is_bare_axis(name: str) -> bool:
    return bool(BARE_AXIS.fullmatch(_without_unit(name)))


def sensor_in(name: str) -> tuple[str, str]:
    """The sensor that a name mentions, or "", and the name's other words."""
    text = " ".join(words(name))
    for sensor, spelling in SENSORS.items():
        if match := re.search(rf"\b(?:{spelling})(?P<raw> uncalibrated)?\b", text):
            return sensor + (match["raw"] or ""), " ".join(text.replace(match[0], "").split())
    return "", text


def _folder_sensor(folder: str) -> str:
    sensor, others = sensor_in(folder)
    return sensor if not others and "^" not in SENSORS.get(sensor, "") else ""


def sensors_and_rests(paths: list[str]) -> dict[str, tuple[str, str]]:
    """The sensor that each file's path names, and the path without it, which names the recording."""
    siblings: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths:
        folders = path.split("/")[:-1]
        for depth, folder in enumerate(folders):
            siblings[tuple(folders[:depth])].add(folder)
    # Beside `gyro`, a folder `accel` is a sensor; beside `brake` and `turn` it is a class.
    of_sensors = {at for at, names in siblings.items() if sum(map(bool, map(_folder_sensor, names))) > len(names) / 2}

    def split(path: str) -> tuple[str, str]:
        *folders, stem = path.rpartition(".")[0].split("/")
        sensor, rest = sensor_in(stem)
        for depth in reversed(range(len(folders))):
            named = _folder_sensor(folders[depth])
            if named and tuple(folders[:depth]) in of_sensors and sensor in ("", named):
                sensor = named
                del folders[depth]
                break
        return (sensor, "/".join([*folders, rest])) if sensor else ("", path)

    return {path: split(path) for path in paths}
