"""Runs commands and the app as a user would, for the benchmarks that measure them from outside."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


def rsic(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "rsic_cli", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)


@contextmanager
def running_app(*arguments: str, checkout: str = ".") -> Iterator[tuple[str, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "app.py", "--port", str(port), "--store", store, *arguments]
        process = subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL)
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield url, psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()


def megabytes(process: psutil.Process) -> int:
    return process.memory_info().rss // 10**6
