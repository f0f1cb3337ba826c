"""Sensor tables: files to streams, streams to recordings, recordings to even steps, steps to windows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.annotations import given_spans
from sparring.data.cache import Writer, digest_of
from sparring.data.column_names import called
from sparring.data.ids import span_ids
from sparring.data.notes import Notes, some
from sparring.data.request import Decoded, Request
from sparring.data.sensors import label_runs, series_rows
from sparring.data.sensors.channels import common_channels, has_channels, match_channels
from sparring.data.sensors.front_end import front_end, series_spec, window_of
from sparring.data.sensors.logs import GROUP
from sparring.data.sensors.recordings import Recording, Source, gather, usual_rate
from sparring.data.sensors.streams import Streams, read_streams
from sparring.data.sensors.stretches import clock_times, stretches
from sparring.data.sensors.windowing import cut_windows, default_window, is_padded, place_windows
from sparring.data.spec import InputSpec
from sparring.data.values import Unclear
from sparring.errors import SparringError

Matched = list[tuple[Recording, list[Source | None]]]


def read(request: Request) -> Decoded:
    request.expect("series")
    if series_rows.holds_series(request):
        return series_rows.read(request)
    _check_whole_steps(request)
    parsed = read_streams(request)
    recordings = gather(parsed.streams, request.report)
    channels, blank = _channels(recordings, request)
    matched = _matched(recordings, channels, blank, request)
    rate = _rate(matched, request)
    entry = request.cached(
        ["steps", parsed.key, channels, blank, rate, _is_whole(request)],
        lambda writer: _build(writer, matched, parsed, rate, request),
    )
    parts = pd.DataFrame(entry.facts["stretches"])
    parts["file"] = pd.Index([recording.streams[0].file for recording, _ in matched])[parts["number"]]
    parts["recording"] = pd.Index([recording.name for recording, _ in matched])[parts["number"]]
    spec = _spec(parts, channels, rate, entry.facts["paces"], request)
    window = window_of(spec)
    stretch, offsets = place_windows(parts["length"].to_numpy(), _padded(parts, spec, request.report), spec)
    of_window = parts.drop(columns="setbacks").iloc[stretch].reset_index(drop=True)
    firsts = of_window["first"].to_numpy() + offsets
    lasts = np.minimum(firsts + window, of_window["first"] + of_window["length"]).to_numpy() - 1
    table = of_window[["file", "recording"]].assign(**_times(parts, stretch, offsets, lasts + 1 - firsts))
    table["id"] = span_ids(table)
    if GROUP in parsed.texts:
        table["group"] = np.array([*parsed.texts[GROUP], None], object)[of_window["group"]]

    def raw(rows: np.ndarray) -> np.ndarray:
        return cut_windows(entry.arrays["steps"], firsts[rows], lasts[rows], window)

    zones = {recording.streams[0].zone for recording, _ in matched}
    decoded = Decoded(
        spec,
        lambda rows: front_end(raw(rows), spec),
        table,
        [entry.digests["steps"], digest_of(parts["length"].tolist())],
        entry.facts["complete"],
        file_count=sum(len(matched[number][0].streams) for number in of_window["number"].unique()),
        zone=None if None in zones else min(zone or "" for zone in zones),
        raw=raw,
        found=replace(
            parsed.found,
            rate=None if _is_timed(matched) and spec.rate else request.reading.rate,
            ignore_columns=blank or None,
        ),
    )
    if roles := label_runs.roles(parsed):
        return label_runs.labelled(decoded, entry.arrays["runs"], roles, parsed.texts, parts, (firsts, lasts), request)
    return replace(decoded, spans=_spans(parts, matched, request))


def _times(parts: pd.DataFrame, stretch: np.ndarray, offsets: np.ndarray, steps: np.ndarray) -> dict[str, np.ndarray]:
    """The `start` and `end` of each window, on the log's own clock."""
    first, rate = parts["start"].to_numpy()[stretch], parts["rate"].to_numpy()[stretch]
    start, end = (first + offsets / rate).round(6), (first + (offsets + steps) / rate).round(6)
    for number in np.flatnonzero(parts["setbacks"].map(len)):
        own = slice(*np.searchsorted(stretch, (number, number + 1)))
        start[own] = clock_times(parts["start"][number], offsets[own] / rate[own], parts["setbacks"][number])
        end[own] = (start[own] + steps[own] / rate[own]).round(6)
    return {"start": start, "end": end}


