import json
import sqlite3
import sys
from dataclasses import replace

import numpy as np
import pyproj
import pytest
from affine import Affine
from fixtures import EXAMPLES, noise, write_tiff
from planted import Planted, white_rectangles

from rsic_core import InputError
from rsic_core.imagery import Raster
from rsic_core.models.objects import DetectedObject
from rsic_core.tiles import tile_grid, tile_size_for
from rsic_lab.batch import Job


@pytest.fixture
def planted(tiny):
    return replace(tiny, detector=Planted(white_rectangles))


@pytest.mark.parametrize("seed", range(20))
def test_tiles_cover_the_scene_exactly_once(seed):
    width, height, size = np.random.default_rng(seed).integers(64, 900, 3).tolist()
    count = np.zeros((height, width), int)
    for x0, y0, x1, y1 in tile_grid(width, height, size)[0]:
        count[y0:y1, x0:x1] += 1
    assert (count == 1).all()


@pytest.mark.parametrize("seed", range(10))
def test_each_object_is_reported_once_and_whole_wherever_the_edges_fall(planted, tmp_path, seed):
    random, pixels, boxes = np.random.default_rng(seed), noise(512, 640) // 2, []
    while len(boxes) < 14:
        (x, y), (w, h) = (
            random.integers(2, (440, 310)).tolist(),
            random.integers(8, 190 if len(boxes) < 2 else 50, 2).tolist(),
        )
        if pixels[y - 2 : y + h + 2, x - 2 : x + w + 2].max() < 255:
            pixels[y : y + h, x : x + w] = 255
            boxes.append((x, y, x + w, y + h))
    objects = planted.explain_scene(write_tiff(tmp_path / "a.tif", pixels), 128).objects
    assert len(objects) == len(boxes)
    for box in boxes:
        assert np.abs(np.array([found.box for found in objects]) - box).max(1).min() <= 1
    assert [found.importance for found in objects] == sorted((found.importance for found in objects), reverse=True)


def test_a_tile_explained_later_has_the_caption_of_the_scan(bundled):
    scene = bundled.explain_scene(EXAMPLES / "large_town_scene.jpg", 700)
    assert [bundled.explain(scene.observe(index)).caption for index in (0, 4, 8)] == [
        tile.caption for tile in scene.tiles[::4]
    ]


def test_empty_tiles_get_no_caption_and_an_empty_scene_a_message(tiny, tmp_path):
    pixels = noise(128, 256)
    pixels[:, :128] = 0
    assert [
        bool(tile.caption) for tile in tiny.explain_scene(write_tiff(tmp_path / "a.tif", pixels, nodata=0), 128).tiles
    ] == [False, True]
    with pytest.raises(InputError, match="nothing to describe"):
        tiny.explain_scene(write_tiff(tmp_path / "b.tif", pixels * 0, nodata=0), 128)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (32633, Affine(0.5, 0, 500_000, 0, -0.5, 6_650_000)),
        (32633, Affine.translation(500_000, 6_650_000) @ Affine.rotation(30) @ Affine.scale(0.5, -0.5)),
        (3857, Affine(1, 0, 1_670_000, 0, -1, 8_399_738)),  # 60 degrees north, where a unit is half a metre
        (4326, Affine(9e-6, 0, 15, 0, -4.5e-6, 60)),
    ],
)
def test_geojson_agrees_with_pyproj_and_tiles_follow_the_ground(planted, tmp_path, crs, transform):
    pixels = noise(256, 512) // 2
    pixels[40:70, 240:290] = 255
    path = write_tiff(tmp_path / "a.tif", pixels, crs=f"EPSG:{crs}", transform=transform)
    assert tile_size_for(Raster.open(path)) == pytest.approx(256, abs=2)
    features = planted.explain_scene(path).to_geojson()["features"]
    assert [feature["properties"]["kind"] for feature in features] == ["tile", "tile", "object"]
    to_wgs84 = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    expected = [
        to_wgs84.transform(*(transform @ corner)) for corner in ((240, 40), (240, 70), (290, 70), (290, 40), (240, 40))
    ]
    np.testing.assert_allclose(features[2]["geometry"]["coordinates"][0], expected, rtol=0, atol=1e-7)


def tile_rings(captioner, path, crs, transform, tile_size):
    write_tiff(path, noise(128, 256), crs=crs, transform=transform)
    features = captioner.explain_scene(path, tile_size).to_geojson()["features"]
    tiles = [feature["geometry"] for feature in features if feature["properties"]["kind"] == "tile"]
    return [geometry and np.array(geometry["coordinates"][0]) for geometry in tiles]


