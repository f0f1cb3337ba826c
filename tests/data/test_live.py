"""A live stream gives the windows of its file."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.data import InputSpec, load
from sparring.data.sensors.live import Cutter
from sparring.data.sensors.piped import rows_from
from sparring.data.sensors.windowing import place_windows
from sparring.errors import SparringError
from sparring.settings import Reading

SPEC = InputSpec(
    "series", (2, 32), (0.5, 0.0), (1.0, 1.0), rate=50.0, window=32, hop=12, channels=("x", "y"), whole=True
)


def streamed(cutter, chunks):
    found = [*(cutter.push(*chunk) for chunk in chunks), cutter.close()]
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


def assert_same(found, samples):
    np.testing.assert_allclose(found[0], samples.batch(slice(None)), atol=1e-5)
    np.testing.assert_allclose(np.transpose(found[1:]), samples.table()[["start", "end"]], rtol=0, atol=1e-5)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("rate", [20, 50, 128])
def test_chunks_of_any_size_give_the_windows_of_the_file(tmp_path, rng, rate, timed):
    rows = np.delete(np.arange(12 * rate), [60, 61, *range(9 * rate, 11 * rate)] if timed else [])
    values = rng.normal(size=(len(rows), 2)).round(3)
    values[[0, 45, *range(70, 110)], 0] = np.nan
    seconds = 7 + rows / rate
    pd.DataFrame(values, seconds, ["x", "y"]).to_csv(tmp_path / "a.csv", index=timed, index_label="time")
    stated = None if timed else rate
    samples = load(tmp_path, Reading(rate=stated), spec=SPEC)
    for size in (1, 7, 10_000):
        chunks = [
            (values[at : at + size], seconds[at : at + size] if timed else None) for at in range(0, len(rows), size)
        ]
        assert_same(streamed(Cutter(SPEC, stated), chunks), samples)


def test_a_window_comes_with_its_last_row_and_memory_stays_flat(rng):
    cutter = Cutter(SPEC)
    counts = [len(cutter.push(row).values) for row in rng.normal(size=(500, 1, 2))]
    assert np.flatnonzero(counts).tolist() == list(range(31, 500, 12))
    assert max(len(cutter._stretch._values), len(cutter._stretch._steps)) < 64


def test_piped_text_is_read_as_its_file_is(tmp_path, rng):
    class Slow(io.BytesIO):
        def read1(self, size):
            return super().read1(97)

    frame = pd.DataFrame({"t_ms": 20 * np.arange(90), "Y": rng.normal(size=90), "X": rng.normal(size=90), "note": "ok"})
    frame.to_csv(path := tmp_path / "a.csv", sep=";", decimal=",", index=False, lineterminator="\r\n")
    assert_same(streamed(Cutter(SPEC), rows_from(Slow(path.read_bytes()), SPEC, Reading())), load(path, spec=SPEC))


def test_a_stream_in_other_units_is_refused(rng):
    spec, values = replace(SPEC, levels=((1, 1.4, 2, 2), ())), rng.normal(size=(32, 2)) * 1000
    with pytest.raises(SparringError, match="1000 times larger"):
        Cutter(spec).push(values)
    np.testing.assert_allclose(Cutter(spec, scale=("0.001",)).push(values).values, [values.T / 1000], rtol=1e-5)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.integers(20, 60), min_size=1, max_size=5), st.integers(2, 20), st.integers(1, 25), st.booleans())
def test_windows_lie_on_a_grid_and_the_last_ends_its_stretch(lengths, window, hop, whole):
    spec = replace(SPEC, window=window, hop=hop, whole=whole)
    placed = place_windows(np.array(lengths), np.zeros(len(lengths), bool), spec)
    starts = [{*range(0, length - window + 1, hop), *[length - window] * whole} for length in lengths]
    assert list(zip(*placed, strict=True)) == [(n, start) for n, own in enumerate(starts) for start in sorted(own)]
