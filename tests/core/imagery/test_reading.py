import struct
import zlib

import numpy as np
import pytest
import rasterio
from fixtures import EXAMPLES, example, noise, real_data, write_tiff
from PIL import Image, ImageOps

from rsic_core import InputError
from rsic_core.imagery import Raster, read_picture
from rsic_core.imagery.picture import GREY

RGB = ["red", "green", "blue"]


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_pictures_and_their_windows_upright(tmp_path, suffix, orientation):
    exif, stored = Image.Exif(), Image.fromarray(noise(40, 64))
    exif[0x112] = orientation
    options = {"webp": {"lossless": True}, "jpg": {"quality": 100, "subsampling": 0}}.get(suffix, {})
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif, **options)
    stored.info["exif"] = exif.tobytes()
    upright = np.array(ImageOps.exif_transpose(stored)).astype(int)
    with Raster.open(path) as raster:
        assert (raster.height, raster.width) == upright.shape[:2]
        assert np.abs(raster.read().pixels - upright).max() <= 4 * (suffix == "jpg")
        np.testing.assert_array_equal(raster.read((3, 5, 30, 21)).pixels, raster.read().pixels[5:21, 3:30])


@pytest.mark.parametrize(
    "convert", [lambda p: p.astype("uint16") * 257, lambda p: p.astype("int16"), lambda p: p.astype("float32") / 255]
)
def test_8_bit_levels_in_a_wider_type_come_back_exactly(tmp_path, convert):
    pixels = example("intersection")
    np.testing.assert_array_equal(read_picture(write_tiff(tmp_path / "a.tif", convert(pixels))).pixels, pixels)


def test_a_stretch_leaves_nodata_out_and_is_the_same_for_every_window(tmp_path):
    values = noise().astype("float32") * 13.7 + 500
    values[:, :20], values[0, 30] = -9999, np.nan
    with Raster.open(write_tiff(tmp_path / "a.tif", values, nodata=-9999)) as raster:
        picture = raster.read()
        np.testing.assert_array_equal(raster.read((40, 0, 50, 9)).pixels, picture.pixels[:9, 40:50])
    assert (picture.pixels[:, :20] == GREY).all()
    assert np.abs(picture.pixels[1:, 20:].astype(int) - noise()[1:, 20:]).mean() < 6
    assert "stretched" in " ".join(picture.notes)
    assert "31% of the picture has no data" in " ".join(picture.notes)


def test_declared_colours_are_respected_and_bands_can_be_chosen(tmp_path):
    path = write_tiff(tmp_path / "a.tif", noise()[..., ::-1], RGB[::-1], photometric="minisblack")
    np.testing.assert_array_equal(read_picture(path).pixels, noise())
    np.testing.assert_array_equal(read_picture(path, [1]).pixels[..., 0], noise()[..., 2])
    with pytest.raises(InputError, match="from 1 to 3"):
        read_picture(path, [1, 2, 4])


def test_near_infrared_tagged_as_alpha_fades_nothing_but_transparency_hides(tmp_path):
    infrared = np.dstack([noise(), noise(seed=1)[..., 0]])
    np.testing.assert_array_equal(
        read_picture(write_tiff(tmp_path / "a.tif", infrared, [*RGB, "alpha"])).pixels, noise()
    )
    infrared[..., 3] = 255 * (np.arange(64) >= 10)
    Image.fromarray(infrared).save(tmp_path / "a.png")
    pixels = read_picture(tmp_path / "a.png").pixels
    assert (pixels[:, :10] == GREY).all()
    np.testing.assert_array_equal(pixels[:, 10:], noise()[:, 10:])


@pytest.mark.parametrize(
    "name", ["L.png", "LA.png", "P.png", "P.gif", "1.png", "1.tif", "CMYK.jpg", "CMYK.tif", "RGB.bmp", "RGB.jp2"]
)
def test_other_modes_look_as_pillow_shows_them(tmp_path, name):
    Image.fromarray(noise()).convert(name.split(".")[0]).save(path := tmp_path / name)
    assert np.abs(read_picture(path).pixels - np.array(Image.open(path).convert("RGB"), int)).mean() < 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, suffix):
    Image.open(EXAMPLES / "forest.jpg").save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut short|not a picture"):
        read_picture(path)


def test_all_nodata_is_blank(tmp_path):
    assert read_picture(write_tiff(tmp_path / "a.tif", np.zeros((9, 9, 3), "uint16"), nodata=0)).is_blank


def test_an_animation_gives_its_first_frame_or_is_named_as_one(tmp_path):
    first, second = Image.fromarray(noise()), Image.fromarray(noise()[::-1])
    for name in ("a.png", "a.webp"):
        first.save(tmp_path / name, save_all=True, append_images=[second])
    assert np.array_equal(read_picture(tmp_path / "a.png").pixels, first)
    with pytest.raises(InputError, match="animated WebP"):
        read_picture(tmp_path / "a.webp")


def test_files_that_name_other_files_are_refused(tmp_path):
    other = write_tiff(tmp_path / "other.tif", noise())
    (tmp_path / "a.tif").write_text(
        f'<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f"<SourceFilename>{other}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    with rasterio.open(write_tiff(tmp_path / "b.tif", noise()), "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(other))
    for name, message in (("a.tif", "not a picture"), ("b.tif", "refers to another file")):
        with pytest.raises(InputError, match=message):
            read_picture(tmp_path / name)


def test_limits_are_applied_from_the_header(tmp_path):
    for name, shape in (("wide", (60_000, 60_000, 1)), ("deep", (8, 8, 600))):
        rasterio.open(tmp_path / name, "w", "GTiff", *shape, dtype="uint8", tiled=True, sparse_ok=True).close()
    Image.new("L", (1, 1)).save(tmp_path / "bomb", "PNG")
    png, header = (tmp_path / "bomb").read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    (tmp_path / "bomb").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    for name, message in (("wide", "2,500 megapixels"), ("deep", "600 bands"), ("bomb", "150 megapixels")):
        with pytest.raises(InputError, match=message):
            Raster.open(tmp_path / name)


def test_real_files_are_neither_black_nor_white():
    for path in real_data("formats").glob("*.jpg"):
        upright = np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB"), int)
        assert np.abs(read_picture(path).pixels - upright).mean() < 2, path.name
    for path in [*real_data("formats").glob("*.tif"), *real_data("formats").glob("*.jp2")]:
        pixels = read_picture(path).pixels
        assert 30 < pixels.mean() < 220, path.name
        assert pixels.std() > 10, path.name
