"""Single samples for a page: images, spectrograms, traces and sound."""

import base64
import io

import numpy as np
from PIL import Image

_LARGEST_SIDE = 160
_TRACE_COLOURS = ("#3b82f6", "#f07c1e", "#22a06b", "#e5484d", "#9d6fe0", "#14a3b8")
_LANE_HEIGHT = 100
_LOWEST_RATE, _HIGHEST_RATE, _MP3_RATE = 8000, 48_000, 16_000


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_of(unit: np.ndarray) -> Image.Image:
    pixels = (255 * np.nan_to_num(unit).clip(0, 1)).round().astype(np.uint8)
    return Image.fromarray(pixels[0] if len(pixels) == 1 else np.moveaxis(pixels, 0, -1))


def png(unit: np.ndarray) -> str:
    image = image_of(unit)
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(content := io.BytesIO(), "png")
    return data_address(content.getvalue(), "image/png")


def spectrogram(unit: np.ndarray, colours: str) -> str:
    import matplotlib

    stacked = np.concatenate(unit[: len(_TRACE_COLOURS), ::-1])
    return png(np.moveaxis(matplotlib.colormaps[colours](stacked)[..., :3], -1, 0))


def traces(standard: np.ndarray) -> str:
    """The first channels, a lane each, which is six deviations high."""
    return data_address(lanes(0.5 + standard[: len(_TRACE_COLOURS)] / 6, _LARGEST_SIDE), "image/svg+xml")


def lanes(unit: np.ndarray, columns: int) -> bytes:
    """An SVG that stretches to any box, with a lane for each row, in which 0 is low, 1 high and NaN a gap."""
    if unit.shape[1] > 2 * columns:  # the extremes of each column, so that no spike is lost
        edges = np.linspace(0, unit.shape[1], columns, endpoint=False).astype(int)
        unit = np.stack([each.reduceat(unit, edges, 1) for each in (np.fmin, np.fmax)], 2).reshape(len(unit), -1)
    paths = []
    for index, lane in enumerate(unit):
        steps = np.flatnonzero(np.isfinite(lane))
        heights = (_LANE_HEIGHT * (index + 0.92 - 0.84 * lane[steps].clip(-0.1, 1.1))).round(1)
        pens = np.where(np.diff(steps, prepend=-2) > 1, "M", "L")
        line = "".join(map("{}{} {:g}".format, pens.tolist(), steps.tolist(), heights.tolist(), strict=True))
        colour = _TRACE_COLOURS[index % len(_TRACE_COLOURS)]
        paths.append(f'<path d="{line}" stroke="{colour}" vector-effect="non-scaling-stroke"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {max(unit.shape[1] - 1, 1)} {_LANE_HEIGHT * len(unit)}" '
        f'width="160" height="100" preserveAspectRatio="none" fill="none" stroke-width="1.3" stroke-linejoin="round">'
        f"{''.join(paths)}</svg>"
    ).encode()


def playable(wave: np.ndarray, rate: float, container: str) -> bytes:
    """As `WAV` or `MP3`, at a rate that browsers play and a level that can be heard."""
    import soundfile
    import soxr

    new_rate = _MP3_RATE if container == "MP3" else int(np.clip(rate, _LOWEST_RATE, _HIGHEST_RATE))
    wave = wave if new_rate == rate else soxr.resample(wave, rate, new_rate)
    soundfile.write(content := io.BytesIO(), 0.7 * wave / abs(wave).max(initial=1e-6), new_rate, format=container)
    return content.getvalue()
