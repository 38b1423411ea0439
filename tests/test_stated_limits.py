"""The limits that the manual states, each at its edge. Those of a server are in app/."""

import struct
import zlib

import pytest
import rasterio
from fixtures import EXAMPLES
from PIL import Image

from rsic_app.limits import PRIVATE, PUBLIC
from rsic_app.questions import Question
from rsic_core import InputError
from rsic_core.imagery import Raster
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review.desk import plain_name
from rsic_lab.review.items import add_items
from rsic_lab.review.labels import Answer, read_tags, save_answer
from rsic_lab.review.store import Store
from rsic_lab.tiling import scene_if_tiled

FOREST = EXAMPLES / "forest.jpg"


def holds_up_to(limit, attempt, step=1):
    attempt(limit)
    with pytest.raises(InputError):
        attempt(limit + step)


def test_a_files_size(tiny, tmp_path):
    def tiff(width, height, bands, dtype="uint8", block=256):
        layout = {"tiled": True, "blockxsize": block, "blockysize": block, "sparse_ok": True, "bigtiff": "yes"}
        rasterio.open(tmp_path / "a", "w", "GTiff", width, height, bands, dtype=dtype, **layout).close()
        return Raster.open(tmp_path / "a")

    def png(height):
        Image.new("L", (1, 1)).save(path := tmp_path / "b", "PNG")
        whole, header = path.read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", 15_000, height, 8, 0, 0, 0, 0)
        path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
        return Raster.open(path)

    holds_up_to(50_000, lambda height: tiff(50_000, height, 1))
    holds_up_to(512, lambda bands: tiff(8, 8, bands))
    holds_up_to(8192, lambda block: tiff(9000, 9000, 1, "float64", block), 16)
    holds_up_to(10_000, png)
    assert [bool(scene_if_tiled(tiny, tiff(side, 8, 1))) for side in (1024, 1025)] == [False, True]
    holds_up_to(64, lambda size: tiny.scene(tiff(99, 99, 1), size), -1)


def test_a_question(tiny):
    seen = tiny.observe(FOREST)
    holds_up_to(100, lambda words: tiny.explain(seen, "a " * words))
    holds_up_to(256, lambda beams: tiny.explain(seen, beam_size=beams))
    holds_up_to(50, lambda covers: Question(covered=((0, 0, 1, 1),) * covers).put(tiny, seen))


@pytest.mark.parametrize(("limits", "pictures", "megabytes"), [(PRIVATE, 50_000, 4000), (PUBLIC, 100, 200)])
def test_an_upload_for_review(limits, pictures, megabytes):
    holds_up_to(pictures, lambda count: limits.check_upload(count, [1] * 2 * count))
    holds_up_to(megabytes * 10**6, lambda size: limits.check_upload(1, [size]))


def test_a_picture_is_kept_as_it_is_up_to_30_megabytes(tmp_path):
    store = Store.open(tmp_path)
    for size in (30 * 10**6, 30 * 10**6 + 1):
        (path := tmp_path / f"{size}.jpg").write_bytes(FOREST.read_bytes().ljust(size, b"\0"))
        add_items(store, "key", "set", [PictureResult.of(Sample("", path.name, path, (), "val"), "a forest", None)])
    with store.reading() as database:
        assert [suffix for (suffix,) in database.execute("SELECT suffix FROM copies")] == [".jpg", ".png"]


def test_a_review(tmp_path):
    def tags(count):
        (tmp_path / "tags.txt").write_text("\n".join(map(str, range(count))))
        read_tags(tmp_path / "tags.txt")

    store = Store.open(tmp_path)
    add_items(store, "key", "set", [PictureResult.of(Sample("", "a", FOREST, (), "val"), "a forest", None)])
    holds_up_to(5000, lambda length: save_answer(store, 1, "ana", Answer(note="n" * length)))
    holds_up_to(10, tags)
    holds_up_to(60, lambda length: plain_name("n" * length))
