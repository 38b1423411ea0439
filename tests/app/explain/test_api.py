"""The app as programs see it."""

import http.server
import json
import socket
import threading

import httpx
import pytest
from fixtures import EXAMPLES
from gradio_client import Client, handle_file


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

    config = httpx.get(f"{app.url}/config").json()
    ask = next(event["id"] for event in config["dependencies"] if event["api_name"] == "ask")
    for question, refusal in (
        ({"file": str(EXAMPLES / "forest.jpg")}, "Upload the file itself"),
        ({"file": address}, "Upload the file itself"),
        ({"model": "assets/default"}, "that are offered"),
    ):
        asked = {"number": 1, "question": question, "before": [], "new_file": True}
        message = {"data": [], "fn_index": ask, "session_hash": "x", "event_data": asked}
        assert refusal in httpx.post(f"{app.url}/gradio_api/run/predict", json=message).text
    assert httpx.get(app.url, headers={"host": "elsewhere.example"}).status_code == 403


def test_an_oversized_upload_is_refused_before_it_is_sent(app):
    with socket.create_connection(("127.0.0.1", httpx.URL(app.url).port), 10) as connection:
        connection.sendall(b"POST /gradio_api/upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000000\r\n\r\n")
        assert b" 413 " in connection.recv(999)
