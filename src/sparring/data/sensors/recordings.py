"""Which files make one recording, and which of their columns are which channel."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparring.data.report import Report, some
from sparring.data.sensors.clock import EPOCH_SECONDS
from sparring.data.sensors.names import is_bare_axis, sensor_and_rest
from sparring.data.sensors.streams import Stream
from sparring.data.tables import name_key
from sparring.errors import SparringError

SENSOR_MARK = ": "
Source = tuple[Stream, str]


@dataclass(frozen=True)
class Recording:
    name: str
    streams: list[Stream]
    channels: dict[str, Source]


def gather(streams: list[Stream], report: Report) -> list[Recording]:
    """Files merge if their paths differ only in the sensor named, or if in a folder no two share a column."""
    sensors = {stream.file: sensor_and_rest(stream.file) for stream in streams}
    by_folder = defaultdict(list)
    for stream in streams:
        by_folder[stream.file.rpartition("/")[0]].append(stream)
    together: dict[str, list[Stream]] = defaultdict(list)
    for folder, members in by_folder.items():
        keys = [name_key(name) for stream in members for name in stream.channels]
        disjoint = len(members) > 1 and len(keys) == len(set(keys)) and all(s.period for s in members)
        named = all(sensors[stream.file][0] for stream in members)
        for stream in members:
            together[f"{folder}/".lstrip("/") if disjoint and not named else sensors[stream.file][1]].append(
                stream
            )
        _note_simultaneous([stream for stream in members if not sensors[stream.file][0]], report)
    recordings = []
    for name, members in together.items():
        named_sensors = [sensors[stream.file][0] for stream in members]
        repeated = any(sensor and named_sensors.count(sensor) > 1 for sensor in named_sensors)
        for part in [[stream] for stream in members] if repeated else [members]:
            own_name = f"{name}*" if len(part) > 1 else part[0].file
            recordings.append(Recording(own_name, part, _channels(part, sensors)))
    return sorted(recordings, key=lambda recording: recording.streams[0].file)


def _channels(streams: list[Stream], sensors: dict[str, tuple[str | None, str]]) -> dict[str, Source]:
    uses = Counter(name_key(name) for stream in streams for name in stream.channels)
    channels = {}
    for stream in streams:
        sensor = sensors[stream.file][0]
        for name in stream.channels:
            vague = is_bare_axis(name) or uses[name_key(name)] > 1
            channels[f"{sensor}{SENSOR_MARK}{name}" if sensor and vague else name] = (stream, name)
    return channels


def _note_simultaneous(streams: list[Stream], report: Report) -> None:
    dated = [s for s in streams if s.origin > EPOCH_SECONDS[0] and any(map(is_bare_axis, s.channels))]
    for first, second in pairwise(sorted(dated, key=lambda stream: stream.origin)):
        if second.origin - first.origin < 0.5 * len(first) * (first.period or 0):
            report.note(
                "Files that cover the same time are read as separate recordings of one sensor; to merge "
                "different sensors, name them like walk_accelerometer.csv and walk_gyroscope.csv",
                first.file,
                second.file,
            )


def common_channels(recordings: list[Recording], report: Report) -> tuple[str, ...]:
    """The channels that most recordings have, in the order in which they first appear."""
    named = [
        recording for recording in recordings if not _is_numbered(list(recording.channels))
    ] or recordings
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
            f"The recordings do not share their channels: {described}. To merge the sensors of one recording, "
            "give their files the same name but for the sensor, or a folder of their own."
        )
    return channels


def match_channels(recording: Recording, wanted: tuple[str, ...], report: Report) -> list[Source]:
    """The recording's column for each wanted channel: by name, or by position where a side has no names."""
    names = list(recording.channels)
    own, keys = _by_key(names), _by_key(list(wanted))
    if keys.keys() <= own.keys():
        chosen = [own[key] for key in keys]
    elif (
        len(names) == len(wanted)
        and (_is_numbered(names) or _is_numbered(list(wanted)))
        and not _clash(names, wanted)
    ):
        chosen = names
        report.note("Columns without names are matched by position", recording.name)
    elif chosen := _without_sensors(names, wanted):
        report.note(
            f"Columns are taken to be {some(wanted)}, though only one side names the sensor", recording.name
        )
    else:
        missing = [name for key, name in keys.items() if key not in own]
        raise SparringError(
            f"it lacks the channel(s) {some(missing, 6)} of the {len(wanted)} needed; it has {some(names, 12)}"
        )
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


def usual_rate(recordings: list[Recording]) -> float | None:
    """The median over recordings of the fastest sensor's rate, to four digits."""
    periods = [
        min(s.period for s in r.streams if s.period) for r in recordings if any(s.period for s in r.streams)
    ]
    return float(f"{1 / np.quantile(periods, 0.5, method='lower'):.4g}") if periods else None