@pytest.mark.parametrize(
    ("west", "step", "span"),
    [
        (241.7, 1 / 2560, (-118.3, -118.2)),
        (-180, 360 / 256, (-180, 180)),
        (0, 360 / 256, (-180, 180)),
        (179.9, 1 / 1280, (179.9, 180.1)),
    ],
)
def test_longitudes_lie_on_the_map_and_a_polygon_keeps_its_width(planted, tmp_path, west, step, span):
    (ring,) = tile_rings(planted, tmp_path / "a.tif", "EPSG:4326", Affine(step, 0, west, 0, -step / 2, 45), 256)
    assert abs(ring[:4, 0].mean()) <= 180
    assert np.ptp(ring[:, 0]) == pytest.approx(span[1] - span[0])
    assert (ring[:, 0].min() - span[0] + 180) % 360 == pytest.approx(180)


@pytest.mark.parametrize(("crs", "half"), [("ESRI:54009", 18e6), ("+proj=geos +h=35785831 +ellps=WGS84", 5.5e6)])
def test_a_tile_with_a_corner_off_the_earth_has_no_geometry(planted, tmp_path, crs, half):
    transform = Affine(half / 128, 0, -half, 0, -half / 160, half / 2.5)
    rings = tile_rings(planted, tmp_path / "a.tif", crs, transform, 64)
    assert [ring is not None for ring in rings] == [False, True, True, False] * 2


def test_a_tile_round_a_pole_has_no_geometry(planted, tmp_path):
    rings = tile_rings(planted, tmp_path / "a.tif", "EPSG:3413", Affine(1000, 0, -64_000, 0, -1000, 64_000), 128)
    assert [ring is None for ring in rings] == [True, False]


def test_a_picture_described_whole_and_a_tile_have_geojson_in_the_scenes_place(planted, tmp_path):
    pixels = noise(128, 256) // 2
    pixels[40:70, 170:200] = 255
    path = write_tiff(tmp_path / "a.tif", pixels, crs="EPSG:32633", transform=Affine(1, 0.2, 5e5, 0.2, -1, 6e6))
    scene = planted.explain_scene(path, 128)
    _, tile, found = scene.to_geojson()["features"]
    whole, part = planted.explain(path), planted.explain(scene.observe(1), "two planes")
    assert whole.to_geojson()["features"][1]["geometry"] == found["geometry"]
    own, box, other = json.loads(part.to_bytes("geojson", planted.explain(scene.observe(1))))["features"]
    assert [one["geometry"] for one in (own, box, other)] == [one["geometry"] for one in (tile, found, tile)]
    assert "typed" in own["properties"]["cautions"][-1]
    assert other["properties"]["caption"] == tile["properties"]["caption"]


@pytest.mark.parametrize(
    "place",
    [
        {},
        {"crs": "EPSG:32633"},
        {"crs": 'LOCAL_CS["site"]', "transform": Affine.scale(2)},
        {"crs": "EPSG:4326", "transform": Affine(1, 0, 5e5, 0, -1, 6e6)},
    ],
)
def test_a_picture_with_no_place_on_earth_says_why_it_has_no_geojson(planted, tmp_path, place):
    path = write_tiff(tmp_path / "a.tif", noise(), **place)
    for result in (planted.explain(path), planted.explain_scene(path)):
        with pytest.raises(InputError, match=r"a\.tif has no GeoJSON: it is not georeferenced by an affine"):
            result.to_geojson()


def test_a_scenes_objects_are_not_held_while_it_is_scanned_and_written(tiny, tmp_path, monkeypatch):
    alive, to_dict = [sys.getrefcount(DetectedObject)], DetectedObject.to_dict  # each object refers to its class

    def cars(picture):
        alive.append(sys.getrefcount(DetectedObject))
        return [DetectedObject("car", x / 99, (x, y, x + 2, y + 2), 0.03, 0.03) for x in spots for y in spots]

    monkeypatch.setattr(DetectedObject, "to_dict", lambda x: alive.append(sys.getrefcount(type(x))) or to_dict(x))
    spots, place = range(20, 50, 5), {"crs": "EPSG:32633", "transform": Affine(1, 0, 5e5, 0, -1, 6e6)}
    path = write_tiff(tmp_path / "a.tif", np.tile(noise(), (100, 1, 1)), **place)
    job = Job(replace(tiny, detector=Planted(cars)), tiny.options(beam_size=1), tmp_path / "out", 64)
    (written,) = job.run([path])
    importances = [found["importance"] for found in json.loads("".join(written.json))["objects"]]
    assert (len(importances), importances) == (3600, sorted(importances, reverse=True))
    assert max(alive) - alive[0] < 1200


def test_a_full_temporary_folder_is_named(planted, tmp_path, monkeypatch):
    def nearly_full(*arguments, connect=sqlite3.connect, **options):
        return connect(*arguments, **options).execute("PRAGMA max_page_count = 1").connection

    monkeypatch.setattr(sqlite3, "connect", nearly_full)
    (failure,) = Job(planted, planted.options(), tile_size=64).run([write_tiff(tmp_path / "a.tif", noise())])
    assert "temporary folder (database or disk is full)" in failure.error
