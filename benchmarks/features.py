"""Each feature through each interface that offers it, on a small picture and on a large scene."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.running import rsic, running_app
from benchmarks.timing import milliseconds, row
from rsic_core import Captioner
from rsic_core.batch import find_pictures
from rsic_core.datasets import spread
from rsic_core.imagery import read_picture

_EXPORTS = ("json", "html", "gif", "png", "svg", "pdf")
_SENTENCE = "many buildings and green trees are near a river"

Inputs = dict[str, list[Path]]


def write_inputs(files: list[Path], folder: Path) -> Inputs:
    """Mosaics of the given pictures. Each is used once, so that no cache answers."""
    tiles, inputs = (read_picture(file).resized(256, 256) for file in files), Inputs()
    for name, side, count in (("256 px", 1, 12), ("1,024 px", 4, 4), ("4,096 px scene", 16, 2)):
        inputs[name] = [folder / f"{side}-{number}.tif" for number in range(count)]
        for path in inputs[name]:
            Image.fromarray(np.vstack([np.hstack([next(tiles) for _ in range(side)]) for _ in range(side)])).save(path)
    return inputs


def timed(interface: str, feature: str, work: Callable[..., object], inputs: list) -> None:
    pending = iter(inputs)  # the first warms up
    row(interface, feature, f"{milliseconds(lambda _: work(next(pending)), inputs[1:]):,.0f} ms")


def in_python(inputs: Inputs, folder: Path) -> None:
    captioner, small = Captioner.load(), inputs["256 px"]
    for name, files in inputs.items():
        timed("Python", name, captioner.explain_scene if "scene" in name else captioner.explain, files)
    seen = list(map(captioner.observe, small))
    timed("Python", "your sentence", partial(captioner.explain, text=_SENTENCE), seen)
    timed("Python", "beam 10", partial(captioner.explain, beam_size=10), seen)
    results = list(captioner.explain_many(seen[:4]))
    for kind in _EXPORTS:
        timed("Python", f"export {kind}", lambda result, kind=kind: result.save(folder / f"a.{kind}"), results)
    for model in ("rethinking-paper", "objects-paper"):
        timed("Python", f"256 px, {model}", Captioner.load(model).explain, small)


def on_the_command_line(inputs: Inputs) -> None:
    for name, files in inputs.items():
        timed("Command line", name, partial(rsic, "caption", "--json"), files[:4])


def through_the_api(inputs: Inputs) -> None:
    with running_app() as (url, _):
        client = Client(url, verbose=False, analytics_enabled=False)
        for name, files in inputs.items():
            timed("API", name, lambda file: client.predict(handle_file(file), api_name="/explain"), files)


def on_the_page(inputs: Inputs, page: Page) -> None:
    def upload(file: Path) -> None:
        page.locator("#rsic input[type=file]").set_input_files(file)
        page.wait_for_function("name => document.querySelector('#rsic').innerText.includes(name)", arg=file.name)
        page.wait_for_function("document.querySelector('.ranking:not([hidden] *)')")

    def say(count: int) -> None:
        page.get_by_label("Your sentence").fill(" ".join(_SENTENCE.split()[:count]))
        page.keyboard.press("Enter")
        page.wait_for_function("count => document.querySelectorAll('.word').length === count", arg=count)

    def cover(_: int) -> None:
        page.keyboard.press("Shift+ArrowLeft")
        with page.expect_response(lambda response: "component_server" in response.url):
            page.get_by_role("button", name="cover").press("Enter")

    def export(kind: str) -> None:
        with page.expect_download():
            page.get_by_label("Export").select_option(kind)

    with running_app() as (url, _):
        page.goto(url)
        page.wait_for_selector(".word")
        for name, files in reversed(inputs.items()):
            timed("Page", name, upload, files)
        timed("Page", "cover a place", cover, list(range(6)))
        for kind in _EXPORTS:
            timed("Page", f"export {kind}", export, [kind] * 3)
        timed("Page", "your sentence", say, [4, 5, 6, 7, 8, 9])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="at least 600 small pictures")
    files = find_pictures([parser.parse_args().folder])
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_inputs(spread(files, 600), Path(folder))
        in_python(inputs, Path(folder))
        on_the_command_line(inputs)
        through_the_api(inputs)
        with sync_playwright() as playwright:
            on_the_page(inputs, playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page())


if __name__ == "__main__":
    main()
