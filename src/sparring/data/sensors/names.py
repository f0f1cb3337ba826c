"""What the names of columns and files say."""

import re
from collections import defaultdict

from sparring.data.column_names import words

TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nsecs", "nanosec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
    "days": 86400.0,
}
TIME_WORDS = {"time", "timestamp", "timestamps", "datetime", "date", "epoch", "epoc", "elapsed", "uptime", "unixtime"}
_TIME_HINTS = TIME_WORDS | {"t", "ts", "zeit", "temps", "tiempo", "tempo", "время", "时间", "時間"}
BARE_AXIS = re.compile(r"(axis |values? )?[xyzw]( axis| value)?|values?( \d)?|\d+")
_RATE_IN_NAME = re.compile(r"\d+(\.\d+)? ?k?hz", re.IGNORECASE)
SENSORS = {
    "linear acceleration": r"(linear|user) ?acc(el(eration|erometer)?)?",
    "total acceleration": r"total ?acc(el(eration)?)?",
    "accelerometer": r"acc(el(eration|erometer)?)?",
    "gyroscope": r"gyr(o(scope)?)?",
    "magnetometer": r"mag(n(et(ometer|ic field))?)?",
    "gravity": r"grav(ity)?",
    "battery": r"battery",
    "orientation": r"orientation|rotation vector|attitude",
    "barometer": r"baro(meter)?",
    # Everyday words, which may as well name a class, count only as a whole name.
    "pressure": r"^pressure$",
    "compass": r"^compass$",
    "location": r"^(location( gps| network)?|gps)$",
    "light": r"^light$",
    "proximity": r"^proximity$",
}


def _without_unit(name: str) -> str:
    return " ".join(words(re.sub(r"[(\[].*[)\]]", "", name)))


def hints_at_time(name: str) -> bool:
    """Such a column is time only if its values run like a clock."""
    parts = _without_unit(name).split()
    return bool(_TIME_HINTS.intersection(parts)) or (bool(parts) and set(parts) <= TIME_UNITS.keys())


def is_only_time(name: str) -> bool:
    parts = set(words(name))
    return bool(parts & TIME_WORDS) and parts <= TIME_WORDS | TIME_UNITS.keys()


def time_unit(name: str) -> float | None:
    return next((TIME_UNITS[word] for word in reversed(words(name)) if word in TIME_UNITS), None)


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
        sensor, rest = sensor_in(_RATE_IN_NAME.sub("", stem))
        for depth in reversed(range(len(folders))):
            named = _folder_sensor(folders[depth])
            if named and tuple(folders[:depth]) in of_sensors and sensor in ("", named):
                sensor = named
                del folders[depth]
                break
        return (sensor, "/".join([*folders, rest])) if sensor else ("", path)

    return {path: split(path) for path in paths}
