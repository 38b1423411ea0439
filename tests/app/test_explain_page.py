import http.server
import io
import json
import random
import socket
import threading
from dataclasses import replace

import httpx
import numpy as np
import pytest
from affine import Affine
from fixtures import EXAMPLES, example, noise, tiny_checkpoint, write_tiff
from gradio_client import Client, handle_file
from PIL import Image
from planted import Planted, three_tanks
from playwright.sync_api import expect
from serving import add_latency, running_app

from rsic_core import Captioner
from rsic_core.paths import cache_folder

TANKS = EXAMPLES / "storage_tanks.jpg"
PLANT = "import planted; planted.plant_tanks()"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("page") / "tiny", settings=["epsilon=0.01"], ends=False)


@pytest.fixture(scope="module")
def direct(model):
    """What the app runs."""
    return replace(Captioner.load(model), detector=Planted(three_tanks))


@pytest.fixture(scope="module")
def app(tmp_path_factory, model, direct):
    with running_app(tmp_path_factory.mktemp("app"), "--model", model, prelude=PLANT) as running:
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


def export(page, kind):
    page.locator(".export summary").click()
    page.locator(f".export [value={kind}]").click()


def answered(page):
    return page.expect_response(lambda response: '"name":"explain"' in (response.request.post_data or ""))


def type_sentence(page, text):
    page.get_by_label("Your sentence").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".word .text")).to_have_text(text.split())


