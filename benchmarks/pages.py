"""The two pages in Chromium: start-up, click to first frame, playback, and reviewing 50,000 items."""

import json
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.running import megabytes, rsic, running_app
from benchmarks.timing import seconds
from rsic_core import Captioner
from rsic_core.paths import ASSETS
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.results import RESULTS_FILE, PictureResult

PICTURES = [
    path
    for path in sorted((ASSETS / "examples").glob("*.jpg"))
    if path.stem not in ("large_town_scene", "storage_tanks")
]
ITEMS = 50_000


def timed(page: Page, action: Callable[[], object], selector: str, text: str) -> float:
    """Milliseconds from the action's input event to the frame that shows the text, by the browser's clock."""
    page.evaluate(Path(__file__).with_name("stopwatch.js").read_text(), [selector, text])
    action()
    return page.wait_for_function("window.stopwatch").json_value()


def explain_page(page: Page) -> None:
    start = time.monotonic()
    with running_app() as (url, server):
        page.goto(url)
        page.wait_for_selector(".word")
        print(f"warm start to a playing page: {time.monotonic() - start:.1f} s")
        page.wait_for_function("explainPage.unanswered === 0", timeout=0)
        print(f"and to the model's first answer: {time.monotonic() - start:.1f} s")
        page.wait_for_timeout(1500)
        times, sizes = [], []
        for path in PICTURES:
            with page.expect_response(lambda response: "/run/" in response.url) as response:
                times.append(
                    timed(page, page.get_by_title(path.stem.replace("_", " "), exact=True).click, ".notes", path.name)
                )
            answer = json.loads(response.value.json()["data"][0]["props"]["reply"])["value"]
            sizes.append(len(json.dumps(answer["results"][0] | {"picture": ""})) // 1000)
        print(f"click to first frame: median {median(times):.0f} ms, slowest {max(times):.0f} ms")
        print(f"largest result beside its picture: {max(sizes)} kB; resident {megabytes(server)} MB")
        gaps = page.evaluate(Path(__file__).with_name("frames.js").read_text())
        print(f"frames later than 25 ms while playing: {sum(gap > 25 for gap in gaps)} of {len(gaps)}")


def review_page(page: Page, folder: Path) -> None:
    samples = [Sample("", "", path, ("a reference",), "val", path.stem) for path in PICTURES]
    results = [
        PictureResult.explained(s, result, None, None)
        for s, result in zip(samples, Captioner.load().explain_many(PICTURES), strict=True)
    ]
    with (folder / RESULTS_FILE).open("w") as file:
        for number in range(ITEMS):
            result = replace(results[number % len(results)], name=f"item-{number}.", score=-number)
            file.write(json.dumps(vars(result)) + "\n")
    with running_app("--runs", str(folder)) as (url, _):
        page.goto(f"{url}/review")
        page.get_by_label("Your name").fill("benchmark")
        print(f"open {ITEMS:,} items: {timed(page, lambda: page.keyboard.press('Enter'), '.place', 'item-0.'):.0f} ms")
        times = []
        for number in range(1, 31):
            page.wait_for_timeout(200)
            times.append(timed(page, lambda: page.keyboard.press("c"), ".place", f"item-{number}."))
        print(f"verdict to next item: median {median(times):.0f} ms, slowest {max(times):.0f} ms")
        page.get_by_label("Order").click()
        sort = timed(page, page.get_by_role("option", name="worst score").click, ".place", f"item-{ITEMS - 1}.")
        print(f"sort: {sort:.0f} ms")
        print(f"gallery: {timed(page, page.get_by_label('Gallery').click, '.review-sheet .gallery', 'item'):.0f} ms")


def main() -> None:
    print(f"rsic --help: {seconds(lambda: rsic('--help')):.2f} s")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1280, "height": 800}
        )
        explain_page(page)
        review_page(page, Path(folder))


if __name__ == "__main__":
    main()
