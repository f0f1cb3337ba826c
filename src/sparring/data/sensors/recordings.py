"""Which files make one recording."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparring.data.report import Report
from sparring.data.sensors.clock import EPOCH_SECONDS
from sparring.data.sensors.names import is_bare_axis, sensor_in, sensors_and_rests
from sparring.data.sensors.streams import Stream
from sparring.data.tables import name_key

SENSOR_MARK = ": "
Source = tuple[Stream, str]


@dataclass(frozen=True)
class Recording:
    name: str
    streams: list[Stream]
    channels: dict[str, Source]


def gather(streams: list[Stream], report: Report) -> list[Recording]:
    """Files merge if their paths differ only in the sensor named, or if in a folder no two share a column."""
    sensors = sensors_and_rests([stream.file for stream in streams])
    by_folder = defaultdict(list)
    for stream in streams:
        by_folder[stream.file.rpartition("/")[0]].append(stream)
    together: dict[str, list[Stream]] = defaultdict(list)
    for folder, members in by_folder.items():
        keys = [name_key(name) for stream in members for name in stream.channels]
        disjoint = len(members) > 1 and len(keys) == len(set(keys)) and all(s.period for s in members)
        named = all(sensors[stream.file][0] for stream in members)
        for stream in members:
            together[f"{folder}/".lstrip("/") if disjoint and not named else sensors[stream.file][1]].append(stream)
        _note_simultaneous([stream for stream in members if not sensors[stream.file][0]], report)
    recordings = []
    for name, members in together.items():
        named_sensors = [sensors[stream.file][0] for stream in members]
        repeated = any(sensor and named_sensors.count(sensor) > 1 for sensor in named_sensors)
        for part in (
            [[stream] for stream in members] if repeated or _repeat_columns(members) else [_mergeable(members, report)]
        ):
            own_name = f"{name}*" if len(part) > 1 else part[0].file
            recordings.append(Recording(own_name, part, _channels(part, sensors)))
    return sorted(recordings, key=lambda recording: recording.streams[0].file)


def _repeat_columns(streams: list[Stream]) -> bool:
    """Two files that both have, say, `acc_x` are two recordings, whatever they are called."""
    uses = Counter(
        name_key(name) for stream in streams for name in stream.channels if len(streams) > 1 and sensor_in(name)[0]
    )
    return any(count > 1 for count in uses.values())


def _mergeable(streams: list[Stream], report: Report) -> list[Stream]:
    """Without the sensors that hardly ran, which would cut the others down to their own span."""
    spans = [len(stream) * (stream.period or 0) for stream in streams]
    for stream, span in zip(streams, spans, strict=True):
        if span < max(spans) / 4:
            report.skip(stream.file, "it has no time column or covers too little time to be merged")
    return [stream for stream, span in zip(streams, spans, strict=True) if span >= max(spans) / 4]


def _channels(streams: list[Stream], sensors: dict[str, tuple[str, str]]) -> dict[str, Source]:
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


def usual_rate(recordings: list[Recording]) -> float | None:
    """The median over recordings of the fastest sensor's rate, to four digits."""
    periods = [min(s.period for s in r.streams if s.period) for r in recordings if any(s.period for s in r.streams)]
    return float(f"{1 / np.quantile(periods, 0.5, method='lower'):.4g}") if periods else None
