"""A sample as a person needs it to label it: a picture, a spectrogram that plays, traces in their context, or text."""

import io
from typing import Any

import numpy as np
from PIL import Image

from sparring.analysis.timeline import Timeline
from sparring.data import Samples
from sparring.errors import SparringError
from sparring.modalities import drawing

Media = tuple[bytes, str]
"""Content, and its media type."""

_SMALL_SIDE, _LARGE_SIDE = 256, 1024
_BANDS, _FRAME_SECONDS, _DECIBELS = 192, 0.032, 70
_MOST_LANES, _CONTEXT = 12, 0.75


class Previews:
    def __init__(self, samples: Samples, timeline: Timeline) -> None:
        self.samples, self.timeline, self.table = samples, timeline, samples.table()

    def facts(self, item: int) -> dict[str, Any]:
        """What the page writes around the picture. Places are fractions of its width, or of its height from the top."""
        return {}

    def picture(self, item: int, large: bool) -> Media | None:
        return None

    def sound(self, item: int) -> Media | None:
        return None

    def _windows(self, item: int) -> range:
        return range(*np.searchsorted(self.samples.items, [item, item + 1]))

    def _original(self, window: int) -> Any:
        try:
            return self.samples.original(window)
        except OSError, SparringError:  # the file was moved after it was read
            return None


class Texts(Previews):
    def facts(self, item: int) -> dict[str, Any]:
        return {"text": self.samples.texts[item]}


class Pictures(Previews):
    def picture(self, item: int, large: bool) -> Media:
        if (image := self._original(item)) is None:
            x = self.samples.batch(np.array([item]))[0]
            image = drawing.image_of(x[:3] if len(x) >= 3 else x[:1])
        image.thumbnail((_LARGE_SIDE if large else _SMALL_SIDE,) * 2)
        return _encoded(image)


class Sounds(Previews):
    def __init__(self, samples: Samples, timeline: Timeline) -> None:
        import matplotlib

        super().__init__(samples, timeline)
        self._colours = matplotlib.colormaps["magma"](np.arange(256), bytes=True)[:, :3]
        self._starts = samples.table(per_window=True)["start"].to_numpy()
        self._highest = (samples.spec.rate or 0) / 2

    def facts(self, item: int) -> dict[str, Any]:
        marks = [(1 - share**0.5, f"{share * self._highest / 1000:.2g} kHz") for share in (1 / 2, 1 / 4, 1 / 16)]
        return {"marks": marks, "from": self.timeline.starts[item], "to": self.timeline.ends[item]}

    def picture(self, item: int, large: bool) -> Media | None:
        """Up to the highest pitch that the model hears, on a square-root scale."""
        if not (sound := self._wave(item)):
            return None
        wave, rate = sound
        size = max(round(_FRAME_SECONDS * min(rate, 16_000 * rate / 2 / self._highest)), 16)
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(wave, size // 2), size)
        frames = frames[np.linspace(0, len(frames) - 1, 3 * _SMALL_SIDE if large else _SMALL_SIDE).astype(int)]
        levels = 20 * np.log10(abs(np.fft.rfft(frames * np.hanning(size), 2 * size)) + 1e-7)
        bins = np.linspace(1, 0, _BANDS) ** 2 * self._highest * 2 * size / rate
        levels = np.pad(levels, ((0, 0), (0, 1)), constant_values=-140).take(bins.round().astype(int), 1, mode="clip").T
        shades = ((levels - max(levels.max(), -40)) / _DECIBELS + 1).clip(0, 1)
        return _encoded(Image.fromarray(self._colours[(255 * shades).astype(int)]), lossy=True)

    def sound(self, item: int) -> Media | None:
        return (sound := self._wave(item)) and (drawing.playable(*sound, "WAV"), "audio/wav")

    def _wave(self, item: int) -> tuple[np.ndarray, float] | None:
        """The item's windows may overlap, so each adds only what lies past those before it."""
        whole, rate = np.zeros(0, np.float32), 0.0
        for window in self._windows(item):
            if (sound := self._original(window)) is None:
                return None
            wave, rate = sound
            known = len(whole) - round((self._starts[window] - self.timeline.starts[item]) * rate)
            whole = np.append(whole, wave[max(known, 0) :])
        return (whole, rate) if len(whole) else None


class Traces(Previews):
    def facts(self, item: int) -> dict[str, Any]:
        spec, (first, last) = self.samples.spec, self._extent(item, _CONTEXT)
        names = (spec.channels or [f"channel {number + 1}" for number in range(spec.shape[0])])[:_MOST_LANES]
        facts: dict[str, Any] = {"marks": [(lane / len(names), name) for lane, name in enumerate(names)]}
        if "start" in self.table:
            own = (np.array([self.timeline.starts[item], self.timeline.ends[item]]) - first) / (last - first)
            facts |= {"window": own.tolist(), "from": first, "to": last}
        if "start_date" in self.table:
            facts |= {"from": 0, "to": last - first, "date": str(self.table["start_date"].iloc[item])}
        return facts

    def picture(self, item: int, large: bool) -> Media:
        first, last = self._extent(item, _CONTEXT if large else 0)
        rows = self.timeline.between(item, first, last) if large else np.array([item])
        rows = np.union1d(rows[:: -(-len(rows) // 16)], [item, rows[-1]])  # a short hop makes many that overlap
        windows = self.samples.steps(rows)[:, :_MOST_LANES]
        starts, ends, steps = self.timeline.starts[rows], self.timeline.ends[rows], windows.shape[2]
        rate = (self.samples.spec.rate if "start" in self.table else None) or steps / (ends - starts).max()
        values = np.full((windows.shape[1], max(round((last - first) * rate), 1)), np.nan)
        for window, start in zip(windows, starts, strict=True):
            places = round((start - first) * rate) + np.arange(steps)
            inside = (places >= 0) & (places < values.shape[1])
            values[:, places[inside]] = window[:, inside]
        return drawing.lanes(self._on_their_scales(values), _LARGE_SIDE if large else _SMALL_SIDE // 2), "image/svg+xml"

    def _on_their_scales(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1. A lane always covers its channel's usual spread, so that calm looks calm."""
        spec, known = self.samples.spec, np.isfinite(values)
        low, high = values.min(1, where=known, initial=np.inf), values.max(1, where=known, initial=-np.inf)
        if not spec.paper:  # whose statistics are those of spectrograms
            mean, spread = np.array(spec.mean[: len(values)]), np.array(spec.std[: len(values)])
            low, high = np.minimum(low, mean - spread), np.maximum(high, mean + spread)
        return (values - low[:, None]) / np.maximum(high - low, 1e-30)[:, None]

    def _extent(self, item: int, context: float) -> tuple[float, float]:
        """The window, and on each side as much of `context` times its length as the recording has."""
        start, end = self.timeline.starts[item], self.timeline.ends[item]
        first, last = start - context * (end - start), end + context * (end - start)
        rows = self.timeline.between(item, first, last)
        return max(first, self.timeline.starts[rows].min()), min(last, self.timeline.ends[rows].max())


def previews_of(samples: Samples, timeline: Timeline) -> Previews:
    return {"image": Pictures, "audio": Sounds, "series": Traces, "text": Texts}[samples.spec.kind](samples, timeline)


def _encoded(image: Image.Image, lossy: bool = False) -> Media:
    content = io.BytesIO()
    if (lossy or max(image.size) > _SMALL_SIDE) and image.mode in ("L", "RGB"):
        image.save(content, "jpeg", quality=90)
        return content.getvalue(), "image/jpeg"
    image.save(content, "png", compress_level=1)
    return content.getvalue(), "image/png"
