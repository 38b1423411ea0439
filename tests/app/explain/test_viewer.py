"""What the page shows, on a desktop, on a phone and by keyboard."""

import io
import json

import numpy as np
import pytest
from explaining import (
    PHONE,
    PLANT,
    TANKS,
    enter,
    exported,
    field,
    opened,
    parts,
    upload,
    words,
)
from fixtures import noise
from PIL import Image
from playwright.sync_api import expect
from serving import running_app


def test_a_planted_cell_and_box_land_on_the_right_pixels_and_flat_looks_flat(tmp_path, model, new_page):
    Image.fromarray(100 + noise(300, 600) // 50).save(tmp_path / "wide.png")
    with running_app(tmp_path, "--model", model, prelude=f"{PLANT}; planted.plant_maps()") as app:
        page = opened(new_page, app.url)
        upload(page, tmp_path / "wide.png")
        expect(page.locator(".notes")).to_contain_text("600 × 300")
        expect(page.locator(".word").nth(1)).to_have_attribute("aria-current", "true")  # it plays

        def shot():
            image = Image.open(io.BytesIO(page.locator(".stage .frame").screenshot())).convert("RGB")
            assert image.width / image.height == pytest.approx(2, abs=0.02)
            return np.array(image.resize((600, 300), Image.Resampling.NEAREST), int)

        red, green, blue = shot()[:, :-5].transpose(2, 0, 1)
        rows, columns = np.nonzero(red + green - blue >= (red + green - blue)[:120].max() - 10)
        rows, columns = rows[rows < 120], columns[rows < 120]
        assert (columns.mean(), rows.mean()) == pytest.approx((12.5 * 600 / 16, 3.5 * 300 / 16), abs=4)
        cyan = (green > red + 50) & (blue > red + 50)
        assert np.flatnonzero(cyan.sum(0) > 90)[[0, -1]] == pytest.approx([60, 210], abs=4)
        assert np.flatnonzero(cyan[:, :250].sum(1) > 100)[[0, -1]] == pytest.approx([150, 270], abs=4)

        enter(page, "Your sentence", "flat")
        expect(words(page)).to_have_text(["flat"])
        page.get_by_label("boxes", exact=True).uncheck()
        assert np.ptp(shot()[5:-5, 5:-5], axis=(0, 1)).max() < 12


def test_it_opens_playing_in_one_view_and_its_controls_need_no_server(page):
    expect(page.locator(".word").nth(1)).to_have_attribute("aria-current", "true")
    expect(page.locator(".ranking")).to_be_in_viewport(ratio=1)
    expect(page.locator(".rules")).to_contain_text("the first look is a glance")
    page.wait_for_load_state("networkidle")
    requests = []
    page.on(
        "request",
        lambda request: (
            request.url.startswith("http") and "/assets/" not in request.url and requests.append(request.url)
        ),
    )
    page.locator(".word").nth(2).click()
    expect(page.get_by_label("Play")).to_be_visible()
    assert page.locator("button.step").count() == page.locator(".word").nth(2).locator(".dots i").count()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".word").nth(3)).to_have_attribute("aria-current", "true")
    page.get_by_label("Position in the caption").fill("0")
    expect(page.locator(".now")).to_contain_text("step 1 of")
    page.get_by_label("opacity").fill("0.2")
    expect(page.locator(".stage .heat")).to_have_css("opacity", "0.2")
    page.locator("tr[data-object='1']").hover()
    expect(page.locator(".box.hover")).to_have_attribute("data-object", "1")
    page.locator(".box[data-object='0']").hover()
    expect(page.locator("tr.hover")).to_have_attribute("data-object", "0")
    page.locator(".box[data-object='0']").click()
    expect(page.locator(".looked").first).to_contain_text("%")
    page.get_by_label("Speed").select_option("4")
    page.get_by_label("Play").click()
    expect(page.locator(".word").nth(4)).to_have_attribute("aria-current", "true")
    assert not requests


def test_a_steps_thumbnail_shows_the_boxes_that_it_read(page, direct):
    page.locator(".word").first.click()
    read = [sum(weight >= 0.02 for weight in step.object_weights) for step in direct.explain(TANKS).words[0].steps]
    assert [step.locator(".box").count() for step in page.locator("button.step").all()] == read
    assert any(read)