def _check_whole_steps(request: Request) -> None:
    for name, least in (("window", 2), ("hop", 1)):
        if (steps := getattr(request.reading, name)) is not None and not (isinstance(steps, int) and steps >= least):
            raise SparringError(f"For sensors, --{name} is a whole number of steps from {least} on, not {steps}.")


def _channels(recordings: list[Recording], request: Request) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The channels, and those of a model's that must not be seen."""
    model, reading = request.spec, request.reading
    if model and model.channels:
        marked = () if reading.labels else tuple(filter(None, (reading.label_column, reading.group_column)))
        blank = called(
            model.channels, (*marked, *(reading.ignore_columns or ()), *(model.reading.ignore_columns or ()))
        )
        if set(blank) == set(model.channels):
            raise SparringError(f"The model has no other channels than {some(blank)}.")
        if blank:
            request.report.note("These channels of the model are held at their mean", *blank)
        return model.channels, tuple(dict.fromkeys(blank))
    channels = common_channels(recordings, reading, request.report)
    if model and len(channels) != model.shape[0]:
        raise SparringError(
            f"The model takes {model.shape[0]} channels, but the data has {len(channels)}: {some(channels, 8)}. "
            "--channels names them, in the model's order."
        )
    if model:
        request.report.note("The model has no channel names, so columns are taken in this order", ", ".join(channels))
    return channels, ()


def _matched(
    recordings: list[Recording], channels: tuple[str, ...], blank: tuple[str, ...], request: Request
) -> Matched:
    wanted, notes, matched = [name for name in channels if name not in blank], Notes(), Matched()
    # Beside files that match exactly, one that names another sensor or none is not taken on trust.
    lenient = not any(has_channels(list(recording.channels), wanted) for recording in recordings)
    for recording in recordings:
        names = list(recording.channels)
        try:
            if request.spec and request.reading.channels and not has_channels(names, wanted):
                chosen = _in_stated_order(names, wanted, request.reading.channels)
            else:
                ignored = called(names, request.reading.ignore_columns or ())
                chosen = match_channels([n for n in names if n not in ignored], wanted, lenient, recording.name, notes)
        except SparringError as error:
            notes.skip(" + ".join(stream.file for stream in recording.streams), str(error))
            continue
        sources = dict(zip(wanted, chosen, strict=True))
        matched.append(
            (recording, [recording.channels[sources[name]] if name in sources else None for name in channels])
        )
        unused = [
            name
            for name, (stream, own) in recording.channels.items()
            if name not in (*chosen, *blank) and own not in stream.empty
        ]
        if unused and not (request.reading.channels or request.reading.ignore_columns):
            notes.note("Left out columns that the model or most recordings lack", *unused)
    notes.refuse_if_mostly_skipped(sum(len(recording.streams) for recording, _ in matched))
    request.report.include(vars(notes))
    return matched


def _in_stated_order(names: list[str], wanted: list[str], stated: tuple[str, ...]) -> list[str]:
    if len(chosen := called(names, stated, "--channels")) != len(wanted):
        raise SparringError(f"--channels names {len(chosen)} columns, but the model takes {some(wanted, 12)}")
    return chosen


def _is_whole(request: Request) -> bool:
    return request.spec is None or request.spec.whole


def _is_timed(matched: Matched) -> bool:
    return all(recording.streams[0].period for recording, _ in matched)


def _rate(matched: Matched, request: Request) -> float | None:
    own = usual_rate([[source[0] for source in sources if source] for _, sources in matched])
    model, stated = request.spec, request.reading.rate
    if model and not model.rate and own and not stated:
        raise Unclear(
            f"The model's training data had no rate, and this data is at {own:g} Hz. Give the rate at which the "
            f"training data was recorded: --rate {own:g} if it is the same."
        )
    rate = (model and model.rate) or stated or own
    if not (stated or _is_timed(matched)):
        assumed = f"are taken to be at {rate:g} Hz" if rate else "count steps instead"
        request.report.note(f"Tables without time {assumed}; --rate gives their rate")
    return rate


