"""From starting the app to a playing page, for several checkouts in turn."""

import argparse
import os
import shutil
import tempfile
import time
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from benchmarks.running import running_app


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", metavar="DIR", help="each must already have downloaded its encoders")
    checkouts = parser.parse_args().checkouts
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
