"""A server on loopback that the Hub's real client can talk to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def stand_in(answer):
    """`answer(path, body)` gives a status, JSON or bytes and any headers, or None to hang up. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.path, json.loads(body or "null")):
                status, content, *headers = reply
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for header in ({"Content-Length": str(len(content))} | dict(*headers)).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_PUT = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def listing(folder):
    """Answers paths-info from what lies in the folder."""

    def answer(_, body):
        files = [folder / path.rpartition("/")[2] for path in body["paths"]]
        return 200, [{"type": "file", "size": file.stat().st_size} for file in files if file.exists()]

    return answer
