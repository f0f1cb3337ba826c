"""Labelling windows from labelled spans of time."""

import numpy as np
import pandas as pd

from sparring.data.notes import Notes
from sparring.data.targets import TAG_MARK, Settled

CLASS_SHARE = 0.9
_TINY = 1e-6


def single_tags(spans: pd.DataFrame) -> pd.DataFrame:
    """A row for each tag of each span."""
    each = spans.assign(label=spans["label"].str.split(TAG_MARK)).explode("label", ignore_index=True)
    return each.astype({"label": "string"})


def joined_spans(spans: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Those that touch or overlap become one, if they agree in `keys`."""
    spans = spans.sort_values([*keys, "start"], ignore_index=True)
    reached = spans.groupby(keys)["end"].cummax().groupby([spans[key] for key in keys]).shift()
    runs = spans.groupby((~(spans["start"] <= reached + _TINY)).cumsum())
    return runs.agg({**dict.fromkeys([*keys, "start"], "first"), "end": "max"}).sort_values("start", ignore_index=True)


def window_labels(
    starts: np.ndarray,
    ends: np.ndarray,
    spans: pd.DataFrame,
    task: Settled | None,
    step: float,
    notes: Notes,
    background: str | None = None,
    annotated: np.ndarray | bool = True,
) -> pd.DataFrame:
    """A row for each window. Windows, and `spans` with `start`, `end` and the label columns, lie on one axis.

    A quantity is that of the window's last `step`. A span whose label is "" is known to have no tag.
    Time without a span is `background`, but only in the windows of `annotated` recordings.
    """
    if task == "number":
        spans = spans.sort_values("start", kind="stable", ignore_index=True)
        last = ends - 0.99 * step
        found = np.searchsorted(spans["start"], last, "right") - 1
        found[last > spans["end"].to_numpy()[found]] = -1
        return spans.drop(columns=["start", "end"]).reindex(found).reset_index(drop=True)
    spans = spans[spans["label"].notna()]
    if task == "tags":
        spans = pd.concat([single_tags(spans), spans.assign(label="")])
    codes, names = pd.factorize(spans["label"], sort=True)
    joined = joined_spans(spans[["start", "end"]].assign(code=codes), ["code"])
    pairs = _pairs(starts, ends, joined)
    if task == "tags":
        return _tags(pairs, len(starts), names).to_frame("label")
    chosen = _classes(pairs, len(starts), joined)
    if len(lost := np.setdiff1d(codes, chosen)):
        notes.note("These classes have no window of their own; try a shorter --window or --hop", *map(str, names[lost]))
    labels = pd.Series(names.array.take(chosen, allow_fill=True))
    if background is not None:
        others = pairs[np.asarray(names.astype(str) != background)[pairs["code"]]]
        covered = np.bincount(others["window"], others["share"], len(starts))
        number = pd.api.types.is_integer_dtype(labels) and background.isdigit()
        labels = labels if number else labels.astype("string")
        labels = labels.mask(
            annotated & (chosen < 0) & (covered <= 1 - CLASS_SHARE + _TINY), int(background) if number else background
        )
    return labels.to_frame("label")


def _pairs(starts: np.ndarray, ends: np.ndarray, spans: pd.DataFrame) -> pd.DataFrame:
    """Each window and span that meet, with the `share` of the window, and the `part` of the shorter, that they do."""
    order = np.argsort(starts, kind="stable")
    first, last = spans["start"].to_numpy(), spans["end"].to_numpy()
    last = np.maximum(last, first + 100 * _TINY)  # a moment
    low = np.searchsorted(np.maximum.accumulate(ends[order]), first, "right")
    counts = np.maximum(np.searchsorted(starts[order], last) - low, 0)
    span = np.repeat(np.arange(len(spans)), counts)
    window = order[np.arange(len(span)) + (low - counts.cumsum() + counts)[span]]
    shared = (np.minimum(ends[window], last[span]) - np.maximum(starts[window], first[span])).clip(0)
    lengths = (ends - starts)[window]
    part = (shared / np.minimum(lengths, (last - first)[span])).round(4)
    return pd.DataFrame(
        {
            "window": window,
            "span": span,
            "code": spans["code"].to_numpy()[span],
            "share": shared / lengths,
            "part": part,
        }
    )


def _classes(pairs: pd.DataFrame, count: int, spans: pd.DataFrame) -> np.ndarray:
    """A window takes the class that nearly fills it. A class of short events takes the windows that hold them."""
    lengths = (spans["end"] - spans["start"]).clip(lower=_TINY)
    time = lengths.groupby(spans["code"]).sum()
    pairs = pairs.assign(time=time[pairs["code"]].to_numpy())
    filling = pairs[pairs.groupby(["window", "code"])["share"].transform("sum") >= CLASS_SHARE - _TINY]
    seen = lengths.where(spans.index.isin(filling["span"]), 0).groupby(spans["code"]).sum()
    brief = pairs[pairs["code"].isin(time.index[seen < time / 2]) & (pairs["part"] >= 0.5)]
    chosen = np.full(count, -1)
    for claims in (filling.assign(part=1), brief):  # where two claim a window alike, the rarer wins
        best = claims.sort_values(["part", "time"], ascending=[False, True]).drop_duplicates("window")
        chosen[best["window"]] = best["code"]
    for code in np.setdiff1d(time.index, chosen):
        spare = np.append(np.bincount(chosen[chosen >= 0], minlength=len(time)) > 1, True)
        own = pairs[(pairs["code"] == code) & spare[chosen[pairs["window"]]] & (pairs["share"] > 0)]
        chosen[own.nlargest(1, "share")["window"]] = code
    return chosen


def _tags(pairs: pd.DataFrame, count: int, names: pd.Index) -> pd.Series:
    """A window has the tags that fill half of it, and those of which it holds half an event."""
    held = pairs.groupby(["window", "code"]).agg(share=("share", "sum"), part=("part", "max")).reset_index()
    held = held[held[["share", "part"]].max(axis=1) >= 0.5]
    tags = (TAG_MARK + pd.Series(names[held["code"]], dtype=object)).groupby(held["window"].to_numpy()).sum()
    return tags.astype("string").str.lstrip(TAG_MARK).reindex(range(count))
