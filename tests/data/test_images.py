import io
import json
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile
from PIL import Image, ImageOps

from sparring.data import InputSpec, load
from sparring.data.images.fitting import image_input
from sparring.errors import SparringError
from sparring.settings import Reading

ALL = slice(None)


def full_scale(path, shape):
    spec = InputSpec("image", shape, (0.0,) * shape[0], (1.0,) * shape[0])
    return load(path, spec=spec).batch(ALL)[0].transpose(1, 2, 0)


def png(value):
    stream = io.BytesIO()
    Image.new("RGB", (4, 4), (value,) * 3).save(stream, "png")
    return stream.getvalue()


@pytest.mark.parametrize("bands", [1, 3])
def test_16_bit_png_keeps_every_bit(tmp_path, rng, bands):
    pixels = rng.integers(0, 65536, (6, 7, bands), dtype=np.uint16)
    (tmp_path / "a.PNG").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal((full_scale(tmp_path, (bands, 6, 7)) * 65535).round(), pixels)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("layout", ["contig", "separate", "pages", "saved array"])
def test_tiff_keeps_every_band_at_full_precision(tmp_path, rng, dtype, layout):
    pixels = (rng.integers(0, 3000, (13, 16, 20)) - (0 if dtype == np.uint16 else 900)).astype(dtype)
    stored = pixels.transpose(1, 2, 0) if layout in ("contig", "saved array") else pixels
    planar = layout if layout in ("contig", "separate") else None
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planar)
    expected = (pixels - pixels.min()) / np.ptp(pixels)
    np.testing.assert_allclose(load(tmp_path).batch(ALL)[0], expected, atol=1e-6)
    with pytest.raises(SparringError, match=r"13 channel\(s\) where 3"):
        full_scale(tmp_path, (3, 8, 8))


def test_fourth_tiff_band_is_kept_unless_the_model_takes_colour(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 5, 4), 51, np.uint8), photometric="rgb")
    assert load(tmp_path).spec.shape == (4, 5, 5)
    np.testing.assert_allclose(full_scale(tmp_path, (3, 5, 5)), 0.84, atol=0.003)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_orientation_is_applied(tmp_path, rng, orientation, suffix):
    image = Image.fromarray(rng.integers(0, 256, (4, 6, 3), dtype=np.uint8))
    image.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image))
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif())
    np.testing.assert_allclose(load(tmp_path).batch(ALL)[0].transpose(1, 2, 0), expected / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "colour", "name", "expected"),
    [
        ("RGBA", (0, 0, 255, 51), "a.png", (204, 204, 255)),
        ("LA", (0, 0), "a.png", (255, 255, 255)),
        ("P", (10, 20, 30), "a.png", (10, 20, 30)),
        ("P", (10, 20, 30), "a.tif", (10, 20, 30)),
        ("CMYK", (255, 0, 0, 0), "a.jpg", (0, 255, 255)),
        ("1", 1, "a.tif", (255, 255, 255)),
    ],
)
def test_colour_models(tmp_path, mode, colour, name, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / name)
    np.testing.assert_allclose(full_scale(tmp_path, (3, 8, 8))[0, 0] * 255, expected, atol=1)


def test_depths_sizes_and_grey_mix_on_one_scale(tmp_path):
    Image.new("L", (200, 100), 102).save(tmp_path / "a.png")
    Image.new("RGB", (2000, 1000), (102,) * 3).save(tmp_path / "b.jpg")
    tifffile.imwrite(tmp_path / "c.tif", np.full((9, 9), 102 * 257, np.uint16))
    np.testing.assert_allclose(load(tmp_path).batch(ALL), np.full((3, 3, 32, 64), 0.4), atol=1e-6)
    assert load(tmp_path, Reading(size=10)).spec.shape == (3, 10, 10)


def test_shrinking_is_antialiased_and_only_the_paper_preset_crops(tmp_path):
    pixels = np.zeros((200, 600), np.uint8)
    pixels[::2, 190:410] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    whole = load(tmp_path).batch(ALL)[0, 0]
    assert whole[:, :10].max() == 0
    np.testing.assert_allclose(whole[:, 30], 0.5, atol=0.04)
    np.testing.assert_allclose(load(tmp_path, paper=True).batch(ALL), np.full((1, 1, 32, 32), 0.5), atol=0.04)


def test_no_data_pixels_do_not_spread_or_stretch_the_range(tmp_path):
    pixels = np.full((128, 128), 0.25, np.float32)
    pixels[64:] = 1
    pixels[5, 5], pixels[9, 9] = np.nan, -3.4e38
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    np.testing.assert_allclose(load(tmp_path).batch(ALL)[0, 0, :20], 0.25, atol=1e-6)


