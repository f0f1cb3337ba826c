"""Which channels a data set has, and which column of a recording is which."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sparring.data.column_names import SENSOR_MARK, called, name_key, without_sensor
from sparring.data.notes import Notes, some
from sparring.data.sensors.recordings import Recording, is_slow
from sparring.errors import SparringError
from sparring.settings import Reading


def common_channels(recordings: list[Recording], reading: Reading, notes: Notes) -> tuple[str, ...]:
    """The channels that most recordings have, in the order in which they first appear."""
    named = [recording for recording in recordings if not all(map(str.isdigit, recording.channels))]
    named = [r for r in named if not _is_numbered(list(r.channels))] or named or recordings
    everything = list(dict.fromkeys(name for recording in named for name in recording.channels))
    if reading.channels:
        return tuple(dict.fromkeys(called(everything, reading.channels, "--channels")))
    ignored = called(everything, reading.ignore_columns or ())
    usable = [[name for name in each.channels if name not in ignored] for each in named]
    channels = _in_most(usable) or _in_most([_without_device(names) for names in usable])
    if not channels:
        layouts = {tuple(recording.channels): recording.name for recording in named}
        described = "; ".join(f"{name} has {some(layout, 6)}" for layout, name in list(layouts.items())[:3])
        raise SparringError(
            f"The recordings do not share their channels: {described}. Files are merged into one "
            "recording if their names differ only in the sensor, as walk_acc.csv and walk_gyro.csv do."
        )
    idle = [name for name in channels if _is_idle(name, named)]
    if idle := [] if len(idle) == len(channels) else idle:
        notes.note("Empty columns, and slow ones that hardly vary, are not channels", *idle)
        channels = [name for name in channels if name not in idle]
    return tuple(sorted(channels, key=int) if all(map(str.isdigit, channels)) else channels)


def _in_most(layouts: list[list[str]]) -> list[str]:
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for names, times in Counter(map(tuple, layouts)).items():
        for key, name in _by_key(names).items():
            spelling.setdefault(key, name)
            counts[key] += times
    return [name for key, name in spelling.items() if counts[key] > len(layouts) / 2]


def _is_idle(name: str, recordings: list[Recording]) -> bool:
    """Whether it is always empty; or is slow, and missing from some recordings or runs one way, as a battery does."""
    found = [(each, *each.channels[name]) for each in recordings if name in each.channels]
    if not found or not all(is_slow(stream, each.streams) for each, stream, _ in found):
        return bool(found) and all(column in stream.empty for _, stream, column in found)
    steps = [np.diff(stream.values[:, stream.channels[column]]) for _, stream, column in found]
    return len(found) < len(recordings) or all(not (each > 0).any() or not (each < 0).any() for each in steps)


def has_channels(names: Sequence[str], wanted: Sequence[str]) -> bool:
    return _by_key(wanted).keys() <= _by_key(names).keys()


def match_channels(names: list[str], wanted: Sequence[str], lenient: bool, subject: str, notes: Notes) -> list[str]:
    """The column for each wanted channel: by name, or by position if a side has none.

    If `lenient`, a plain `x` also matches a named sensor's.
    """
    own, keys = _by_key(names), _by_key(wanted)
    if keys.keys() <= own.keys():
        return [own[key] for key in keys]
    plain = dict(zip(_by_key(_without_device(names)), names, strict=True))
    if (plain_keys := _by_key(_without_device(wanted))).keys() <= plain.keys():
        return [plain[key] for key in plain_keys]
    if len(names) == len(wanted) and (_is_numbered(names) or _is_numbered(wanted)) and not _clash(names, wanted):
        notes.note("Columns without names are matched by position", subject)
        return names
    if lenient and (chosen := _without_sensors(names, wanted)):
        notes.note(f"Columns are assumed to be {some(wanted)}", subject)
        return chosen
    missing = [name for key, name in keys.items() if key not in own]
    raise SparringError(f"it lacks the channel(s) {some(missing, 6)}; it has {some(names, 12)}")


def _by_key(names: Sequence[str]) -> dict[str, str]:
    """Names that differ only in case or punctuation, such as `a+` and `a-`, must match exactly."""
    uses = Counter(map(name_key, names))
    return {name_key(name) if uses[name_key(name)] == 1 else name: name for name in names}


def _without_device(names: Sequence[str]) -> list[str]:
    """Some loggers start every name with their serial number, as in `Unit_A001_acc_x`."""
    serial = re.match(r".*?(?=[^\W_]*\d)[^\W_]{4,}[\W_]", names[0]) if len(names) > 1 else None
    if serial and not all(name.startswith(serial[0]) for name in names):
        serial = None
    return [name[serial.end() :] for name in names] if serial else list(names)


def _is_numbered(names: Sequence[str]) -> bool:
    return all(without_sensor(name).isdigit() for name in names)


def _clash(names: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether both sides name their sensors, and differently."""
    ours, theirs = ([name.rpartition(SENSOR_MARK)[0] for name in side] for side in (names, wanted))
    return any(a and b and a != b for a, b in zip(ours, theirs, strict=True))


def _without_sensors(names: list[str], wanted: Sequence[str]) -> list[str]:
    """A match of `x` with `accelerometer: x`, if one side names no sensor and the other only one."""
    own, keys = ({name_key(without_sensor(name)): name for name in side} for side in (names, wanted))
    if len(own) < len(names) or len(keys) < len(wanted) or not keys.keys() <= own.keys():
        return []
    chosen = [own[key] for key in keys]
    return [] if _clash(chosen, wanted) else chosen
