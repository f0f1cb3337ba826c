"""Which channels a data set has, and which column of a recording is which."""

from collections import Counter

from sparring.data.report import Report, some
from sparring.data.sensors.recordings import SENSOR_MARK, Recording, Source
from sparring.data.tables import name_key
from sparring.errors import SparringError


def common_channels(recordings: list[Recording], report: Report) -> tuple[str, ...]:
    """The channels that most recordings have, in the order in which they first appear."""
    named = [recording for recording in recordings if not _is_numbered(list(recording.channels))] or recordings
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    filled = set()
    for recording in named:
        for key, name in _by_key(list(recording.channels)).items():
            stream, column = recording.channels[name]
            spelling.setdefault(key, name)
            counts[key] += 1
            if column not in stream.empty:
                filled.add(key)
    if empty := [name for key, name in spelling.items() if key not in filled]:
        report.note("Columns without values are not channels", *empty)
    channels = tuple(name for key, name in spelling.items() if key in filled and counts[key] > len(named) / 2)
    if not channels:
        layouts = {tuple(recording.channels): recording.name for recording in named}
        described = "; ".join(f"{name} has {some(layout, 6)}" for layout, name in list(layouts.items())[:3])
        raise SparringError(
            f"The recordings do not share their channels: {described}. Files are merged into one "
            "recording if their names differ only in the sensor, as walk_acc.csv and walk_gyro.csv do."
        )
    return tuple(sorted(channels, key=int)) if all(map(str.isdigit, channels)) else channels


def has_channels(recording: Recording, wanted: tuple[str, ...]) -> bool:
    return _by_key(list(wanted)).keys() <= _by_key(list(recording.channels)).keys()


def match_channels(recording: Recording, wanted: tuple[str, ...], lenient: bool, report: Report) -> list[Source]:
    """The recording's column for each wanted channel: by name, or by position if a side has none.

    If `lenient`, a plain `x` also matches a named sensor's.
    """
    names = list(recording.channels)
    own, keys = _by_key(names), _by_key(list(wanted))
    if has_channels(recording, wanted):
        chosen = [own[key] for key in keys]
    elif (
        len(names) == len(wanted) and (_is_numbered(names) or _is_numbered(list(wanted))) and not _clash(names, wanted)
    ):
        chosen = names
        report.note("Columns without names are matched by position", recording.name)
    elif lenient and (chosen := _without_sensors(names, wanted)):
        report.note(f"Columns are assumed to be {some(wanted)}", recording.name)
    else:
        missing = [name for key, name in keys.items() if key not in own]
        raise SparringError(f"it lacks the channel(s) {some(missing, 6)}; it has {some(names, 12)}")
    unused = [
        name
        for name, (stream, column) in recording.channels.items()
        if name not in chosen and column not in stream.empty
    ]
    if unused:
        report.note("Left out columns that the model or most recordings lack", *unused)
    return [recording.channels[name] for name in chosen]


def _by_key(names: list[str]) -> dict[str, str]:
    """Names that differ only in case or punctuation, such as `a+` and `a-`, must match exactly."""
    uses = Counter(map(name_key, names))
    return {name_key(name) if uses[name_key(name)] == 1 else name: name for name in names}


def _column(name: str) -> str:
    return name.rpartition(SENSOR_MARK)[2]


def _is_numbered(names: list[str]) -> bool:
    return all(_column(name).isdigit() for name in names)


def _clash(names: list[str], wanted: tuple[str, ...]) -> bool:
    """Whether both sides name their sensors, and differently."""
    ours, theirs = ([name.rpartition(SENSOR_MARK)[0] for name in side] for side in (names, wanted))
    return any(a and b and a != b for a, b in zip(ours, theirs, strict=True))


def _without_sensors(names: list[str], wanted: tuple[str, ...]) -> list[str]:
    """A match of `x` with `accelerometer: x`, if one side names no sensor and the other only one."""
    own, keys = ({name_key(_column(name)): name for name in side} for side in (names, wanted))
    if len(own) < len(names) or len(keys) < len(wanted) or not keys.keys() <= own.keys():
        return []
    chosen = [own[key] for key in keys]
    return [] if _clash(chosen, wanted) else chosen
