import json

import pytest
from fixtures import python

from rsic_app.guards import Guard, uploaded, uploads_folder
from rsic_app.limits import PRIVATE, PUBLIC
from rsic_core import InputError

HASH = "0" * 64


def status(path, limits=PUBLIC, local=True, method="POST", body=b"", **headers):
    sent = []

    async def receive():
        return {"type": "http.request", "body": body}

    async def inner(scope, receive, send):
        await send({"type": "", "status": 200})

    async def send(message):
        sent.append(message)

    pairs = [
        (name.replace("_", "-").encode(), str(text).encode())
        for name, text in ({"host": "localhost"} | headers).items()
    ]
    with pytest.raises(StopIteration):  # it never waits, and Playwright may hold this thread's event loop
        Guard(inner, limits, local)(
            {"type": "http", "method": method, "path": path, "headers": pairs}, receive, send
        ).send(None)
    return sent[0]["status"]


@pytest.mark.parametrize(
    "route", ["file=a.png", "file/a.png", "proxy=x", "run-history", "deep_link", "stream/1", "process_recording"]
)
def test_routes_that_serve_or_fetch_by_name_are_closed(route):
    assert status(f"/gradio_api/{route}") == status(f"/behind/a/proxy/gradio_api/{route}") == 403


def test_a_local_app_answers_only_to_its_own_names_and_pages():
    assert [status("/", host=name) for name in ("127.0.0.1:7860", "[::1]", "localhost.example")] == [200, 200, 403]
    assert status("/", local=False, host="demo.example") == 200
    assert [status("/gradio_api/queue/join", sec_fetch_site=site) for site in ("same-origin", "cross-site")] == [
        200,
        403,
    ]


@pytest.mark.parametrize("limits", [PUBLIC, PRIVATE])
def test_sizes_are_refused_just_past_their_limits(limits):
    for path, limit in (
        ("/gradio_api/upload", limits.upload_bytes),
        ("/gradio_api/queue/join", limits.message_bytes),
    ):
        assert [status(path, limits, content_length=limit + more) for more in (0, 4097)] == [200, 413]
    assert status("/gradio_api/queue/join", limits, transfer_encoding="chunked") == 411
    longest_list = json.dumps([str(uploads_folder() / ("0" * 64) / ("n" * 255))] * limits.files)
    assert status("/gradio_api/queue/join", limits, content_length=len(longest_list)) == 200


def test_only_an_upload_is_opened(tmp_path):
    (uploads_folder() / HASH).mkdir(exist_ok=True)
    (own := uploads_folder() / HASH / "a.png").touch()
    (tmp_path / "private.png").touch()
    assert uploaded(str(own)) == own
    for path, message in {
        tmp_path / "private.png": "Upload the file itself",
        uploads_folder() / ".." / "private.png": "Upload the file itself",
        uploads_folder() / HASH / "gone.png": "has expired",
        uploads_folder().with_name("rsic-earlier") / HASH / "a.png": "server restarted",
    }.items():
        with pytest.raises(InputError, match=message):
            uploaded(str(path))


def test_importing_the_app_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RSIC_TEMP", str(tmp_path))
    assert python("-c", f"import os, rsic_app.guards; print(os.listdir({str(tmp_path)!r}))").stdout.strip() == "[]"
