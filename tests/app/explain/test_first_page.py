import json
import shutil

import numpy as np
import pytest
from explaining import opened, settle, words
from playwright.sync_api import expect
from serving import running_app

from rsic_app import first_page
from rsic_app.answers import Answers
from rsic_app.limits import PRIVATE
from rsic_app.registry import Registry
from rsic_app.workbench import Workbench
from rsic_core.files import json_line

HELD = """
import pathlib, time
from rsic_core import Captioner
def load(*arguments, real=Captioner.load):
    while not pathlib.Path({!r}).exists():
        time.sleep(0.05)
    return real(*arguments)
Captioner.load = load
"""


@pytest.fixture
def registry():
    return Registry.of("default", "bundled")


def test_the_saved_answer_is_what_the_default_gives(registry, bundled):
    saved = first_page.saved_answer(registry)
    assert saved, "run python -m rsic_app.first_page"
    registry.loaded["default", "bundled"] = bundled
    live = Answers(Workbench(registry, PRIVATE)).answer("", first_page.first_question(registry))
    assert (saved.question, saved.facts) == (live.question, live.facts)
    old, new = saved.results[0], json.loads(json_line(live.results[0]))
    assert (old.keys(), old["cautions"], old["objects_read"]) == (new.keys(), new["cautions"], new["objects_read"])
    np.testing.assert_allclose(*([word["probability"] for word in each["words"]] for each in (old, new)), atol=0.05)


def test_it_is_not_used_with_another_model_detector_or_weights(registry, model, tmp_path, monkeypatch):
    assert first_page.saved_answer(Registry.of(str(model), "bundled")) is None
    assert first_page.saved_answer(Registry.of("default", None)) is None
    monkeypatch.setattr("rsic_core.models.checkpoint.ASSETS", tmp_path)
    shutil.copytree(model, tmp_path / "default")
    assert first_page.saved_answer(registry) is None


def test_the_page_plays_before_any_model_is_loaded(registry, bundled, tmp_path, new_page):
    said = first_page.saved_answer(registry).facts.words[0]
    with running_app(tmp_path, prelude=HELD.format(str(tmp_path / "go"))) as app:
        page = opened(new_page, app.url)
        expect(words(page)).to_have_text(said)
        expect(page.locator(".word").nth(1)).to_have_attribute("aria-current", "true")
        expect(page.locator("#progress")).to_contain_text("Loading the model")
        (tmp_path / "go").touch()
        settle(page)
        expect(words(page)).to_have_text(said)
        expect(page.get_by_label("Pause")).to_be_visible()
