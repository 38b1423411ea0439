"""Files that come in, and files that go out."""

import io
from dataclasses import replace

import httpx
import numpy as np
from explaining import (
    PLANT,
    TANKS,
    download,
    enter,
    error,
    example,
    exported,
    field,
    opened,
    parts,
    pick,
    set_network,
    settle,
    upload,
)
from fixtures import noise, write_tiff
from PIL import Image
from playwright.sync_api import expect
from serving import running_app

from rsic_core import Captioner


def test_a_file_that_is_no_picture_gets_one_sentence_and_the_question_stays(page, tmp_path):
    page.get_by_label("Give box 1 to the model").uncheck()
    (path := tmp_path / "notes.png").write_text("no picture")
    upload(page, path)
    expect(error(page)).to_contain_text("notes.png is not a picture")
    settle(page)
    expect(parts(page)).to_have_text(["box 1 withheld"])


def test_a_pasted_16_bit_tiff_is_shown_decoded(page, tmp_path):
    content = write_tiff(tmp_path / "a.tif", noise(64, 96).astype("uint16") * 13).read_bytes()
    page.evaluate(
        """(bytes) => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([new Uint8Array(bytes)], "deep.tif"));
          document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        list(content),
    )
    expect(page.locator(".notes")).to_contain_text("stretched to 8 bits")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 96)
    enter(page, "Bands", "3, 2, 1")
    expect(page.locator(".notes")).to_contain_text("Bands 3, 2 and 1")


def test_a_file_with_data_only_in_later_bands_can_be_opened(page, tmp_path):
    path = write_tiff(tmp_path / "six.tif", np.dstack([0 * noise(), noise()]))
    upload(page, path)
    expect(page.locator(".notice")).to_contain_text("nothing to describe in six.tif")
    expect(page.locator(".words")).to_be_hidden()
    page.get_by_role("button", name="Back to storage_tanks.jpg").click()
    expect(page.locator(".words")).to_be_visible()
    upload(page, path)
    expect(parts(page)).to_have_text(["six.tif"])
    enter(page, "Bands", "4 5 6")
    expect(page.locator(".notes")).to_contain_text("Bands 4, 5 and 6")
    expect(page.locator(".notice")).to_be_hidden()
    example(page, "forest")
    expect(parts(page)).to_have_text(["forest.jpg"])
    expect(field(page, "Bands")).to_have_value("")


def test_an_upload_outlasts_a_click_on_a_tile_and_gives_way_to_a_later_example(page, tmp_path):
    upload(page, write_tiff(tmp_path / "strip.tif", noise(512, 2560)))
    expect(page.locator(".tile.done")).to_have_count(5)
    set_network(page, latency=1500)
    Image.fromarray(noise()).save(path := tmp_path / "slow.png")
    upload(page, path)
    expect(page.locator(".working")).to_contain_text("Uploading slow.png")
    page.locator(".tile").first.click()
    settle(page)
    expect(parts(page)).to_have_text(["slow.png"])
    upload(page, tmp_path / "strip.tif")
    example(page, "forest")
    page.wait_for_timeout(2000)
    settle(page)
    expect(parts(page)).to_have_text(["forest.jpg"])


def test_an_expired_upload_says_so_and_opens_again_with_its_question(page, app, tmp_path):
    Image.fromarray(noise(200, 200, seed=5)).save(path := tmp_path / "mine.png")
    upload(page, path)
    expect(parts(page)).to_have_text(["mine.png"])
    for asking in (page.get_by_label("Give box 1 to the model"), page.get_by_role("button", name="Download")):
        next(app.uploads.rglob("mine.png")).unlink()
        asking.click()
        expect(page.locator(".notice")).to_contain_text("The upload of mine.png has expired")
        page.get_by_role("button", name="Open it again").click()
        expect(page.locator(".notice")).to_be_hidden()
        expect(parts(page)).to_have_text(["mine.png", "box 1 withheld"])


def test_an_upload_lost_in_a_restart_says_so_and_opens_again_with_its_question(model, tmp_path, new_page):
    Image.fromarray(noise()).save(path := tmp_path / "mine.png")
    with running_app(tmp_path, "--model", model, prelude=PLANT) as app:
        page = opened(new_page, app.url)
        upload(page, path)
        expect(parts(page)).to_have_text(["mine.png"])
    enter(page, "Your sentence", "two planes")
    expect(error(page)).to_contain_text("Connection to the server was lost")
    with running_app(tmp_path, "--model", model, prelude=PLANT, port=httpx.URL(app.url).port):
        expect(page.locator(".notice")).to_contain_text("mine.png was lost when the server restarted")
        with page.expect_file_chooser() as choosing:
            page.get_by_role("button", name="Open it again").click()
        choosing.value.set_files(path)
        expect(parts(page)).to_have_text(["mine.png", "your sentence"])


def test_exports_are_real_files_and_the_page_works_offline(page, new_page, tmp_path):
    enter(page, "Your sentence", "two storage tanks")
    expect(parts(page)).to_have_text(["your sentence"])
    starts = {"Interactive page": b"<!doctype", "GIF": b"GIF8", "Figure, SVG": b"<?xml", "Figure, PDF": b"%PDF"}
    for kind, start in starts.items():
        file = download(page, kind)
        file.save_as(tmp_path / file.suggested_filename)
        assert file.path().read_bytes().startswith(start)
    assert exported(page)["typed"]
    offline = new_page((tmp_path / "storage_tanks.html").as_uri(), offline=True)
    expect(offline.locator(".word").nth(1)).to_have_attribute("aria-current", "true")
    expect(offline.locator(".caption h2")).to_have_text("Your sentence")
    pick(page, "Format", "GeoJSON: not georeferenced")
    page.get_by_role("button", name="Download").click()
    expect(error(page)).to_contain_text("not georeferenced")


def test_a_figure_is_the_one_that_python_draws_with_the_same_options(page, direct):
    result = direct.explain(TANKS)
    pick(page, "Format", "Figure, PNG")
    field(page, "Only these words").click()
    for position in (1, 3):
        page.get_by_role("option", name=f"{position + 1} {result.words[position].text}").click()
    page.keyboard.press("Tab")
    for label in ("Each step of a word", "A clean copy first"):
        field(page, label).uncheck()
    page.get_by_role("radio", name="1").check()
    shown = Image.open(download(page).path())
    result = replace(result, detector=Captioner.load(direct.checkpoint.folder).detector_source)
    drawn = result.to_bytes("png", words=[1, 3], steps=False, picture=False, columns=1)
    np.testing.assert_allclose(shown, Image.open(io.BytesIO(drawn)), atol=2)


def test_a_download_is_only_its_visitors_own(page, app, new_page):
    address = download(page, "JSON").url
    other = opened(new_page, app.url)
    assert [page.request.get(address).status, other.request.get(address).status] == [200, 403]
    assert httpx.get(address).status_code == 403
