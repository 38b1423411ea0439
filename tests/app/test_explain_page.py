import http.server
import io
import json
import socket
import threading

import httpx
import numpy as np
import pytest
from affine import Affine
from fixtures import EXAMPLES, example, noise, write_tiff
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import expect
from serving import running_app

from rsic_core.storage import cache_folder

expect.set_options(timeout=30_000)

PLANT = """
from dataclasses import replace
import numpy as np
from rsic_core.captioner import Captioner
from rsic_core.models.detector import Detector
from rsic_core.models.objects import DetectedObject
real_word = Captioner._word
def word(self, *parts):
    real = real_word(self, *parts)
    heatmap = np.full((16, 16), 1 / 256) * np.random.default_rng(0).uniform(0.95, 1.05, (16, 16))
    if real.text != "flat":
        heatmap *= 0.5
        heatmap[3, 12] += 0.5
    return replace(real, heatmap=heatmap, steps=[replace(step, heatmap=heatmap) for step in real.steps])
Captioner._word = word
Detector.__call__ = lambda self, picture: (DetectedObject("plane", 0.8, (60, 150, 210, 270), 0.25, 0.4),)
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory, bundled):
    with running_app(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def page(app, new_page):
    page = new_page(app.url)
    page.wait_for_selector(".word")
    return page


def upload(page, path):
    page.locator("#rsic input[type=file]").set_input_files(path)


def caption(page):
    return " ".join(page.locator(".word .text").all_text_contents())


def answered(page):
    return page.expect_response(lambda response: "component_server" in response.url)


def type_sentence(page, text):
    page.get_by_label("Your sentence").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".word .text")).to_have_text(text.split())


def test_a_planted_cell_and_box_land_on_the_right_pixels_and_flat_looks_flat(tmp_path, bundled, new_page):
    Image.fromarray(100 + noise(300, 600) // 50).save(tmp_path / "wide.png")
    with running_app(tmp_path, prelude=PLANT) as app:
        page = new_page(app.url)
        upload(page, tmp_path / "wide.png")
        expect(page.locator(".notes")).to_contain_text("600 × 300")
        expect(page.locator(".word").nth(1)).to_have_attribute("aria-current", "true")  # it plays

        def shot():
            image = Image.open(io.BytesIO(page.locator(".stage .frame").screenshot())).convert("RGB")
            assert image.width / image.height == pytest.approx(2, abs=0.02)
            return np.array(image.resize((600, 300), Image.Resampling.NEAREST), int)

        red, green, blue = shot().transpose(2, 0, 1)
        rows, columns = np.nonzero(red + green - blue >= (red + green - blue)[:120].max() - 10)
        rows, columns = rows[rows < 120], columns[rows < 120]
        assert (columns.mean(), rows.mean()) == pytest.approx((12.5 * 600 / 16, 3.5 * 300 / 16), abs=4)
        cyan = (green > red + 50) & (blue > red + 50)
        assert np.flatnonzero(cyan.sum(0) > 80)[[0, -1]] == pytest.approx([60, 210], abs=4)
        assert np.flatnonzero(cyan.sum(1) > 100)[[0, -1]] == pytest.approx([150, 270], abs=4)

        type_sentence(page, "flat")
        page.get_by_label("boxes", exact=True).uncheck()
        assert np.ptp(shot()[5:-5, 5:-5], axis=(0, 1)).max() < 12


def test_it_opens_playing_in_one_view_and_its_controls_need_no_server(page):
    expect(page.locator(".word").nth(1)).to_have_attribute("aria-current", "true")
    assert page.evaluate("document.documentElement.scrollHeight") <= 800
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


def test_bad_input_gets_one_sentence_and_the_app_goes_on(page, bundled):
    before = caption(page)
    upload(page, __file__)
    expect(page.locator(".status.error")).to_contain_text("test_explain_page.py is not a picture")
    page.get_by_label("Detector").select_option("yolo26n-obb.pt")
    expect(page.locator(".status.error")).to_contain_text("could not be downloaded")
    expect(page.get_by_label("Detector")).to_have_value("bundled")
    assert caption(page) == before
    page.get_by_title("parking lot").click()
    expect(page.locator(".word .text")).to_have_text(bundled.explain(EXAMPLES / "parking_lot.jpg").caption.split())


def test_a_pasted_16_bit_tiff_is_shown_decoded(page, tmp_path):
    content = write_tiff(tmp_path / "a.tif", example("forest")[:64, :96].astype("uint16") * 13).read_bytes()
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
    page.get_by_label("bands").fill("3, 2, 1")
    page.keyboard.press("Enter")
    expect(page.locator(".notes")).to_contain_text("Bands 3, 2 and 1")


def test_questions_are_answered_by_the_model(page, bundled):
    seen = bundled.observe(EXAMPLES / "storage_tanks.jpg")
    page.locator(".word").nth(1).click()
    prefix = (
        caption(page).split()[0] + " " + page.locator("button.other").first.evaluate("node => node.firstChild.data")
    )
    page.locator("button.other").first.click()
    expect(page.locator(".word .text")).to_have_text(bundled.explain(seen, prefix=prefix).caption.split())
    assert page.locator(".word.changed").count() > 0

    page.get_by_text("Reset").click()
    expect(page.locator(".before")).to_have_count(0)
    page.get_by_label("Give box 1 to the model").uncheck()
    expect(page.locator("tr[data-object='0']")).to_contain_text("not given")
    page.get_by_label("most steps").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".step")).to_have_count(1)

    type_sentence(page, "two zebras")
    expect(page.locator(".word.unknown .text")).to_have_text(["zebras"])
    frame = page.locator(".stage .frame").bounding_box()
    page.mouse.move(frame["x"] + 5, frame["y"] + 5)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 4)
    with answered(page) as response:
        page.mouse.up()
    assert response.value.json()["value"]["results"][0]["question"]["covered"][0] == pytest.approx(
        [3, 3, 175, 87], abs=2
    )


def test_two_models_play_together(page):
    page.get_by_label("Compare with").select_option("default")
    expect(page.locator(".stage")).to_have_count(2)
    for column in page.locator(".column").all():
        expect(column.locator(".word").nth(2)).to_have_attribute("aria-current", "true")


def test_exports_are_real_files_and_the_page_works_offline(page, new_page, tmp_path):
    starts = {"html": b"<!doctype", "gif": b"GIF8", "png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "json": b"{"}
    type_sentence(page, "two storage tanks")
    for kind, start in starts.items():
        with page.expect_download() as download:
            page.get_by_label("Export").select_option(kind)
        download.value.save_as(tmp_path / f"a.{kind}")
        assert (tmp_path / f"a.{kind}").read_bytes().startswith(start)
    assert json.loads((tmp_path / "a.json").read_text())["caption"] == "two storage tanks"
    assert Image.open(tmp_path / "a.gif").n_frames >= 3
    offline = new_page((tmp_path / "a.html").as_uri(), offline=True)
    expect(offline.locator(".word").nth(1)).to_have_attribute("aria-current", "true")


def test_a_large_scene_is_tiled_cancelled_searched_and_opened(page):
    page.get_by_title("large town scene").click()
    page.get_by_text("Cancel").click()
    page.get_by_text("Continue").click()
    expect(page.locator(".scene .ranking")).to_be_visible()
    expect(page.locator(".tile.done")).to_have_count(16)
    page.locator(".tile").nth(5).hover()
    words = page.locator(".scene .now").evaluate("node => node.firstChild.data")
    page.get_by_label("Find a word").fill(words)
    expect(page.locator(".tile").nth(5)).to_contain_class("lit")
    assert page.locator(".tile.lit").count() < 16
    page.locator(".tile").nth(5).click()
    expect(page.locator(".word .text")).to_have_text(words.split())
    page.get_by_text("← Scene").click()
    page.get_by_text("Describe as one").click()
    expect(page.locator(".notes:visible")).to_contain_text("2048 × 2048 · model")


def test_the_search_fields_reach_the_model(page, bundled):
    for label, value in (("beam", "1"), ("most steps", "2"), ("stop at %", "50")):
        with answered(page) as response:
            page.get_by_label(label, exact=True).fill(value)
            page.keyboard.press("Enter")
        expect(page.get_by_text("Reset")).to_be_enabled()
    shown = response.value.json()["value"]["results"][0]
    expected = bundled.explain(EXAMPLES / "storage_tanks.jpg", beam_size=1, max_steps=2, epsilon=0.5)
    assert shown["options"] == expected.to_dict()["options"]
    expect(page.locator(".word .text")).to_have_text(expected.caption.split())


def test_the_keyboard_alone_marks_and_covers_a_place_and_reduced_motion_opens_paused(app, new_page):
    page, errors = new_page("data:,", reduced_motion="reduce", color_scheme="dark"), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(app.url)
    expect(page.get_by_label("Play")).to_be_visible()
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(f"Shift+{key}")
    with answered(page) as response:
        page.get_by_role("button", name="cover").press("Enter")
    assert response.value.json()["value"]["results"][0]["question"]["covered"] == [
        [350 * cell / 16 for cell in (6, 9, 7, 10)]
    ]
    expect(page.locator(".before")).to_be_visible()
    page.locator(".ranking tbody tr").first.press("Enter")
    expect(page.get_by_text("attention on box 1 and")).to_be_visible()
    page.get_by_role("link", name="Review").press("Enter")
    expect(page.get_by_label("Your name")).to_be_focused()
    assert not errors


def test_a_first_use_shows_the_downloads_size_and_progress(bundled, tmp_path, new_page):
    weights, seen = (EXAMPLES.parent / "detector.pt").read_bytes(), threading.Event()

    class Slow(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(weights)))
            self.end_headers()
            self.wfile.write(weights[:3_000_000])
            seen.wait(15)
            self.wfile.write(weights[3_000_000:])

    with http.server.HTTPServer(("127.0.0.1", 0), Slow) as mirror:
        threading.Thread(target=mirror.handle_request, daemon=True).start()
        with running_app(tmp_path, RSIC_DETECTOR_URL=f"http://127.0.0.1:{mirror.server_port}") as app:
            page = new_page(app.url)
            page.get_by_label("Detector").select_option("yolo26n-obb.pt")
            expect(page.locator(".status")).to_contain_text(f"yolo26n-obb.pt: 3 of {len(weights) / 1e6:.0f} MB")
            seen.set()
            expect(page.locator(".notes")).to_contain_text("detector yolo26n-obb.pt")
            expect(page.locator(".status")).to_be_empty()
    (cache_folder("detectors") / "yolo26n-obb.pt").unlink()


def test_a_georeferenced_scene_is_tiled_anew_and_exported(page, tmp_path):
    place = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 5e5, 0, -0.5, 6e6)}
    upload(page, write_tiff(tmp_path / "strip.tif", noise(256, 1280), **place))
    expect(page.locator(".tile.done")).to_have_count(5)
    page.get_by_label("tile size").fill("640")
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.locator(".scene .ranking")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_label("Export").select_option("geojson")
    features = json.loads(download.value.path().read_text())["features"]
    assert sum(feature["properties"]["kind"] == "tile" for feature in features) == 2
    assert features[0]["geometry"]["coordinates"][0][0] == pytest.approx([15, 54.15], abs=0.02)


def test_a_phone_does_not_scroll_sideways(app, new_page):
    page = new_page(app.url, viewport={"width": 375, "height": 740})
    page.wait_for_selector(".word")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_api_explains_a_file_and_names_a_bad_one(app, bundled):
    client = Client(app.url, verbose=False, analytics_enabled=False)
    with pytest.raises(Exception, match="is not a picture"):
        client.predict(handle_file(__file__), api_name="/explain")
    path = EXAMPLES / "forest.jpg"
    assert client.predict(handle_file(path), api_name="/explain") == json.loads(bundled.explain(path).to_json())
    assert len(client.predict(handle_file(EXAMPLES / "large_town_scene.jpg"), api_name="/explain")["tiles"]) == 16


def test_addresses_and_server_paths_are_refused(app):
    stand_in = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    stand_in.verify_request = lambda *_: visits.append(1)
    visits, address = [], f"http://127.0.0.1:{stand_in.server_port}/a.png"
    threading.Thread(target=stand_in.serve_forever, daemon=True).start()
    client = Client(app.url, verbose=False, analytics_enabled=False)
    with pytest.raises(Exception, match="Upload the file itself"):
        client.predict(handle_file(address), api_name="/explain")
    assert httpx.get(f"{app.url}/gradio_api/file={address}").status_code == 403
    stand_in.shutdown()
    assert not visits

    page = next(part["id"] for part in httpx.get(f"{app.url}/config").json()["components"] if part["type"] == "html")
    for choice in ({"file": str(EXAMPLES / "forest.jpg")}, {"file": "forest.jpg", "model": "assets/default"}):
        data = {"name": "explain", "arguments": {"choice": choice, "question": {}, "before": []}}
        message = {"data": data, "component_id": page, "session_hash": "x", "fn_name": "call"}
        error = httpx.post(f"{app.url}/gradio_api/component_server", json=message).json()["error"]
        assert "Upload the file itself" in error or "that are offered" in error
    assert httpx.get(app.url, headers={"host": "elsewhere.example"}).status_code == 403


def test_an_oversized_upload_is_refused_before_it_is_sent(app):
    with socket.create_connection(("127.0.0.1", httpx.URL(app.url).port), 10) as connection:
        connection.sendall(b"POST /gradio_api/upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000000\r\n\r\n")
        assert b" 413 " in connection.recv(999)
