"""Sensor tables: files to streams, streams to recordings, recordings to even steps, steps to windows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.cache import Writer, digest_of
from sparring.data.report import Report, some
from sparring.data.request import Decoded, Request
from sparring.data.samples import span_ids
from sparring.data.sensors.channels import common_channels, has_channels, match_channels
from sparring.data.sensors.front_end import front_end, series_spec, window_of
from sparring.data.sensors.recordings import Recording, gather, usual_rate
from sparring.data.sensors.resampling import stretches
from sparring.data.sensors.streams import marked_columns, read_streams
from sparring.data.sensors.windowing import default_window, place_windows, step_positions, window_labels
from sparring.data.tables import name_key
from sparring.errors import SparringError


def read(request: Request) -> Decoded:
    request.expect("series")
    reading, model, report = request.reading, request.spec, request.report
    streams, texts = read_streams(request)
    recordings = gather(streams, report)
    channels = _channels(recordings, request)
    rate = model.rate if model else reading.rate or usual_rate(recordings)
    entry = request.cached(
        ["steps", marked_columns(request), channels, rate],
        lambda writer: _build(writer, recordings, channels, rate),
    )
    parts = pd.DataFrame(entry.facts["stretches"])
    longest = parts.groupby("recording")["length"].transform("max")
    if model:
        spec = replace(model, hop=reading.hop or model.hop)
    else:
        steps = reading.window or default_window(
            rate, request.paper, longest.groupby(parts["recording"]).max().to_numpy()
        )
        spec = series_spec(len(channels), steps, request.paper, None)
        spec = replace(spec, rate=rate, hop=reading.hop or max(steps // 2, 1), channels=channels)
    window = window_of(spec)
    padded = (parts["length"] == longest) & (longest < window) & (2 * longest >= window)
    _report_short(parts, padded, window, recordings, report)
    stretch, offsets = place_windows(
        parts["length"].to_numpy(), padded.to_numpy(), window, spec.hop or max(window // 2, 1)
    )
    of_window = parts.iloc[stretch].reset_index(drop=True)
    firsts = of_window["first"].to_numpy() + offsets
    lasts = (of_window["first"] + of_window["length"] - 1).to_numpy()

    table = _spans(of_window, offsets, window, recordings)
    if "label" in texts:
        table["label"] = _named(window_labels(entry.arrays["labels"], firsts, lasts, window), texts["label"])
    if "group" in texts:
        table["group"] = _named(of_window["group"].to_numpy(), texts["group"])

    def fetch(rows: np.ndarray) -> np.ndarray:
        windows = entry.arrays["steps"].take(step_positions(firsts[rows], lasts[rows], window), axis=0)
        return front_end(windows.swapaxes(1, 2), spec)

    content = [entry.digests["steps"], digest_of(parts["length"].tolist())]
    files = sum(len(recordings[number].streams) for number in of_window["recording"].unique())
    return Decoded(spec, fetch, table, content, entry.facts["complete"], file_count=files)


def _channels(recordings: list[Recording], request: Request) -> tuple[str, ...]:
    model = request.spec
    if model and model.channels:
        for role, name in marked_columns(request).items():
            if name_key(name) in map(name_key, model.channels):
                raise SparringError(
                    f"The model took the column {name} for a channel. Pretrain it again with --{role}-column {name}."
                )
        return model.channels
    channels = common_channels(recordings, request.report)
    if model and len(channels) != model.shape[0]:
        raise SparringError(
            f"The model takes {model.shape[0]} channels, but the data has {len(channels)}: {some(channels, 8)}."
        )
    if model:
        request.report.note("The model has no channel names, so columns are taken in this order", ", ".join(channels))
    return channels


def _build(
    writer: Writer, recordings: list[Recording], channels: tuple[str, ...], rate: float | None
) -> dict[str, Any]:
    found, complete = [], True
    # Beside files that match exactly, one that names another sensor or none is not taken on trust.
    lenient = not any(has_channels(recording, channels) for recording in recordings)
    for number, recording in enumerate(recordings):
        own_rate = rate or usual_rate([recording]) or 1.0
        try:
            sources = match_channels(recording, channels, lenient, writer.report)
            for stretch in stretches(recording, sources, own_rate, writer.report):
                first = writer.append("steps", stretch.values)
                writer.append("labels", stretch.labels)
                complete = complete and not np.isnan(stretch.values).any()
                place = {
                    "first": first,
                    "length": len(stretch.values),
                    "start": stretch.start,
                    "rate": own_rate,
                }
                found.append({"recording": number, "group": stretch.group, **place})
        except SparringError as error:
            writer.report.skip(" + ".join(stream.file for stream in recording.streams), str(error))
    writer.report.refuse_if_mostly_skipped(len({stretch["recording"] for stretch in found}))
    return {"stretches": found, "complete": complete}


def _report_short(
    parts: pd.DataFrame, padded: pd.Series, window: int, recordings: list[Recording], report: Report
) -> None:
    short = Report()
    summary = (
        parts.assign(padded=padded)
        .groupby("recording")
        .agg(longest=("length", "max"), shortest=("length", "min"), padded=("padded", "any"))
    )
    for number, longest, shortest, is_padded in summary.itertuples():
        name = recordings[number].name
        if is_padded:
            short.note("Recordings shorter than a window are padded with their last step", name)
        elif longest < window:
            short.skip(name, f"its longest unbroken stretch has {longest} steps, but a window has {window}")
        elif shortest < window:
            short.note("Left out stretches between gaps that are shorter than a window", name)
    short.refuse_if_mostly_skipped(len(summary) - len(short.skipped))
    report.include(vars(short))


def _spans(of_window: pd.DataFrame, offsets: np.ndarray, window: int, recordings: list[Recording]) -> pd.DataFrame:
    numbers = of_window["recording"].to_numpy()
    ends = np.minimum(offsets + window, of_window["length"])
    table = pd.DataFrame(
        {
            "file": pd.Index([recording.streams[0].file for recording in recordings])[numbers],
            "recording": pd.Index([recording.name for recording in recordings])[numbers],
            "start": (of_window["start"] + offsets / of_window["rate"]).round(6),
            "end": (of_window["start"] + ends / of_window["rate"]).round(6),
        }
    )
    return table.assign(id=span_ids(table))


def _named(codes: np.ndarray, texts: list[str]) -> np.ndarray:
    return np.array([*texts, None], dtype=object)[codes]
