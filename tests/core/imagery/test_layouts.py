"""One picture in every mode and layout that Pillow and rasterio write."""

import io
from itertools import product

import numpy as np
import pytest
import rasterio
from fixtures import example, noise, write_tiff
from PIL import Image

from rsic_core import InputError
from rsic_core.imagery import Raster, read_picture
from rsic_core.imagery.picture import GREY

PIXELS = noise(48, 80, seed=3)
MODES = ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "I;16", "I", "F"]
SUFFIXES = ["png", "tif", "bmp", "gif", "webp", "jp2"]
LOSSLESS = {"webp": {"lossless": True}}


@pytest.mark.parametrize(("mode", "suffix"), list(product(MODES, SUFFIXES)))
def test_pillows_modes_come_back_as_pillow_shows_them(tmp_path, mode, suffix):
    image = Image.fromarray(PIXELS).convert("L" if mode[0] in "IF" else "RGB").convert(mode)
    try:
        image.save(path := tmp_path / f"a.{suffix}", **LOSSLESS.get(suffix, {}))
    except OSError, ValueError:
        path = image  # the format lacks this mode, so the picture itself is given
    shown = np.array((Image.open(path) if path is not image else image).convert("RGB"), int)
    assert np.abs(read_picture(path).pixels - shown).max() <= (mode in ("CMYK", "YCbCr"))


@pytest.mark.parametrize("seed", range(24))
def test_rasterios_layouts_give_the_same_pixels(tmp_path, seed):
    choose = np.random.default_rng(seed).choice
    options = {
        "interleave": choose(["pixel", "band"]),
        "compress": choose(["none", "lzw", "deflate", "zstd", "packbits"]),
        "endianness": choose(["little", "big"]),
        "bigtiff": choose(["yes", "no"]),
        **({"tiled": True, "blockxsize": 16, "blockysize": 32} if seed % 2 else {}),
    }
    dtype = choose(["uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"])
    np.testing.assert_array_equal(
        read_picture(write_tiff(tmp_path / "a", PIXELS.astype(dtype), **options)).pixels, PIXELS
    )


@pytest.mark.parametrize(
    ("dtype", "fill", "tag", "offset"),
    [
        ("f4", np.finfo("f4").min, -3.4e38, 0),
        ("f4", -9999, None, 0),
        ("i2", -32768, 0, 9),
        ("u2", 0, None, 7273),
        ("u2", 65535, None, 0),
    ],
)
def test_a_fill_that_no_tag_names_is_no_data(tmp_path, dtype, fill, tag, offset):
    values = (example("storage_tanks") * 11.3 + offset).astype(dtype)
    clean = read_picture(write_tiff(tmp_path / "clean.tif", values[40:]))
    values[:40] = fill
    picture = read_picture(write_tiff(tmp_path / "a.tif", values, nodata=tag))
    assert (picture.pixels[:40] == GREY).all()
    assert np.abs(picture.pixels[40:].astype(int) - clean.pixels).max() <= 1


def test_a_mosaic_may_have_two_fills(tmp_path):
    values, expected = PIXELS.astype("f4"), PIXELS.copy()
    values[:4], values[4:8], expected[:8] = -9999, -3.4e38, GREY
    np.testing.assert_array_equal(read_picture(write_tiff(tmp_path / "a.tif", values)).pixels, expected)


def test_saturated_roofs_are_no_fill(tmp_path):
    values = (example("storage_tanks") * 19.7).clip(0, 4095).astype("u2")
    assert read_picture(write_tiff(tmp_path / "a.tif", values)).coverage == 1


@pytest.mark.parametrize(
    ("names", "dtype"),
    list(
        product(
            [
                ("blue", "green", "red", "nir"),
                ("B02", "B03", "B04", "B08"),
                ("SR_B2", "SR_B3", "SR_B4", "SR_B5"),
                ("Blue_1", "Green_2", "Red_3", "Red edge"),
                ("BlueBand", "GreenBand", "RedBand", "green_i"),
            ],
            ["u1", "u2"],
        )
    ),
)
def test_bands_are_known_by_their_descriptions(tmp_path, names, dtype):
    with rasterio.open(write_tiff(tmp_path / "a.tif", PIXELS[..., [2, 1, 0, 1]].astype(dtype)), "r+") as file:
        file.descriptions = names
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif").pixels, PIXELS)


@pytest.mark.parametrize(("last", "shown"), [("B11", "Bands 4, 3 and 2"), ("B5", "declares no colours")])
def test_numbered_bands_are_taken_for_colours_only_where_the_satellite_is_clear(tmp_path, last, shown):
    with rasterio.open(write_tiff(tmp_path / "a.tif", PIXELS[..., [1, 2, 1, 0, 1]].astype("u2")), "r+") as file:
        file.descriptions = ("B1", "B2", "B3", "B4", last)
    assert shown in read_picture(tmp_path / "a.tif").notes[0]


