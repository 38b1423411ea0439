"""Each feature through each interface that offers it, on a small picture, a large scene and a folder."""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.running import rsic, running_app
from benchmarks.sets import write_set
from benchmarks.timing import milliseconds, row, seconds
from rsic_app.exports import PICTURE_KINDS
from rsic_core import Captioner
from rsic_core.imagery import read_picture
from rsic_lab.covering import with_covers
from rsic_lab.datasets import Sample, load_captions, spread

_EXPORTS = ("json", "html", "gif", "png", "svg", "pdf")
_SENTENCE = "many buildings and green trees are near a river"
_IN_A_FOLDER = 200

Inputs = dict[str, list[Path]]


def write_mosaics(samples: Sequence[Sample], folder: Path) -> Inputs:
    """Each is used once, so that no cache answers."""
    tiles, inputs = (read_picture(sample.path).resized(256, 256) for sample in samples), Inputs()
    for name, side, count in (("256 px", 1, 12), ("1,024 px", 4, 4), ("4,096 px scene", 16, 3)):
        inputs[name] = [folder / f"{side}-{number}.tif" for number in range(count)]
        for path in inputs[name]:
            Image.fromarray(np.vstack([np.hstack([next(tiles) for _ in range(side)]) for _ in range(side)])).save(path)
    return inputs


def timed(interface: str, feature: str, work: Callable[..., object], inputs: list) -> None:
    pending = iter(inputs)  # the first warms up
    row(interface, feature, f"{milliseconds(lambda _: work(next(pending)), inputs[1:]):,.0f} ms")


def timed_once(interface: str, feature: str, work: Callable[[], object]) -> None:
    row(interface, f"{feature}, {_IN_A_FOLDER} pictures", f"{seconds(work):.1f} s")


def in_python(inputs: Inputs, data: Path) -> None:
    captioner, small = Captioner.load(), inputs["256 px"]
    for name, files in inputs.items():
        timed("Python", name, captioner.explain_scene if "scene" in name else captioner.explain, files)
    timed_once("Python", "folder", lambda: list(captioner.explain_many(data.glob("*.jpg"))))
    seen = list(map(captioner.observe, small))
    timed("Python", "your sentence", partial(captioner.explain, text=_SENTENCE), seen)
    timed("Python", "cover a place", lambda each: captioner.explain(with_covers(each.picture, [(0, 0, 99, 99)])), seen)
    timed("Python", "beam 10", partial(captioner.explain, beam_size=10), seen)
    results = list(captioner.explain_many(seen[:4]))
    for kind in _EXPORTS:
        timed("Python", f"export {kind}", lambda result, kind=kind: result.save(data.parent / f"a.{kind}"), results)
    for model in ("rethinking-paper", "objects-paper"):
        timed("Python", f"256 px, {model}", Captioner.load(model).explain, small)


def on_the_command_line(inputs: Inputs, data: Path) -> None:
    for name, files in inputs.items():
        timed("Command line", name, partial(rsic, "caption", "--json"), files[:4])
    for name, command in {
        "folder": ["caption", data, "--json", "--out", data.parent / "captions"],
        "folder again, resumed": ["caption", data, "--json", "--out", data.parent / "captions"],
        "gallery": ["gallery", data, "--out", data.parent / "site"],
        "evaluate": ["evaluate", "--data", data, "--out", data.parent / "run"],
    }.items():
        timed_once("Command line", name, partial(rsic, *command))


def through_the_api(inputs: Inputs) -> None:
    with running_app() as (url, _):
        client = Client(url, verbose=False, analytics_enabled=False)
        for name, files in inputs.items():
            timed("API", name, lambda file: client.predict(handle_file(file), api_name="/explain"), files)


def on_the_pages(inputs: Inputs, data: Path, page: Page) -> None:
    def upload(file: Path) -> None:
        page.locator("input[type=file]").set_input_files(file)
        done = "name => [...document.querySelectorAll('.viewer:has(.ranking)')].some(v => v.innerText.includes(name))"
        page.wait_for_function(done, arg=file.name)

    def say(count: int) -> None:
        page.get_by_label("Your sentence", exact=True).fill(" ".join(_SENTENCE.split()[:count]))
        page.keyboard.press("Enter")
        page.wait_for_function("count => document.querySelectorAll('.word').length === count", arg=count)

    def cover(number: int) -> None:
        page.keyboard.press("Shift+ArrowLeft")
        page.get_by_role("button", name="cover", exact=True).press("Enter")
        page.wait_for_function("count => explainPage.shown.question.covered.length === count", arg=number)

    def export(_: str) -> None:
        with page.expect_download():
            page.get_by_role("button", name="Download").click()

    def upload_for_review() -> None:
        page.locator("#review-pictures input[type=file]").set_input_files(archive)
        page.wait_for_selector("#review-pictures > button")
        page.get_by_role("button", name="Add for review").click()
        page.wait_for_selector(".verdicts button", timeout=0)

    archive = shutil.make_archive(str(data), "zip", data)
    with running_app() as (url, _):
        page.goto(url)
        page.wait_for_selector(".word")
        for name, files in reversed(inputs.items()):
            timed("Page", name, upload, files)
        timed("Page", "cover a place", cover, list(range(1, 7)))
        for kind in _EXPORTS:
            page.get_by_label("Format").click()
            page.get_by_role("option", name=PICTURE_KINDS[kind], exact=True).click()
            timed("Page", f"export {kind}", export, [kind] * 3)
        timed("Page", "your sentence", say, [4, 5, 6, 7, 8, 9])
        page.goto(f"{url}/review")
        page.get_by_label("Your name").fill("benchmark")
        page.keyboard.press("Enter")
        timed_once("Page", "upload for review", upload_for_review)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="RSICD, or another set with at least 900 small JPEG pictures in its val split")
    samples = load_captions(parser.parse_args().data).split("val")
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_mosaics(samples, Path(folder))
        data = write_set(spread(samples, _IN_A_FOLDER), Path(folder, "set"))
        in_python(inputs, data)
        on_the_command_line(inputs, data)
        through_the_api(inputs)
        with sync_playwright() as playwright:
            on_the_pages(inputs, data, playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page())


if __name__ == "__main__":
    main()
