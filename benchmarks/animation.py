"""Records the README's animation from the real app, one screenshot for each step of each word."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.running import running_app


def main() -> None:
    with running_app() as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.goto(url)
        page.wait_for_function("globalThis.explainPage?.unanswered === 0", timeout=0)
        page.wait_for_load_state("networkidle")
        scrubber, frames, durations = page.get_by_label("Position in the caption"), [], []
        for position in range(int(scrubber.get_attribute("max") or 0) + 1):
            scrubber.fill(str(position))
            scrubber.blur()
            frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
            durations.append(420 if " of " in page.locator(".now").inner_text()[-8:] else 850)
    target = Path(__file__).parents[1] / "docs" / "explain.webp"
    frames[0].save(target, save_all=True, append_images=frames[1:], duration=durations, loop=0, quality=72)


if __name__ == "__main__":
    main()