@pytest.mark.parametrize("bits", [2, 4])
def test_fewer_than_8_bits_are_scaled_exactly(tmp_path, bits):
    levels = PIXELS[..., :1] // 2 >> (8 - bits)
    shown = read_picture(write_tiff(tmp_path / "a.tif", levels, nbits=bits)).pixels
    np.testing.assert_array_equal(shown[..., :1], levels * (255 // (2**bits - 1)))


def test_pages_are_bands_or_else_are_mentioned(tmp_path):
    red, *others = Image.fromarray(PIXELS).split()
    red.save(path := tmp_path / "a.tif", save_all=True, append_images=others)
    np.testing.assert_array_equal(read_picture(path).pixels, PIXELS)
    np.testing.assert_array_equal(read_picture(path, [3, 2, 1]).pixels, PIXELS[..., ::-1])
    assert Raster.open(path).band_count == 3
    Image.fromarray(PIXELS).save(path, save_all=True, append_images=[Image.fromarray(noise())])
    assert read_picture(path).notes == ("Only the first of the file's 2 pages is shown.",)


def test_a_transparent_colour_hides_only_itself(tmp_path):
    pixels = PIXELS.copy()
    pixels[:8], pixels[8:16] = (255, 0, 255), 255
    Image.fromarray(pixels).save(tmp_path / "a.png", transparency=(255, 0, 255))
    pixels[:8] = GREY
    for source in (tmp_path / "a.png", Image.open(tmp_path / "a.png")):
        np.testing.assert_array_equal(read_picture(source).pixels, pixels)


@pytest.mark.parametrize("suffix", ["png", "webp", None])
def test_soft_transparency_fades_to_grey(tmp_path, suffix):
    source = image = Image.fromarray(np.dstack([PIXELS, np.tile(np.linspace(0, 255, 80).astype("u1"), (48, 1))]))
    if suffix:
        image.save(source := tmp_path / f"a.{suffix}", **LOSSLESS.get(suffix, {}))
    expected = Image.alpha_composite(Image.new("RGBA", image.size, (GREY,) * 3), image).convert("RGB")
    assert np.abs(read_picture(source).pixels - np.array(expected, int)).max() <= 1


@pytest.mark.parametrize(("dtype", "unit"), [("u1", 1), ("u2", 257)])
def test_white_is_zero_is_not_a_negative(tmp_path, dtype, unit):
    grey = PIXELS[..., :1]
    path = write_tiff(tmp_path / "a.tif", (255 - grey).astype(dtype) * unit, photometric="miniswhite")
    assert np.abs(read_picture(path).pixels - grey.astype(int)).max() <= 1


def test_a_jpeg_with_a_harmless_quirk_is_read_and_a_damaged_one_is_not(tmp_path):
    Image.fromarray(example("forest")).save(buffer := io.BytesIO(), "JPEG")
    whole, path = buffer.getvalue(), tmp_path / "a.jpg"
    path.write_bytes(whole)
    clean, scan, table = read_picture(path).pixels, whole.index(b"\xff\xda"), whole.index(b"\xff\xdb")
    odd_scan = bytearray(whole)
    odd_scan[scan + 12] = 0
    for content in (odd_scan, whole[:table] + bytes(2) + whole[table:], whole[:-2] + bytes(9) + whole[-2:]):
        path.write_bytes(content)
        np.testing.assert_array_equal(read_picture(path).pixels, clean)
        path.write_bytes(content[:9000])
        with pytest.raises(InputError, match="cut short"):
            read_picture(path)
    path.write_bytes(whole[:9000] + b"\xff\xd9")
    with pytest.raises(InputError, match="cut short"):
        read_picture(path)


def test_cmyk_in_16_bits_is_not_a_negative(tmp_path):
    inks = np.dstack([255 - PIXELS, np.full(PIXELS.shape[:2], 51, "u1")]).astype("u2") * 257
    assert (
        np.abs(read_picture(write_tiff(tmp_path / "a.tif", inks, photometric="CMYK")).pixels - 0.8 * PIXELS).max() <= 1
    )


def test_subsampled_ycbcr_in_jpeg_2000_is_converted_once(tmp_path):
    with rasterio.open(
        tmp_path / "a.jp2", "w", "JP2OpenJPEG", 80, 48, 3, dtype="uint8", quality=100, ycbcr420=True
    ) as file:
        file.write(PIXELS.transpose(2, 0, 1))
    assert np.abs(read_picture(tmp_path / "a.jp2").pixels - PIXELS.astype(int)).mean() < 12
