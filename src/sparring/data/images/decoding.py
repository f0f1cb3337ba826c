"""One image file to its pixels: upright, at full depth, with every band."""

import io
import math
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from sparring.errors import SparringError
from sparring.extras import need

MAX_PIXELS = 170_000_000
MAX_VALUES = 4 * MAX_PIXELS
MAX_BANDS = 1024
# Naming the formats keeps Pillow from handing a disguised file to an outside program.
PILLOW_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
ORIENTATION_TAG, NODATA_TAG = 274, 42113
FIRST_PAGE_ONLY = "Only the first page or frame is read"

Source = str | bytes | np.ndarray | Image.Image | None


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """(height, width, bands)."""
    size: tuple[int, int]
    """Height and width in the file; a big JPEG is decoded smaller."""
    alpha: bool = False
    """Whether the last band is opacity."""
    maybe_band: bool = False
    """Whether that opacity may really be a measurement: TIFF writers mark any fourth band so."""
    more_pages: bool = False
    nodata: float | None = None
    """The value that marks a pixel as missing, as a GeoTIFF states it."""


def decode(source: Source, side: int) -> Picture:
    """The picture in a file or its bytes, with at least `side` pixels a side if it has them; 0 is for a survey."""
    if isinstance(source, np.ndarray):
        return Picture(source, source.shape[:2])
    if isinstance(source, Image.Image):
        return _of_image(source, source.size)
    with io.BufferedReader(io.FileIO(source)) if isinstance(source, str) else io.BytesIO(source or b"") as stream:
        start = stream.read(32)
        if not start:
            raise SparringError("it is empty")
        stream.seek(0)
        if start[:4] in TIFF_MAGIC and (picture := _with_tifffile(stream)):
            return picture
        formats = PILLOW_FORMATS
        if start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS:
            need("pi_heif", "formats").register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
            formats = (*formats, "HEIF")
        try:
            return _with_pillow(stream, formats, side, deep_png=start[1:4] == b"PNG" and start[24:25] == b"\x10")
        except UnidentifiedImageError:
            raise SparringError("its content is not PNG, JPEG, TIFF, HEIC or another image that can be read") from None
        except Image.DecompressionBombError:
            raise SparringError(f"it has more pixels than the limit of {MAX_PIXELS:,}") from None


def _check_size(height: int, width: int, bands: int = 1) -> None:
    if height * width > MAX_PIXELS or bands > MAX_BANDS or height * width * bands > MAX_VALUES:
        raise SparringError(
            f"it is {width}x{height} with {bands} band(s); the limits are {MAX_PIXELS:,} pixels, "
            f"{MAX_BANDS} bands and {MAX_VALUES:,} values"
        )


def _with_pillow(stream: IO[bytes], formats: tuple[str, ...], side: int, deep_png: bool) -> Picture:
    with Image.open(stream, formats=formats) as image:
        width, height = image.size
        _check_size(height, width)
        if not side and image.format in ("JPEG", "MPO"):  # its header says all that a survey needs
            (stand_in := Image.new(image.mode, (1, 1))).info = image.info
            return _of_image(stand_in, (width, height))
        image.draft(None, (2 * side, 2 * side))
        if not deep_png:
            return _of_image(image, (width, height))
        import imagecodecs  # Pillow would drop colour to 8 bits

        image.load()
        stream.seek(0)
        return _of_image(image, (width, height), imagecodecs.png_decode(stream.read()))


def _of_image(image: Image.Image, full_size: tuple[int, int], pixels: np.ndarray | None = None) -> Picture:
    more_pages = image.format != "MPO" and getattr(image, "is_animated", False)
    image.load()  # turns a TIFF upright, and removes its tag
    orientation = image.getexif().get(ORIENTATION_TAG, 1)
    pixels = _upright(np.atleast_3d(_pixels(image) if pixels is None else pixels), orientation)
    size = full_size if orientation in (5, 6, 7, 8) else (full_size[1], full_size[0])
    return Picture(pixels, size, alpha=pixels.shape[2] in (2, 4), more_pages=more_pages)


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode == "F":
        return np.asarray(image)
    if image.mode.startswith("I"):
        return np.asarray(image).astype(np.uint16)
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _with_tifffile(stream: IO[bytes]) -> Picture | None:
    """None for the colour models that Pillow converts: palette, CMYK, YCbCr, bilevel."""
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        series = tiff.series[0]
        page: Any = series.keyframe
        if page.photometric not in (0, 1, 2) or page.bitspersample < 8:
            return None
        # Pages are bands where the file says so, or where it is a saved array; otherwise they are frames.
        stacked = len(series.shape) == 3 and series.axes[0] in "CQ"
        shape, axes = (series.shape, series.axes) if stacked else (page.shape, page.axes)
        band_axis = int(np.argmin(shape)) if axes[0] == "Q" else 2 if axes.startswith("YX") else 0
        sides = [side for axis, side in enumerate(shape) if axis != band_axis]
        _check_size(sides[0], sides[1], math.prod(shape) // (sides[0] * sides[1]))
        pixels = np.moveaxis(np.atleast_3d((series if stacked else page).asarray()), band_axis, 2)
        if pixels.ndim != 3 or pixels.dtype.kind not in "uif":
            raise SparringError(f"it holds {pixels.dtype} values of shape {pixels.shape}, which is no picture")
        if page.photometric == 0 and pixels.dtype.kind == "u":  # zero is white
            pixels = (2**page.bitspersample - 1) - pixels
        pixels = _upright(pixels, page.tags.valueof(ORIENTATION_TAG, 1))
        alpha = pixels.shape[2] == (4 if page.photometric == 2 else 2) and page.extrasamples in ((1,), (2,))
        more_pages = len(tiff.series) > 1 or series.size > pixels.size
        nodata = page.tags.valueof(NODATA_TAG)
        # In 8 bits the marker is an ordinary black or white, which distorts no scale.
        nodata = None if not nodata or pixels.dtype == np.uint8 else float(nodata.replace(",", "."))
        return Picture(pixels, pixels.shape[:2], alpha, maybe_band=alpha, more_pages=more_pages, nodata=nodata)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
