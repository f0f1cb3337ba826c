"""Single samples as small pictures: images, spectrograms or traces."""

import base64
import io

import numpy as np
from PIL import Image

_LARGEST_SIDE = 160
_TRACE_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b")
_MOST_TRACE_POINTS = 300


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def png(unit: np.ndarray) -> str:
    pixels = (255 * np.nan_to_num(unit).clip(0, 1)).round().astype(np.uint8)
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else np.moveaxis(pixels, 0, -1))
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(content := io.BytesIO(), "png")
    return data_address(content.getvalue(), "image/png")


def spectrogram(unit: np.ndarray, colours: str) -> str:
    import matplotlib

    stacked = np.concatenate(unit[: len(_TRACE_COLOURS), ::-1])
    return png(np.moveaxis(matplotlib.colormaps[colours](stacked)[..., :3], -1, 0))


def traces(standard: np.ndarray) -> str:
    """The first channels, a lane each, which is six deviations high."""
    lanes, lines = standard[: len(_TRACE_COLOURS), :: -(-standard.shape[1] // _MOST_TRACE_POINTS)], []
    for index, (lane, colour) in enumerate(zip(lanes, _TRACE_COLOURS, strict=False)):
        heights = (100 * (index + 0.5 - lane / 6) / len(lanes)).clip(0, 100)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 160, len(lane)), heights, strict=True))
        lines.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 100">{"".join(lines)}</svg>'
    return data_address(drawing.encode(), "image/svg+xml")
