"""How long the labelled events of a model's training data were. Events are later smoothed to suit."""

from typing import Any

from sparring.data import Samples

_ENOUGH_SPANS = 10


def event_facts(samples: Samples) -> dict[str, Any]:
    """`durations` has for each label the seconds below which a find is likely a slip, and the usual seconds."""
    spans = samples.spans()
    if spans.empty or samples.task == "number":
        return {}
    table = samples.table().groupby("file")
    whole = spans["file"].map(table["end"].max() - table["start"].min())
    seconds = spans["end"] - spans["start"]
    # A label on a whole recording says nothing of how long its event lasts.
    seconds = seconds[seconds < 0.9 * whole]
    durations = {
        str(label): [
            round(float(0.75 * own.quantile(0.05) if len(own) >= _ENOUGH_SPANS else 0.5 * own.min()), 3),
            round(float(own.median()), 3),
        ]
        for label, own in seconds.groupby(spans["label"])
    }
    return {"durations": durations} if durations else {}
