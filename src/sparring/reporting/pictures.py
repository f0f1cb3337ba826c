"""Single samples as small pictures: images, spectrograms or traces."""

import io

import numpy as np
from PIL import Image

from sparring.data import InputSpec
from sparring.reporting.page import data_address

_LARGEST_SIDE = 160
_TRACE_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b")
_MOST_TRACE_POINTS = 300


def picture(x: np.ndarray, spec: InputSpec) -> str:
    """`x` is one sample as the readers give it."""
    if spec.kind == "image":
        return _png(x[:3] if len(x) >= 3 else x[:1])
    mean, std = (np.reshape(values, (-1, *[1] * (x.ndim - 1))) for values in (spec.mean, spec.std))
    standard = (x - mean) / std
    return _traces(standard) if x.ndim == 2 else _spectrogram((standard + 2) / 5, "magma")


def change(delta: np.ndarray, spec: InputSpec) -> str:
    """The difference that a view makes. In an image, mid-grey is none; a spectrogram's is stretched to be seen."""
    standard = delta / np.reshape(spec.std, (-1, *[1] * (delta.ndim - 1)))
    if spec.kind == "image":
        return picture(0.5 + standard / 2, spec)
    return (
        _traces(standard)
        if delta.ndim == 2
        else _spectrogram(0.5 + delta / (2 * np.abs(delta).max() + 1e-12), "coolwarm")
    )


def _png(unit: np.ndarray) -> str:
    pixels = (255 * np.nan_to_num(unit).clip(0, 1)).round().astype(np.uint8)
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else np.moveaxis(pixels, 0, -1))
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(content := io.BytesIO(), "png")
    return data_address(content.getvalue(), "image/png")


def _spectrogram(unit: np.ndarray, colours: str) -> str:
    import matplotlib

    stacked = np.concatenate(unit[: len(_TRACE_COLOURS), ::-1])
    return _png(np.moveaxis(matplotlib.colormaps[colours](stacked)[..., :3], -1, 0))


def _traces(standard: np.ndarray) -> str:
    """The first channels, a lane each, which is six deviations high."""
    lanes, lines = standard[: len(_TRACE_COLOURS), :: -(-standard.shape[1] // _MOST_TRACE_POINTS)], []
    for index, (lane, colour) in enumerate(zip(lanes, _TRACE_COLOURS, strict=False)):
        heights = (100 * (index + 0.5 - lane / 6) / len(lanes)).clip(0, 100)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 160, len(lane)), heights, strict=True))
        lines.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 100">{"".join(lines)}</svg>'
    return data_address(drawing.encode(), "image/svg+xml")
