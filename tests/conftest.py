import os
import re
import shutil
import tempfile

import pytest

os.environ.setdefault("RSIC_CACHE", os.path.join(tempfile.gettempdir(), f"rsic-tests-{os.getpid()}"))

from fixtures import need, tiny_checkpoint

from rsic_core import Captioner

OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")


def pytest_sessionfinish():
    if os.environ["RSIC_CACHE"].endswith(f"rsic-tests-{os.getpid()}"):
        shutil.rmtree(os.environ["RSIC_CACHE"], ignore_errors=True)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def tiny(tiny_model):
    return Captioner.load(tiny_model)


@pytest.fixture(scope="session")
def bundled():
    return Captioner.load()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    need(path, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser):
    """Opens pages, each as another person. A script error fails the test.

    So does a request beyond this machine, which is stopped. On a Space, Gradio asks for the Hub's own header.
    """
    contexts, faults = [], []

    def open_page(url, on_space=False, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.route(OUTSIDE, lambda route: (on_space or faults.append(route.request.url), route.abort()))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
