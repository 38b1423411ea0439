"""Large pictures, tile by tile."""

import pytest
from affine import Affine
from explaining import PHONE, enter, error, example, exported, field, opened, parts, pick, set_network, upload, words
from fixtures import noise, write_tiff
from playwright.sync_api import expect

PLACE = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 5e5, 0, -0.5, 6e6)}
CAPTIONS = ["cars parked near a road", "a parking lot", "two tanks beside roads", "a park", "a tank"]


def test_a_scene_is_cancelled_opened_and_left_by_back(page):
    set_network(page, latency=300)
    example(page, "large town scene")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Download").click()
    expect(error(page)).to_contain_text("when every tile is done")
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    set_network(page, latency=0)
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".tile.done")).to_have_count(16)
    page.locator(".tile").nth(5).hover()
    caption = page.locator(".scene .now").evaluate("node => node.firstChild.data")
    page.get_by_label("Find a word").fill(caption)
    for leave in (page.go_back, page.get_by_text("← Scene").click):
        page.locator(".tile").nth(5).click()
        expect(words(page)).to_have_text(caption.split())
        expect(parts(page)).to_have_text(["large_town_scene.jpg", "tile 6"])
        leave()
        expect(page.locator(".tile").nth(5)).to_be_visible()
        expect(page.locator(".tile").nth(5)).to_contain_class("lit")
    page.go_forward()
    enter(page, "Your sentence", "two planes")
    pick(page, "Detector", "none")
    expect(parts(page)).to_have_text(["large_town_scene.jpg", "tile 6", "detector none", "your sentence"])
    field(page, "Describe as one").check()
    expect(page.locator(".notes:visible")).to_contain_text("2048 × 2048 · model")
    expect(parts(page)).to_have_text(["large_town_scene.jpg", "described as one", "detector none"])


@pytest.mark.parametrize("fate", ["drop", "refuse"])
def test_after_a_lost_answer_every_tile_is_described(page, tmp_path, fate):
    set_network(page, **{fate: '"have":2'})
    upload(page, write_tiff(tmp_path / "strip.tif", noise(512, 3072)))
    expect(page.get_by_text("2 of 6 tiles")).to_be_visible()
    if fate == "refuse":
        page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("6 of 6 tiles")).to_be_visible()
    labels = [tile.get_attribute("aria-label") for tile in page.locator(".tile.done").all()]
    assert labels == [f"Tile {n}: {tile['caption']}" for n, tile in enumerate(exported(page)["tiles"], 1)]


def test_a_search_takes_whole_words_and_several_of_them(page, tmp_path):
    upload(page, write_tiff(tmp_path / "strip.tif", noise(512, 2560)))
    expect(page.locator(".scene .ranking")).to_be_visible()
    tiles = [{"caption": caption, "cautions": []} for caption in CAPTIONS]
    page.evaluate("(tiles) => explainPage.scene.take({ start: 0, tiles })", tiles)
    for query, found in {"park": [3], "tanks, road": [2], "Tank": [2, 4], "ship": []}.items():
        page.get_by_label("Find a word").fill(query)
        lit = [tile.get_attribute("aria-label") for tile in page.locator(".tile.lit").all()]
        assert lit == [f"Tile {n + 1}: {CAPTIONS[n]}" for n in found]


def test_geojson_is_offered_for_a_scene_a_tile_and_a_whole_picture(page, tmp_path):
    def west_edges():
        features = exported(page, "GeoJSON")["features"]
        tiles = [each["geometry"]["coordinates"][0] for each in features if each["properties"]["kind"] == "tile"]
        return [min(longitude for longitude, _ in ring) for ring in tiles]

    upload(page, write_tiff(tmp_path / "strip.tif", noise(256, 2560), **PLACE))
    expect(page.locator(".tile.done")).to_have_count(10)
    enter(page, "Tile size", 1280)
    expect(page.get_by_text("2 of 2 tiles")).to_be_visible()
    first, second = west_edges()
    assert first == pytest.approx(15) and second > first
    page.locator(".tile").last.click()
    expect(page.locator(".words")).to_be_visible()
    assert west_edges() == [second]
    field(page, "Describe as one").check()
    expect(page.locator(".notes:visible")).to_contain_text("2560 × 256")
    assert west_edges() == [first]


def test_on_a_phone_the_way_back_is_on_the_first_screen(app, new_page, tmp_path):
    page = opened(new_page, app.url, **PHONE)
    upload(page, write_tiff(tmp_path / "strip.tif", noise(512, 2560)))
    expect(page.get_by_label("Find a word")).to_be_in_viewport()
    page.locator(".tile").first.tap()
    for part in (page.get_by_text("← Scene"), page.locator(".words")):
        expect(part).to_be_in_viewport(ratio=1)