def test_the_table_of_effects_is_what_separate_questions_give_and_ranks_the_boxes(page, direct):
    page.get_by_text("Measure what each box").click()
    seen = direct.observe(TANKS)
    caption = direct.explain(seen).caption

    def probabilities(**question):
        return np.array([word.probability for word in direct.explain(seen, caption, **question).words])

    looks = np.diff([probabilities(max_steps=most) for most in (1, 2, 3, 4)], axis=0)
    boxes = [probabilities(hidden_objects=[box]) - probabilities() for box in range(3)]
    expected = np.vstack([looks, boxes]).ravel()
    expect(page.locator(".effect")).to_have_count(len(expected))
    shown = page.locator(".effect").evaluate_all("cells => cells.map((cell) => Number(cell.dataset.change))")
    np.testing.assert_allclose(shown, expected, atol=1e-4)
    assert np.abs(expected).max() > 0.005

    page.locator(".effects tbody tr").nth(4).locator(".effect").nth(3).click()
    expect(page.locator(".word").nth(3)).to_have_attribute("aria-current", "true")
    expect(page.get_by_text("attention on box 2 and")).to_be_visible()
    expect(page.locator(".box.chosen")).to_have_attribute("data-object", "1")
    largest = np.abs(boxes).max(1)
    page.get_by_label("Rank by").select_option("effect")
    expect(page.locator(".ranking tbody .number")).to_have_text([str(n + 1) for n in np.argsort(-largest)])
    expect(page.locator(".box.idle")).to_have_count(int((largest < 0.005).sum()))


def test_the_keyboard_alone_asks_and_exports_and_reduced_motion_opens_paused(app, new_page):
    page, problems, downloads = opened(new_page, app.url, reduced_motion="reduce", color_scheme="dark"), [], []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("download", lambda file: downloads.append(file))
    expect(page.get_by_label("Play")).to_be_visible()
    expect(page.locator(".caption")).to_have_css("background-color", "rgb(23, 27, 36)")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(f"Shift+{key}")
    page.get_by_role("button", name="cover", exact=True).press("Enter")
    expect(parts(page)).to_have_text(["cover 1"])
    page.locator(".ranking tbody tr").first.press("Enter")
    expect(page.get_by_text("attention on box 1 and")).to_be_visible()

    for key in ("ArrowDown", "ArrowDown"):
        field(page, "Detector").press(key)
    page.keyboard.press("Tab")
    field(page, "Format").focus()
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(field(page, "Format")).to_have_value("JSON")
    expect(field(page, "Each step of a word")).to_be_hidden()
    expect(parts(page)).to_have_text(["cover 1"])
    assert not downloads
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download").press("Enter")
    assert json.loads(saving.value.path().read_text())["covered"] == [[350 * cell / 4 for cell in (0, 3, 1, 4)]]
    page.get_by_label("Remove: cover 1").press("Enter")
    expect(parts(page)).to_have_count(0)
    assert not problems


def test_a_phone_shows_the_picture_caption_and_sentence_at_once_and_holds_still(app, new_page, direct):
    page = opened(new_page, app.url, **PHONE)
    for part in (page.locator(".stage"), page.locator(".words"), field(page, "Your sentence")):
        expect(part).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    scrubber, layouts = page.get_by_label("Position in the caption"), set()
    for position in range(int(scrubber.get_attribute("max")) + 1):
        scrubber.fill(str(position))
        layouts.add(page.locator(".card.objects").evaluate("card => card.getBoundingClientRect().top + scrollY"))
    assert len(layouts) == 1

    page.get_by_role("button", name="Models and search").tap()
    expect(field(page, "Beam")).to_have_value("3")
    expect(field(page, "Tile size")).to_be_hidden()
    enter(page, "Most steps", 1)
    expect(words(page)).to_have_text(direct.explain(TANKS, max_steps=1).caption.split())
    page.get_by_role("button", name="Export").tap()
    assert exported(page)["options"]["max_steps"] == 1


def test_a_screenshot_opens_with_a_caption_in_view_whole_or_tiled(app, new_page, tmp_path):
    page = opened(new_page, app.url, viewport={"width": 1087, "height": 582})
    expect(page.locator(".words")).to_be_in_viewport(ratio=1)
    Image.fromarray(noise(582, 1087)).save(tmp_path / "screenshot.png")
    upload(page, tmp_path / "screenshot.png")
    expect(page.locator(".notes:visible")).to_contain_text("1087 × 582")
    expect(page.locator(".words")).to_be_in_viewport(ratio=1)
    field(page, "Describe as one").uncheck()
    expect(parts(page)).to_have_text(["screenshot.png", "tiled"])
    expect(page.locator(".captions button").nth(1)).to_be_in_viewport(ratio=1)
