"""Which files make one recording."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import PurePosixPath

import numpy as np

from sparring.data.column_names import SENSOR_MARK, name_key
from sparring.data.notes import Notes
from sparring.data.sensors.names import is_bare_axis, sensor_in, sensors_and_rests
from sparring.data.sensors.streams import Stream

Source = tuple[Stream, str]
Sensors = dict[str, tuple[str, str]]

_SLOWER = 10
_MOST_COMPARED = 200


@dataclass(frozen=True)
class Recording:
    name: str
    streams: list[Stream]
    channels: dict[str, Source]


def gather(streams: list[Stream], notes: Notes) -> list[Recording]:
    """Files merge if their paths differ only in the sensor named, or if they ran together and measure other things."""
    sensors = sensors_and_rests([stream.file for stream in streams])
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for stream in streams:
        by_name[sensors[stream.file][1]].append(stream)
    for name, members in by_name.items():
        for part in [members] if _are_one(members, sensors) else [[stream] for stream in members]:
            by_folder[part[0].file.rpartition("/")[0]].append((name, part))
    recordings = []
    for folder, sets in by_folder.items():
        for name, members in _joined_by_time(f"{folder}/".lstrip("/"), sets, sensors):
            members = _mergeable(sorted(members, key=lambda stream: stream.file), notes)
            own_name = f"{name}*" if len(members) > 1 else members[0].file
            recordings.append(Recording(own_name, members, _channels(members, sensors)))
    _note_simultaneous([r.streams[0] for r in recordings if len(r.streams) == 1], notes)
    return sorted(recordings, key=lambda recording: recording.streams[0].file)


def is_slow(stream: Stream, streams: list[Stream]) -> bool:
    return (stream.period or 0) > _SLOWER * min(other.period or np.inf for other in streams)


def _seconds(stream: Stream) -> float:
    return len(stream) * (stream.period or 0)


def _ran_together(first: Stream, second: Stream) -> bool:
    shared = min(first.origin + _seconds(first), second.origin + _seconds(second)) - max(first.origin, second.origin)
    return shared > min(_seconds(first), _seconds(second)) / 2


def _are_one(streams: list[Stream], sensors: Sensors) -> bool:
    """Two files that both have, say, `acc_x` are two recordings, whatever they are called."""
    if len(streams) == 1:
        return True
    named = [sensors[stream.file][0] for stream in streams if sensors[stream.file][0]]
    columns = [name_key(name) for stream in streams for name in stream.channels if sensor_in(name)[0]]
    return len(set(named)) == len(named) and len(set(columns)) == len(columns)


def _joined_by_time(
    folder: str, sets: list[tuple[str, list[Stream]]], sensors: Sensors
) -> list[tuple[str, list[Stream]]]:
    """Within a folder: all of its files, or else those of different sensors that alone share their dates."""
    streams = [stream for _, members in sets for stream in members]
    if len(sets) == 1 or len(sets) > _MOST_COMPARED:
        return sets
    timed = [stream for stream in streams if stream.period]
    longest = max(timed, key=lambda stream: (stream.zone is not None, _seconds(stream)), default=None)
    together = [stream for stream in timed if longest and _ran_together(longest, stream)]
    if (
        len(together) > max(len(streams) / 2, 1)
        and _are_one(together, sensors)
        and _measure_other_things(together, sensors)
    ):
        return [(folder, together), *((stream.file, [stream]) for stream in streams if stream not in together)]
    dated = [members for _, members in sets if all(s.zone is not None and sensors[s.file][0] for s in members)]
    joined, taken = [], set[Stream]()
    for members in dated:
        near = [stream for others in dated if _ran_together(members[0], others[0]) for stream in others]
        if len(near) > len(members) and taken.isdisjoint(near) and _are_one(near, sensors):
            joined.append((near[0].file.rpartition(".")[0], near))
            taken.update(near)
    return joined + [(name, members) for name, members in sets if members[0] not in taken]


def _measure_other_things(streams: list[Stream], sensors: Sensors) -> bool:
    """Files that share columns such as `x` must be dated, and name their sensors or differ in form."""
    keys = {stream: set(map(name_key, stream.channels)) for stream in streams}
    dated = all(stream.zone is not None for stream in streams)
    forms = Counter((frozenset(keys[stream]), f"{stream.period:.2g}") for stream in streams)
    varied = len({form[0] for form in forms}) > 1 and max(forms.values()) <= len(streams) / 2
    for pair in combinations(streams, 2):
        shared = keys[pair[0]] & keys[pair[1]]
        named = all(sensors[stream.file][0] for stream in pair)
        if shared and not (dated and (named or (varied and all(map(is_bare_axis, shared))))):
            return False
    return True


def _mergeable(streams: list[Stream], notes: Notes) -> list[Stream]:
    """Without the sensors that hardly ran, which would cut the others down to their own span."""
    least = max(map(_seconds, streams)) / 4
    for stream in streams:
        if _seconds(stream) < least:
            notes.skip(stream.file, "it has no time column or covers too little time to be merged")
    return [stream for stream in streams if _seconds(stream) >= least]


def _channels(streams: list[Stream], sensors: Sensors) -> dict[str, Source]:
    uses = Counter(name_key(name) for stream in streams for name in stream.channels)
    channels = {}
    for stream in streams:
        for name in stream.channels:
            shared = uses[name_key(name)] > 1
            sensor = sensors[stream.file][0] or (PurePosixPath(stream.file).stem if shared else "")
            channels[f"{sensor}{SENSOR_MARK}{name}" if sensor and (shared or is_bare_axis(name)) else name] = (
                stream,
                name,
            )
    return channels


def _note_simultaneous(streams: list[Stream], notes: Notes) -> None:
    dated = [stream for stream in streams if stream.zone is not None and any(map(is_bare_axis, stream.channels))]
    for first, second in pairwise(sorted(dated, key=lambda stream: (stream.file.rpartition("/")[0], stream.origin))):
        if first.file.rpartition("/")[0] == second.file.rpartition("/")[0] and _ran_together(first, second):
            notes.note(
                "Files that cover the same time are read as separate recordings of one sensor; to merge "
                "different sensors, name them like walk_accelerometer.csv and walk_gyroscope.csv",
                first.file,
                second.file,
            )


def usual_rate(recordings: list[list[Stream]]) -> float | None:
    """The median over recordings of the fastest sensor's rate, to the digits that its clock can show."""
    paces = sorted(min(timed) for streams in recordings if (timed := [s.pace for s in streams if s.pace]))
    if not paces:
        return None
    period, pause = paces[(len(paces) - 1) // 2]
    rounded = float(f"{1 / period:.{3 if pause else 4}g}"), 1 / float(f"{period:.3g}")  # such as a row a minute
    exact = period > 1 and abs(rounded[1] * period - 1) < abs(rounded[0] * period - 1)
    return rounded[exact]
