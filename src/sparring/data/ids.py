"""The names of windows."""

import pandas as pd


def span_ids(table: pd.DataFrame) -> pd.Series:
    """`file@start-end`, numbered where a span occurs again, as after a clock restarts."""
    spans = zip(*(table[column].tolist() for column in ("file", "start", "end")), strict=True)
    ids = pd.Series([f"{file}@{start:.3f}-{end:.3f}" for file, start, end in spans])
    if ids.is_unique:
        return ids
    repeat = ids.groupby(ids).cumcount()
    return ids.where(repeat == 0, ids + "#" + (repeat + 1).astype(str))