def test_extra_pages_are_reported(tmp_path):
    pages = [Image.new("L", (5, 5), value) for value in (51, 200)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    samples = load(tmp_path)
    assert samples.notes == ["Only the first page or frame is read: a.tif"]
    np.testing.assert_allclose(samples.batch(ALL), 0.2)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    content = png(0)
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + content[24:29]
    (tmp_path / "a.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(SparringError, match="limit"):
        load(tmp_path)


def test_parquet_rows_stay_with_their_class_names(tmp_path):
    images = [{"bytes": content, "path": None} for content in (png(51), b"broken", png(102), png(153))]
    features = {"info": {"features": {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}}
    table = pa.table({"image": images, "label": [1, 1, 0, -1], "who": [7, 7, 8, 9]})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(features)}), tmp_path / "a.parquet")
    samples = load(tmp_path, Reading(group_column="WHO"))
    np.testing.assert_allclose(samples.batch(ALL)[:, 0, 0, 0], [0.2, 0.4, 0.6])
    assert samples.table()[["id", "label", "group"]].fillna({"label": ""}).to_numpy().tolist() == [
        ["a.parquet#0", "dog", 7],
        ["a.parquet#2", "cat", 8],
        ["a.parquet#3", "", 9],
    ]
    assert [file for file, _ in samples.skipped] == ["a.parquet#1"]
    with pytest.raises(SparringError, match="no column kind"):
        load(tmp_path, Reading(label_column="kind"))


def icon(path, grey):
    pixels = np.full((8, 8, 4), grey, np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.parametrize(("greys", "background"), [([0], 1), ([255], 0), ([0, 255], 0.5)])
def test_shapes_show_on_their_background(tmp_path, greys, background):
    for grey in greys:
        icon(tmp_path / f"{grey}.png", grey)
    expected = [np.where(np.eye(8), grey / 255, background) for grey in greys]
    np.testing.assert_allclose(load(tmp_path).batch(slice(None))[:, 0], expected, atol=0.01)


def test_a_shape_shows_even_in_the_colour_of_the_models_background(tmp_path):
    spec = load(icon(tmp_path / "black.png", 0)).spec
    np.testing.assert_array_equal(load(icon(tmp_path / "white.png", 255), spec=spec).batch(slice(1))[0, 0], np.eye(8))


@pytest.mark.parametrize(("dtype", "marker"), [("f4", -9999), ("i2", -32768), ("u2", 65535), ("f4", 1e20)])
def test_tagged_nodata_does_not_flatten_the_rest(tmp_path, dtype, marker):
    pixels = np.arange(100, 164).reshape(8, 8).astype(dtype)
    pixels[0, 1] = marker
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, str(marker))])
    values = load(tmp_path).batch(slice(1))[0, 0]
    np.testing.assert_allclose(values[1:], np.arange(8, 64).reshape(7, 8) / 63, atol=1e-4)
    assert values[0, 1] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("size", "resized", "corner"), [((90, 61), (47, 32), (10, 2)), ((28, 28), (32, 32), (2, 2))])
def test_a_crop_is_that_of_resizing_and_cutting_out_the_centre(tmp_path, rng, size, resized, corner):
    image = Image.fromarray(rng.integers(256, size=(*size[::-1], 3), dtype=np.uint8))
    image.save(tmp_path / "a.png")
    spec = InputSpec("image", (3, 28, 28), (0.0,) * 3, (1.0,) * 3, resample="bicubic", crop=0.875)
    cut = image.resize(resized, Image.Resampling.BICUBIC).crop((*corner, corner[0] + 28, corner[1] + 28))
    samples = load(tmp_path, spec=spec)
    np.testing.assert_allclose(samples.batch(slice(1))[0], np.moveaxis(np.array(cut), 2, 0) / 255, atol=0.005)
    np.testing.assert_array_equal(image_input((tmp_path / "a.png").read_bytes(), spec), samples.batch(slice(1))[0])
    np.testing.assert_array_equal(samples.original(0), image)


def test_heic_is_turned_upright_once():
    """The file is 64 x 32, red on the left and blue on the right, and marked as turned a quarter clockwise."""
    pixels = load(Path(__file__).with_name("turned.heic")).batch(ALL)[0]
    assert pixels.shape == (3, 64, 32)
    np.testing.assert_allclose(pixels[:, [8, 56], 16].T, [[1, 0, 0], [0, 0, 1]], atol=0.05)
