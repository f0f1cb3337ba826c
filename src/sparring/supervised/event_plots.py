"""The report's timeline: the events that a model finds in a few recordings, above the labelled ones."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sparring.data import Samples
from sparring.devices import choose_device
from sparring.model import Model
from sparring.reporting.page import Section
from sparring.reporting.plots import drawn, short
from sparring.runtime.decoding import decoder_for
from sparring.runtime.options import PredictOptions
from sparring.runtime.predicting import find_events
from sparring.supervised.model_network import ModelNetwork

_MOST_RECORDINGS, _MOST_WINDOWS, _FEWEST_WINDOWS, _MOST_CLASSES = 4, 1000, 8, 12


def timeline(model: Model, samples: Samples, device: str) -> list[Section]:
    """Nothing unless the samples are windows of recordings."""
    windows = samples.table(per_window=True)
    if not decoder_for(model.decoding()).event_names or "start" not in windows:
        return []
    long = [rows for rows in windows.groupby("file", sort=False).indices.values() if len(rows) >= _FEWEST_WINDOWS]
    if not long or windows["start"].isna().any():
        return []
    rows = np.concatenate([rows[:_MOST_WINDOWS] for rows in long[:: -(-len(long) // _MOST_RECORDINGS)]])
    shown = samples.at_most(len(rows), np.unique(samples.items[rows]), _MOST_WINDOWS)
    found = find_events(ModelNetwork(model, choose_device(device)), shown, PredictOptions(events=True))
    labelled, plots = samples.spans().rename(columns={"label": "class"}), []
    for file, own in windows.iloc[rows].groupby("file", sort=False):
        said, known = (table[table["file"] == file] for table in (found, labelled))
        plots.append(drawn(short(file), partial(_draw, said, known, own["start"].min(), own["end"].max()), 2.4))
    text = "Coloured bars are the events that the model finds" + ", and grey bars the labelled ones" * (
        len(labelled) > 0
    )
    return [Section("Timeline", f"{text}. `sparring predict --events` lists them all, with finer times.", plots)]


def _draw(found: pd.DataFrame, labelled: pd.DataFrame, start: float, end: float, axes: Any) -> None:
    names = sorted(
        pd.Series([*map(str, found["class"]), *map(str, labelled["class"])]).value_counts().index[:_MOST_CLASSES]
    )
    for row, name in enumerate(names):
        for table, band, colour in ((found, (row - 0.4, 0.5), f"C{row % 7}"), (labelled, (row + 0.15, 0.2), "0.6")):
            own = table[table["class"].astype(str) == name]
            axes.broken_barh(
                list(zip(own["start"] - start, own["end"] - own["start"], strict=True)), band, color=colour
            )
    axes.set_yticks(range(len(names)), list(map(short, names)))
    axes.set(xlim=(0, end - start), ylim=(max(len(names), 1) - 0.5, -0.5), xlabel="seconds from the start")
