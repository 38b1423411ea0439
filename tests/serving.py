"""Runs the real app in a process of its own. Every attempt to reach beyond this machine is logged and refused."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
from fixtures import ROOT, free_port

WATCH = f"""
import os, sys
sys.path.append({str(ROOT / "tests")!r})
def watch(event, details):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = details[1] if event in ("socket.connect", "socket.sendto") else details
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "localhost", "::1", None):
            print("OUTSIDE", address, flush=True)
            raise OSError("no network")
    if event == "subprocess.Popen" and "pip" in str(details[1]):
        print("OUTSIDE pip", flush=True)
        raise OSError("no installs")
sys.addaudithook(watch)
"""


@contextmanager
def running_app(folder, *arguments, prelude="", cwd=ROOT, port=None, **variables):
    port, log = port or free_port(), folder / "server.log"
    (uploads := folder / "uploads").mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    environment |= {
        "RSIC_TEMP": str(uploads),
        "XDG_DATA_HOME": str(folder / "data"),
        "RSIC_DETECTOR_URL": f"http://127.0.0.1:{port}/none",
    }
    script = f"{WATCH}{prelude}\nfrom rsic_cli import main\nsys.exit(main())"
    command = [sys.executable, "-c", script, "app", "--port", str(port), *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=cwd, env=environment | variables, stdout=output, stderr=output)
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(900):
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                httpx.get(f"{url}/robots.txt")
                break
            time.sleep(0.2)
        yield SimpleNamespace(url=url, process=process, log=log, uploads=uploads)
    finally:
        process.terminate()
        process.wait(60)
    assert "OUTSIDE" not in log.read_text()
    assert "FastAPIDeprecationWarning" not in log.read_text()


def add_latency(page, milliseconds, seed=None):
    """Delays each answer of the server. With a seed, by a random part of that time, so that some overtake others."""
    page.evaluate(
        """([most, seed]) => {
          const real = window.fetch;
          window.fetch = async (...request) => {
            const wait = seed === null ? most : most * ((seed = (seed * 75 + 74) % 65537) / 65537);
            const answer = await real(...request);
            await new Promise((resolve) => setTimeout(resolve, wait));
            return answer;
          };
        }""",
        [milliseconds, seed],
    )