def test_a_planted_cell_and_box_land_on_the_right_pixels_and_flat_looks_flat(tmp_path, model, new_page):
    Image.fromarray(100 + noise(300, 600) // 50).save(tmp_path / "wide.png")
    with running_app(tmp_path, "--model", model, prelude=f"{PLANT}; planted.plant_maps()") as app:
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
        assert np.flatnonzero(cyan.sum(0) > 90)[[0, -1]] == pytest.approx([60, 210], abs=4)
        assert np.flatnonzero(cyan[:, :250].sum(1) > 100)[[0, -1]] == pytest.approx([150, 270], abs=4)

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


def test_bad_input_gets_one_sentence_and_the_app_goes_on(page, direct):
    before = caption(page)
    upload(page, __file__)
    expect(page.locator(".status.error")).to_contain_text("test_explain_page.py is not a picture")
    page.get_by_label("Detector").select_option("yolo26n-obb.pt")
    expect(page.locator(".status.error")).to_contain_text("could not be downloaded")
    expect(page.get_by_label("Detector")).to_have_value("bundled")
    assert caption(page) == before
    page.get_by_title("parking lot").click()
    expect(page.locator(".word .text")).to_have_text(direct.explain(EXAMPLES / "parking_lot.jpg").caption.split())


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


def test_questions_are_answered_by_the_model(page, direct):
    seen = direct.observe(TANKS)
    page.locator(".word").nth(1).click()
    prefix = (
        caption(page).split()[0] + " " + page.locator("button.other").first.evaluate("node => node.firstChild.data")
    )
    page.locator("button.other").first.click()
    expect(page.locator(".word .text")).to_have_text(direct.explain(seen, prefix=prefix).caption.split())
    assert page.locator(".word.changed").count() > 0
    expect(page.locator(".word.given .text")).to_have_text(prefix.split())
    expect(page.get_by_label(f"Remove: starts with “{prefix}”")).to_be_visible()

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
    assert response.value.json()["value"]["results"][0]["covered"][0] == pytest.approx([3, 3, 175, 87], abs=2)
    expect(page.get_by_label("Remove: 1 region covered")).to_be_visible()
    expect(page.get_by_label("Give box 1 to the model")).not_to_be_checked()
    expect(page.locator(".caption h2")).to_have_text("Your sentence")


def test_two_models_play_together_and_each_is_exported(page, direct):
    other = replace(Captioner.load("objects-paper"), detector=direct.detector)
    page.get_by_label("Compare with").select_option("objects-paper")
    expect(page.locator(".stage")).to_have_count(2)
    said = [model.explain(TANKS).caption for model in (direct, other)]
    assert said[0] != said[1]
    for column, own in zip(page.locator(".viewer .column").all(), said, strict=True):
        expect(column.locator(".word .text")).to_have_text(own.split())
        expect(column.locator(".word").nth(2)).to_have_attribute("aria-current", "true")
    files = []
    page.on("download", lambda download: files.append(download))
    with page.expect_download(lambda download: "objects-paper" in download.suggested_filename):
        export(page, "json")
    assert [json.loads(file.path().read_text())["caption"] for file in files] == said


def test_effects_on_the_page_are_those_of_the_model(page, direct):
    page.get_by_text("Measure what each box").click()
    words = direct.explain(TANKS, effects=True).words
    expect(page.locator(".effect")).to_have_count(6 * len(words))
    shown = page.locator(".effect").evaluate_all("cells => cells.map((cell) => Number(cell.dataset.change))")
    expected = np.array([word.effects.steps + word.effects.objects for word in words]).T
    np.testing.assert_allclose(shown, expected.ravel(), atol=1e-5)
    page.locator(".effects tbody tr").nth(4).locator(".effect").nth(3).click()
    expect(page.locator(".word").nth(3)).to_have_attribute("aria-current", "true")
    expect(page.get_by_text("attention on box 2 and")).to_be_visible()
    largest = np.abs(expected[3:]).max(1)
    page.get_by_label("Rank by").select_option("effect")
    expect(page.locator(".ranking tbody .number")).to_have_text([str(n + 1) for n in np.argsort(-largest)])
    expect(page.locator(".box.idle")).to_have_count(int((largest < 0.005).sum()))


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_under_latency_add_up_to_one_direct_call(page, direct, seed):
    chance, hidden, search = random.Random(seed), set(), {"wording": None}
    add_latency(page, 500, seed + 1)
    for _ in range(7):
        match chance.choice(["box", "box", "beam_size", "max_steps", "wording"]):
            case "box" if free := sorted({0, 1, 2} - hidden):
                hidden.add(box := chance.choice(free))
                page.get_by_label(f"Give box {box + 1} to the model").dispatch_event("click")
            case "wording":
                search["wording"] = chance.choice(["terse", "florid"])
                page.get_by_label("Wording").select_option(search["wording"])
            case "beam_size" | "max_steps" as name:
                search[name] = chance.choice([n for n in (1, 2) if n != search.get(name)])
                page.get_by_label("beam" if name == "beam_size" else "most steps").fill(str(search[name]))
                page.keyboard.press("Tab")
    expect(page.locator(".status")).to_be_empty()
    page.wait_for_timeout(600)
    expected = direct.explain(TANKS, hidden_objects=hidden, **search)
    expect(page.locator(".word .text")).to_have_text(expected.caption.split())
    with page.expect_download() as download:
        export(page, "json")
    saved = json.loads(download.value.path().read_text())
    assert (saved["hidden_objects"], saved["options"]) == (sorted(hidden), expected.to_dict()["options"])
    assert [box.is_checked() for box in page.locator(".ranking input").all()] == [n not in hidden for n in range(3)]


def test_exports_are_real_files_and_the_page_works_offline(page, new_page, tmp_path):
    starts = {"html": b"<!doctype", "gif": b"GIF8", "png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "json": b"{"}
    type_sentence(page, "two storage tanks")
    for kind, start in starts.items():
        with page.expect_download() as download:
            export(page, kind)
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
    page.get_by_label("Find a word").fill(words.split()[0][:-1] + "z, " + words)
    expect(page.locator(".tile.lit")).to_have_count(0)
    page.locator(".tile").nth(5).click()
    expect(page.locator(".word .text")).to_have_text(words.split())
    page.get_by_text("← Scene").click()
    page.get_by_text("Describe as one").click()
    expect(page.locator(".notes:visible")).to_contain_text("2048 × 2048 · model")


def test_the_search_fields_reach_the_model(page, direct):
    for label, value in (("beam", "1"), ("most steps", "2"), ("stop at %", "50")):
        with answered(page) as response:
            page.get_by_label(label, exact=True).fill(value)
            page.keyboard.press("Enter")
        expect(page.get_by_text("Reset")).to_be_enabled()
    shown = response.value.json()["value"]["results"][0]
    expected = direct.explain(TANKS, beam_size=1, max_steps=2, epsilon=0.5)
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
    assert response.value.json()["value"]["results"][0]["covered"] == [[350 * cell / 4 for cell in (0, 3, 1, 4)]]
    expect(page.locator(".before")).to_be_visible()
    page.locator(".ranking tbody tr").first.press("Enter")
    expect(page.get_by_text("attention on box 1 and")).to_be_visible()
    page.get_by_role("link", name="Review").press("Enter")
    expect(page.get_by_label("Your name")).to_be_focused()
    assert not errors


def test_a_first_use_shows_the_downloads_size_and_progress(model, tmp_path, new_page):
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
        with running_app(tmp_path, "--model", model, RSIC_DETECTOR_URL=f"http://127.0.0.1:{mirror.server_port}") as app:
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
        export(page, "geojson")
    features = json.loads(download.value.path().read_text())["features"]
    assert sum(feature["properties"]["kind"] == "tile" for feature in features) == 2
    assert features[0]["geometry"]["coordinates"][0][0] == pytest.approx([15, 54.15], abs=0.02)


def test_a_phone_does_not_scroll_sideways(app, new_page):
    page = new_page(app.url, viewport={"width": 375, "height": 740})
    page.wait_for_selector(".word")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    expect(page.locator(".word").first).to_be_in_viewport()
    expect(page.get_by_label("Your sentence")).to_be_in_viewport()


def test_the_api_explains_a_file_and_names_a_bad_one(app, direct):
    client = Client(app.url, verbose=False, analytics_enabled=False)
    with pytest.raises(Exception, match="is not a picture"):
        client.predict(handle_file(__file__), api_name="/explain")
    path = EXAMPLES / "forest.jpg"
    assert client.predict(handle_file(path), api_name="/explain") | {"detector": None} == json.loads(
        direct.explain(path).to_json()
    ) | {"detector": None}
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
        data = {"name": "explain", "visitor": {}, "arguments": {"choice": choice, "question": {}, "before": []}}
        message = {"data": data, "component_id": page, "session_hash": "x", "fn_name": "call"}
        error = httpx.post(f"{app.url}/gradio_api/component_server", json=message).json()["error"]
        assert "Upload the file itself" in error or "that are offered" in error
    assert httpx.get(app.url, headers={"host": "elsewhere.example"}).status_code == 403


def test_an_oversized_upload_is_refused_before_it_is_sent(app):
    with socket.create_connection(("127.0.0.1", httpx.URL(app.url).port), 10) as connection:
        connection.sendall(b"POST /gradio_api/upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000000\r\n\r\n")
        assert b" 413 " in connection.recv(999)
