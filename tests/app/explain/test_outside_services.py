"""A mirror of the detector's weights and a reverse proxy, both on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest
import torch
from affine import Affine
from explaining import PLANT, enter, error, exported, field, opened, parts, pick, upload
from fixtures import EXAMPLES, example, free_port, write_tiff
from gradio_client import Client, handle_file
from playwright.sync_api import expect
from serving import running_app

from rsic_core.models.detector import DOTA
from rsic_core.models.ultralytics_setup import YOLO, process_unchanged
from rsic_core.paths import cache_folder


@contextmanager
def serving(respond):
    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = do_HEAD = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.block_on_close = False
        server.socket.listen(128)  # a page asks for dozens of scripts at once
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def oriented_weights(path):
    """Untrained, but sure of a turned box at each of its coarsest cells."""
    torch.manual_seed(0)
    with process_unchanged():
        model = YOLO("yolo26n-obb.yaml")
        head = model.model.model[-1]
        for scores, angles in ((head.cv3, head.cv4), (head.one2one_cv3, head.one2one_cv4)):
            scores[-1][-1].bias.data[0] = 3
            angles[-1][-1].bias.data[:] = 0.5
        model.save(path)
    return path.read_bytes()


def test_a_detector_that_is_refused_then_slow_gives_oriented_boxes_in_a_scenes_geojson(model, tmp_path, new_page):
    weights, available, seen = oriented_weights(tmp_path / "weights.pt"), threading.Event(), threading.Event()

    def mirror(request):
        if not available.is_set():
            return request.send_error(503)
        request.send_response(200)
        request.send_header("Content-Length", str(len(weights)))
        request.end_headers()
        request.wfile.write(weights[:3_100_000])
        seen.wait(15)
        request.wfile.write(weights[3_100_000:])

    place = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 5e5, 0, -0.5, 0.01)}  # where a degree is square
    scene = write_tiff(tmp_path / "scene.tif", example("large_town_scene")[:128, :2048], **place)
    try:
        with serving(mirror) as address, running_app(tmp_path, "--model", model, RSIC_DETECTOR_URL=address) as app:
            page = opened(new_page, app.url)
            enter(page, "Your sentence", "two planes")
            pick(page, "Detector", DOTA)
            expect(error(page)).to_contain_text(f"{DOTA} could not be downloaded")
            expect(field(page, "Detector")).to_have_value("bundled")
            expect(parts(page)).to_have_text(["your sentence"])

            available.set()
            pick(page, "Detector", DOTA)
            expect(page.locator("#progress")).to_contain_text(f"Downloading {DOTA}")
            expect(page.locator("#progress")).to_contain_text(f"3/{len(weights) / 1e6:.0f} MB")
            seen.set()
            expect(parts(page)).to_have_text([f"detector {DOTA}", "your sentence"], timeout=120_000)
            expect(page.locator("#progress")).not_to_contain_text("MB")

            upload(page, scene)
            expect(page.locator(".scene .ranking")).to_be_visible()
            features = exported(page, "GeoJSON")["features"]
    finally:
        (cache_folder("detectors") / DOTA).unlink(missing_ok=True)
    rings = np.array(
        [each["geometry"]["coordinates"][0] for each in features if each["properties"]["kind"] == "object"]
    )
    east, north = np.diff(rings, axis=1).T
    turned = np.isclose(np.arctan2(-north, east) % (np.pi / 2), 0.5, atol=0.02).all(0)
    assert turned.mean() > 0.5  # a box that is joined from two tiles' parts is upright


@pytest.mark.parametrize("prefix", ["", "/tools/rsic"])
def test_a_team_works_through_a_reverse_proxy(model, tmp_path, new_page, prefix):
    port, strays = free_port(), []

    def forward(request):
        if request.path == prefix:  # as nginx does
            request.send_response(301)
            request.send_header("Location", f"{prefix}/")
            return request.end_headers()
        if not request.path.startswith(prefix):
            strays.append(request.path)
            return request.send_error(404)
        host = request.headers["Host"]
        headers = [*request.headers.items(), ("X-Forwarded-Host", host), ("X-Forwarded-Proto", "http")]
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        target = f"http://127.0.0.1:{port}{request.path.removeprefix(prefix)}"
        with suppress(OSError, httpx.TransportError):
            answer = client.send(httpx.Request(request.command, target, headers=headers, content=body), stream=True)
            request.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                if name != "transfer-encoding":
                    request.send_header(name, value)
            request.end_headers()
            for block in answer.iter_raw():
                request.wfile.write(block)

    unshared = httpx.Limits(max_keepalive_connections=0)  # the app may close a kept connection just as it is used
    variables = {"RSIC_ACCOUNTS": "ana:a-long-password:lead", "GRADIO_ROOT_PATH": prefix}
    with (
        httpx.Client(timeout=60, limits=unshared) as client,
        serving(forward) as proxy,
        running_app(tmp_path, "--model", model, prelude=PLANT, port=port, **variables),
    ):
        page, elsewhere = new_page(f"{proxy}{prefix}/"), []
        page.on("request", lambda request: f":{port}" in request.url and elsewhere.append(request.url))
        page.get_by_label("username").fill("ana")
        page.get_by_label("password").fill("a-long-password")
        page.keyboard.press("Enter")
        page.wait_for_selector(".word")
        upload(page, EXAMPLES / "forest.jpg")
        expect(parts(page)).to_have_text(["forest.jpg"])
        saved = exported(page)
        api = Client(f"{proxy}{prefix}", auth=("ana", "a-long-password"), verbose=False, analytics_enabled=False)
        assert api.predict(handle_file(EXAMPLES / "forest.jpg"), api_name="/explain") == saved
        api.close()
        page.get_by_role("link", name="Review").click()
        expect(page.get_by_text("Try it on the examples")).to_be_visible()
        page.get_by_role("link", name="Explain").click()
        page.wait_for_selector(".word")
        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_label("password")).to_be_visible()
        assert page.url.startswith(f"{proxy}{prefix}")
    assert not elsewhere
    assert set(strays) <= {"/manifest.json", "/favicon.ico"}  # Gradio asks for these at the root