def _build(writer: Writer, matched: Matched, parsed: Streams, rate: float | None, request: Request) -> dict[str, Any]:
    found: list[dict[str, Any]] = []
    complete, paces, roles = True, np.zeros(len(matched[0][1])), label_runs.roles(parsed)
    for number, (recording, sources) in enumerate(matched):
        try:
            own = stretches(sources, rate or 1.0, request.reading.rate or rate or 1.0, writer.report)
        except SparringError as error:
            writer.report.skip(" + ".join(stream.file for stream in recording.streams), str(error))
            continue
        own_paces = max(own, key=lambda stretch: stretch.length).paces()
        paces = np.maximum(paces, own_paces)
        for stretch in own:
            first = found[-1]["first"] + found[-1]["length"] if found else 0
            for steps in stretch.steps(own_paces, _is_whole(request), writer.report):
                writer.append("steps", steps)
                complete = complete and not np.isnan(steps).any()
            if roles:
                writer.append("runs", label_runs.in_stretch(stretch, roles, first, len(found)))
            place = {"first": first, "length": stretch.length, "start": stretch.start, "rate": stretch.rate}
            found.append({"number": number, "group": stretch.group, "setbacks": stretch.setbacks, **place})
    writer.report.refuse_if_mostly_skipped(len({stretch["number"] for stretch in found}))
    return {"stretches": found, "complete": complete, "paces": paces.tolist() if paces.any() else []}


def _spec(
    parts: pd.DataFrame, channels: tuple[str, ...], rate: float | None, paces: list[float], request: Request
) -> InputSpec:
    reading = request.reading
    hop = int(reading.hop or 0)
    if request.spec:
        return replace(request.spec, hop=hop or request.spec.hop)
    lengths = parts.groupby(["number", "group"])["length"].max()
    are_lives = len(lengths) > 4 * parts["number"].nunique() and lengths.nunique() > 1
    steps = int(reading.window or default_window(rate, request.paper, lengths.to_numpy(), are_lives))
    spec = series_spec(len(channels), steps, request.paper, None)
    return replace(spec, rate=rate, hop=hop or max(steps // 2, 1), channels=channels, paces=tuple(paces))


def _padded(parts: pd.DataFrame, spec: InputSpec, notes: Notes) -> np.ndarray:
    """Which stretches are padded. What is lost is named, and data that is mostly padding is refused."""
    window, lengths = window_of(spec), parts["length"].to_numpy()
    longest = parts.groupby(["number", "group"] if spec.whole else "number")["length"].transform("max")
    padded = is_padded(lengths, lengths == longest, spec)
    own = parts.assign(padded=padded, kept=padded | (lengths >= window)).groupby("recording", sort=False)
    summary = pd.concat([own["length"].max(), own["padded"].any(), own["kept"].any(), own["kept"].all()], axis=1)
    too_short = Notes()
    for name, steps, some_padded, some_kept, all_kept in summary.itertuples():
        reason = f"its longest unbroken stretch has {steps} steps, but a window has {window}"
        if 2 * steps < window:
            too_short.skip(name, reason)
        if not some_kept:
            notes.skip(name, reason)
        elif not all_kept:
            notes.note("Left out stretches between gaps that are far shorter than a window", name)
        if some_padded:
            notes.note("Stretches shorter than a window are padded with their last step", name)
    too_short.refuse_if_mostly_skipped(len(summary) - len(too_short.skipped))
    return padded


def _spans(parts: pd.DataFrame, matched: Matched, request: Request) -> pd.DataFrame | None:
    """From a table of spans, or else from the files' own annotations."""
    own = parts.assign(end=parts["start"] + parts["length"] / parts["rate"]).groupby(["file", "recording"], sort=False)
    extents = own.agg(start=("start", "min"), end=("end", "max"), rate=("rate", "first")).reset_index()
    if (given := given_spans(request, extents)) is not None or request.reading.labels or request.reading.label_pattern:
        return given
    ends = dict(zip(extents["file"], extents["end"], strict=True))
    rows = [
        (file, stream.origin + start, min(stream.origin + end, ends[file]), label)
        for recording, _ in matched
        if (file := recording.streams[0].file) in ends
        for stream in recording.streams
        for start, end, label in stream.spans
    ]
    return pd.DataFrame(rows, columns=["file", "start", "end", "label"]) if rows else None
