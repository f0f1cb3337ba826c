"""Fitted images in the cache, and batches from it. Every source of images ends here."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparring.data.cache import Writer
from sparring.data.images.decoding import FIRST_PAGE_ONLY, Source, decode
from sparring.data.images.fitting import choose_range, choose_spec, fit, for_display, in_range, look_at, side_needed
from sparring.data.parallel import decode_each, survey
from sparring.data.request import Decoded, Request
from sparring.data.spec import InputSpec
from sparring.data.values import extremes

Job = tuple[str, Source]
FAR_OUTSIDE = 4
SURVEYED = 256


def surveyed_spec(request: Request, sample: Callable[[], Iterable[Job]]) -> InputSpec:
    """The spec that suits a `sample` of about `SURVEYED` pictures, unless there is a model's."""
    request.expect("image")

    def choose() -> InputSpec:
        with warnings.catch_warnings(action="ignore"):
            looks = survey(sample(), lambda source: look_at(decode(source, 0)))
        return choose_spec(looks, request.reading.size, request.paper)

    return request.spec_or(choose)


def read_images(
    request: Request, spec: InputSpec, jobs: Iterable[Job], table: pd.DataFrame, source_at: Callable[[int], Source]
) -> Decoded:
    """`table` has a row for each job; those that cannot be decoded are left out. `source_at` finds a job again."""

    def prepare(source: Any) -> tuple[np.ndarray, bool]:
        picture = decode(source, side_needed(spec))
        return fit(picture, spec), picture.more_pages

    def build(writer: Writer) -> dict[str, Any]:
        low, high, complete = np.inf, -np.inf, True
        blank = []
        # A caller's own Dataset is read on the caller's thread.
        pool = {"count": len(table)} if request.files else {"threads": 1}
        decoded = decode_each(jobs, prepare, writer.report, chunk=16, **pool)
        for position, name, (pixels, more_pages) in decoded:
            deep = pixels.dtype != np.uint8
            slot = writer.append("deep" if deep else "bytes", pixels[None])
            writer.append("places", np.array([[position, deep, slot]], np.int64))
            least, most, known = extremes(pixels) if deep else (0.0, 1.0, True)
            low, high, complete = min(low, least), max(high, most), complete and known
            if more_pages:
                writer.report.note(FIRST_PAGE_ONLY, name)
            if not known:
                writer.report.note("NaN and no-data pixels are replaced by their channel's mean", name)
            if pixels[0, 0, 0] == pixels[0, -1, -1] and (pixels == pixels[:, :1, :1]).all():
                blank.append(name)
            if position % 64 == 0:
                request.progress(position, len(table))
        request.progress(len(table), len(table))
        if len(blank) > max(len(table) / 10, 7):
            writer.report.note("Pictures that are all one colour", *blank)
        return {"low": low, "high": high, "complete": complete}

    layout = replace(spec, pixel_range=(0.0, 1.0)).layout()
    # Pillow warns of large images and odd EXIF data, which are handled or harmless here.
    with warnings.catch_warnings(action="ignore"):
        entry = request.cached(["images", len(table), layout, request.reading.array, request.reading.axes], build)
    spec = with_range(spec, entry.facts["low"], entry.facts["high"], request)
    positions, deep, slots = entry.arrays["places"].T

    def fetch(rows: np.ndarray) -> np.ndarray:
        if "deep" not in entry.arrays:
            return in_range(entry.arrays["bytes"][rows], 255, spec)
        values = np.empty((len(rows), *spec.shape), np.float32)
        for name, white, chosen in (("bytes", 255, deep[rows] == 0), ("deep", 1, deep[rows] == 1)):
            if chosen.any():
                values[chosen] = in_range(entry.arrays[name][slots[rows][chosen]], white, spec)
        return values

    def original(row: int) -> Any:
        return for_display(source_at(int(positions[row])), spec)

    table = table.take(positions).reset_index(drop=True)
    return Decoded(spec, fetch, table, entry.digests, entry.facts["complete"], original=original)


def with_range(spec: InputSpec, low: float, high: float, request: Request) -> InputSpec:
    """The spec with a range that suits these extremes, unless it is a model's."""
    if not request.spec:
        return replace(spec, pixel_range=choose_range(low, high))
    bottom, top = spec.pixel_range
    if max(high - top, bottom - low) > FAR_OUTSIDE * (top - bottom):
        request.report.note("Some pixel values lie far outside the range that the model was trained on")
    return spec
