"""Sixteen clients for two minutes on loopback, with bad files and a large scene mixed in."""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from benchmarks.running import megabytes, running_app
from rsic_core import Captioner
from rsic_core.paths import ASSETS

SCENE = ASSETS / "examples" / "large_town_scene.jpg"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    seconds = parser.parse_args().seconds
    captioner, town = Captioner.load(), Image.open(SCENE)
    crops = [town.crop((x, y, x + 256, y + 256)) for x in range(0, 2048, 256) for y in range(0, 2048, 512)]
    expected = [(result.caption, result.words[0].heatmap) for result in captioner.explain_many(crops)]
    times: dict[str, list[float]] = defaultdict(list)

    def client(number: int, url: str, folder: Path, end: float) -> None:
        connection, choices = Client(url, verbose=False, analytics_enabled=False), random.Random(number)
        while time.monotonic() < end:
            kind = "scene" if number == 0 else "bad file" if choices.random() < 0.1 else "picture"
            path = folder / f"{number}-{time.monotonic_ns()}.png"  # a new name defeats caches
            index = choices.randrange(len(crops))
            if kind == "picture":
                crops[index].save(path, compress_level=1)
            else:
                path.write_bytes(SCENE.read_bytes() if kind == "scene" else b"not a picture")
            start = time.monotonic()
            try:
                answer = connection.predict(handle_file(path), api_name="/explain")
                if kind == "scene":
                    right = len(answer["tiles"]) == 16
                else:
                    caption, heatmap = expected[index]
                    right = answer["caption"] == caption and np.allclose(
                        answer["words"][0]["heatmap"], heatmap, atol=1e-4
                    )
            except Exception as error:
                right = kind == "bad file" and "is not a picture" in str(error)
            times[kind if right else f"WRONG {kind}"].append(time.monotonic() - start)

    with running_app() as (url, server), tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(16) as pool:
        Client(url, verbose=False, analytics_enabled=False).predict(handle_file(SCENE), api_name="/explain")  # loads
        jobs = [pool.submit(client, number, url, Path(folder), time.monotonic() + seconds) for number in range(16)]
        memory = [megabytes(server)]
        while wait(jobs, seconds / 8).not_done:
            memory.append(megabytes(server))
        for job in jobs:
            job.result()
    for kind, values in sorted(times.items()):
        print(f"{kind}: {len(values)} answers, median {np.median(values):.2f} s, slowest {max(values):.2f} s")
    print(f"server memory every {seconds / 8:.0f} s, MB:", *memory)


if __name__ == "__main__":
    main()
