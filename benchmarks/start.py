"""From starting to a first caption and to a playing page, for several checkouts in turn."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from benchmarks.running import running_app
from benchmarks.timing import milliseconds, seconds


def start(browser: Browser, checkout: str) -> tuple[float, float]:
    """Seconds until the page plays, and until it shows the caption of another picture."""
    with browser.new_context() as context:
        page, began = context.new_page(), time.monotonic()
        page.set_default_timeout(0)
        with running_app(checkout=checkout) as (url, _):
            page.goto(url)
            page.wait_for_selector(".word")
            playing = time.monotonic() - began
            page.get_by_title("parking lot").click()
            page.wait_for_selector(".notes:has-text('parking_lot.jpg')")
            return playing, time.monotonic() - began


def first_caption(checkout: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "rsic_cli", "caption", "assets/examples/forest.jpg"]
        return seconds(lambda: subprocess.check_output(command, cwd=checkout, env=os.environ | {"RSIC_CACHE": cache}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", metavar="DIR", help="each must already have downloaded its encoders")
    checkouts = parser.parse_args().checkouts
    firsts = [{checkout: first_caption(checkout) for checkout in checkouts} for _ in range(3)]
    for checkout in checkouts:
        print(f"{checkout}, first caption: {median(times[checkout] for times in firsts):.1f} s")
    command = [sys.executable, "-c", "import gc, os; gc.disable(); import rsic_app, gradio; os._exit(0)"]
    print(f"importing Gradio alone, as the app does: {milliseconds(subprocess.check_call, [command] * 5) / 1000:.1f} s")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as cache:
        os.environ["RSIC_CACHE"] = cache
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for kind, repeats in (("first start", 1), ("warm start", 5)):
            rounds = [[start(browser, checkout) for checkout in checkouts] for _ in range(repeats)]
            for checkout, times in zip(checkouts, zip(*rounds, strict=True), strict=True):
                playing, another = map(median, zip(*times, strict=True))
                print(f"{checkout}, {kind}: playing after {playing:.1f} s, another picture after {another:.1f} s")


if __name__ == "__main__":
    main()
