"""One recording in a file of arrays: a matrix of steps and channels, or a vector for each channel."""

import numpy as np

from sparring.data.column_names import name_key
from sparring.data.notes import some
from sparring.data.stores.opening import Store
from sparring.errors import SparringError
from sparring.settings import Reading

RATE_NAMES = (
    "fs",
    "sr",
    "rate",
    "srate",
    "sfreq",
    "samplerate",
    "samplingrate",
    "samplingfrequency",
    "samplefrequency",
)
TIME_NAMES = ("t", "time", "times", "timestamp", "timestamps")
NAME_LISTS = ("channels", "channelnames", "chnames", "columns", "names")
FEW_CHANNELS = 16


def holds_recording(store: Store, reading: Reading) -> bool:
    """Whether no array is a stack of samples. A matrix that could also be a series a row is refused."""
    arrays = {name: each for name, each in store.items() if name == (reading.array or name) and each.is_numeric}
    if not arrays or any(len(each.shape) > 2 for each in arrays.values()):
        return False
    name = max(arrays, key=lambda name: arrays[name].size)
    shape = arrays[name].shape
    if len(shape) < 2 or min(shape) == 1:
        return arrays[name].size > 1
    labelled_rows = any(each.size == shape[0] for other, each in store.items() if name_key(other) == "y")
    timed = stated_rate(store) or any(name_key(other) in TIME_NAMES for other in store)
    tall = shape[1] <= FEW_CHANNELS and shape[0] >= 8 * shape[1]
    if (tall and not labelled_rows) or (timed and (tall or (max(shape) >= 8 * min(shape) and not labelled_rows))):
        return True
    raise SparringError(
        f"{name} has shape {shape}. Give --axes nt if each row is a series of its own; for one recording, give "
        "--axes tc if a row is a time step, or --axes ct if it is a channel"
    )


def stated_rate(store: Store) -> float | None:
    for name, stored in store.items():
        key = name_key(name.rpartition("/")[2]).removesuffix("hz")
        if key in RATE_NAMES and stored.size == 1 and stored.is_numeric and (rate := float(stored.load().item())) > 0:
            return rate
    return None


def recording_in(store: Store, reading: Reading) -> tuple[dict[str, np.ndarray], float | None]:
    """The columns that are as long as the largest array, or the one that `--array` names, and their rate."""
    if reading.array and reading.array not in store:
        raise SparringError(f"it has no array {reading.array}, only {some(store, 8)}")
    arrays = {name: each for name, each in store.items() if 1 <= len(each.shape) <= 2 and each.size > 1}
    if not (numeric := [name for name, each in arrays.items() if each.is_numeric and name == (reading.array or name)]):
        raise SparringError("it holds no vector or matrix of numbers")
    main = max(numeric, key=lambda name: arrays[name].size)
    shape = arrays[main].shape
    steps = shape[reading.axes.index("t")] if reading.axes and len(reading.axes) == len(shape) else max(shape)
    if others := [name for name in numeric if steps > max(arrays[name].shape) > max(steps / 100, 64)]:
        raise SparringError(f"its arrays {main} and {some(others)} differ in length. Name one with --array")
    marks = (*TIME_NAMES, *(name_key(name) for name in (reading.label_column, reading.group_column) if name))
    names = [name for name, each in arrays.items() if steps in each.shape]
    names = [name for name in names if name == (reading.array or name) or name_key(name) in marks]
    columns: dict[str, np.ndarray] = {}
    for name in names:
        values = arrays[name].load()
        time_last = values.shape[0] != steps or (reading.axes == "ct" and values.shape[-1] == steps)
        values = (values.T if time_last else values).reshape(steps, -1)
        values = values if arrays[name].is_numeric else values.astype(str).astype(object)
        columns |= dict(zip(_column_names(store, name, names, values.shape[1]), values.T, strict=True))
    if rate := stated_rate(store):
        columns = {name: values for name, values in columns.items() if name_key(name) not in TIME_NAMES}
    return columns, rate


def _column_names(store: Store, name: str, names: list[str], width: int) -> list[str]:
    short = name.rpartition("/")[2]
    short = short if sum(other.rpartition("/")[2] == short for other in names) == 1 else name
    if width == 1:
        return [short]
    if sum(store[other].size > max(store[other].shape) for other in names) > 1:
        return [f"{short} {number + 1}" for number in range(width)]
    for other, stored in store.items():
        if name_key(other.rpartition("/")[2]) in NAME_LISTS and stored.size == width and not stored.is_numeric:
            return [text.strip() for text in stored.load().astype(str).flat]
    return [str(number + 1) for number in range(width)]
