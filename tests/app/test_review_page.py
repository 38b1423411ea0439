import csv
import html
import io
import json
import os
import re
import shutil
import time

import psutil
import pytest
from fixtures import colour_set
from playwright.sync_api import expect
from reviewing import (
    add,
    choose,
    expect_item,
    expect_message,
    export,
    exported_reviews,
    give_name,
    go_to,
    predictions_run,
)
from serving import running_app
from tiny_matcher import tiny_matcher

MARKUP = "<img src=x onerror=throw(1)>"
DESKTOP = "from resource import *\nsetrlimit(RLIMIT_NOFILE, (256, getrlimit(RLIMIT_NOFILE)[1]))"  # as macOS has it


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Red, green, blue, and again."""
    return colour_set(tmp_path_factory.mktemp("review") / "data", 0, 6)


def test_a_first_visitor_reviews_by_keyboard_and_resumes_after_a_kill(tiny, tiny_model, tmp_path, new_page):
    with running_app(tmp_path, "--model", tiny_model, "--store", tmp_path / "store") as app:
        links = psutil.Process(app.process.pid).net_connections()
        assert {link.laddr.ip for link in links if link.status == "LISTEN"} == {"127.0.0.1"}
        page = give_name(new_page(f"{app.url}/review"), "Ana")
        page.get_by_text("Try it on the examples").click()
        expect_item(page, "1 of 10")
        page.keyboard.press("c")
        expect_item(page, "2 of 10")
        for key in ("3", "m", "e", "Control+a"):
            page.keyboard.press(key)
        page.keyboard.type("<b>many</b> houses\nw")
        expect_item(page, "3 of 10")
        page.keyboard.type("cu")
        expect(page.locator(".saved")).to_have_text("Undone")
        app.process.kill()
        page.keyboard.press("c")
        expect(page.locator(".saved")).to_contain_text("Not saved")
        expect_item(page, "3 of 10")

    with running_app(tmp_path, "--model", tiny_model, "--store", tmp_path / "store") as app:
        page = give_name(new_page(f"{app.url}/review"), "Ana")
        expect_item(page, "1 of 8 · forest.jpg")
        page.get_by_label("Word in the caption").focus()
        expect(page.get_by_text("Keys are off")).to_be_visible()
        first, second = exported_reviews(page, tmp_path / "reviews.zip")
        assert first["settled"]["verdict"] == "correct"
        assert second["settled"] == {
            "verdict": "wrong",
            "word_tags": [[0, "count"]],
            "item_tags": ["missed object"],
            "correction": "<b>many</b> houses",
            "note": "",
        }
        go_to(page, "Gallery")
        expect(page.locator(".gallery img")).to_have_count(8)
        page.locator(".gallery button").nth(2).click()
        expect_item(page, "3 of 8")


def test_try_outs_are_private_limited_and_erased_when_idle(tiny_model, data, tmp_path, new_page):
    def kept():
        return [name for _, _, names in os.walk(app.uploads) for name in names]

    clock = tmp_path / "clock"  # seconds that the app's clock is ahead
    prelude = f"""
import functools, pathlib, time, cachetools
from rsic_app import desks, server
desks.VISITORS, desks.IDLE_SECONDS, server._UPLOAD_LIFETIME = 1, 120, 12
now = lambda: time.monotonic() + 999 * pathlib.Path({str(clock)!r}).exists()
desks.TTLCache = functools.partial(cachetools.TTLCache, timer=now)"""
    with running_app(tmp_path, "--model", tiny_model, "--host", "127.0.0.1", prelude=prelude, SPACE_ID="a/b") as app:
        first, second = new_page(f"{app.url}/review"), new_page(f"{app.url}/review")
        expect(second.get_by_text("Nothing to review yet")).to_be_visible()
        add(first, sorted(data.iterdir()))
        expect(first.locator(".judge")).to_contain_text("a red field is here")
        first.keyboard.press("w")
        expect_item(first, "2 of 6")
        with first.expect_download() as download:
            assert len(exported_reviews(first, tmp_path / "reviews.zip")) == 1
        assert second.request.get(download.value.url).status == 403
        second.get_by_text("Try it on the examples").click()
        expect_message(second, "too many visitors")
        (new_tab := first.context.new_page()).goto(first.url)
        expect_item(new_tab, "1 of 5")

        assert kept()
        clock.touch()
        deadline = time.monotonic() + 60
        while kept() and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not kept()
        first.locator("[data-key=c]").click()
        expect_message(first, "Your try-out has been erased")
        new_tab.reload()
        expect_message(new_tab, "Your try-out has been erased")
        second.get_by_text("Try it on the examples").click()
        expect_item(second, "1 of 10")
    assert not (tmp_path / "data").exists()
    assert not list(app.uploads.iterdir())


class TestAnotherSystemsCaptions:
    @pytest.fixture(scope="class")
    @classmethod
    def app(cls, tmp_path_factory, tiny_model, data):
        folder = tmp_path_factory.mktemp("theirs")
        run = predictions_run(folder, data, lambda number: "a red field is here" if number % 2 else "a blue field")
        matcher = folder / "matcher"  # not there until a test puts it there
        matcher.mkdir()
        with running_app(
            folder, "--model", tiny_model, "--runs", run, prelude=DESKTOP, RSIC_MATCHER=str(matcher)
        ) as app:
            app.run, app.matcher = run, matcher
            yield app

    @pytest.fixture
    def page(self, app, new_page, request):
        page = give_name(new_page(f"{app.url}/review"), request.node.name[:50])
        choose(page, "Collection", re.compile(r"^said \("))
        expect_item(page, "1 of 6 · 0.png")
        return page

    def test_a_run_is_filtered_on_a_scale_and_the_filters_last(self, page):
        page.get_by_label("Word in the caption").fill("red")
        expect_item(page, "1 of 3")
        choose(page, "Order", "best score")
        expect(page.get_by_label("CIDEr from")).to_have_attribute("placeholder", re.compile(r"^\d"))
        page.get_by_label("CIDEr from").fill("2")
        expect_item(page, "1 of 1 · 3.png")
        page.locator("[data-key=c]").click()
        expect(page.locator(".saved")).to_have_text("Saved")
        page.reload()
        expect_item(page, "1 of 2")
        choose(page, "Scene class", "blue")
        expect_item(page, "1 of 1 · 5.png")

    def test_an_upload_keeps_its_names_and_confidence_and_its_text_stays_text(self, page, data, tmp_path):
        pictures = [shutil.copy(data / f"{n}.png", tmp_path / f"r&d #{n}.png") for n in range(3)]
        rows = f"file,caption,confidence\nr&d #0.png,{MARKUP},0.9\nr&d #2.png,blue,0.2\n"
        (said := tmp_path / "theirs.csv").write_text(rows)
        go_to(page, "Add")
        add(page, pictures, [said])
        expect_message(page, "has no caption for r&d #1.png")
        expect_item(page, "1 of 2 · r&d #0.png")
        page.keyboard.type("2w")
        expect_item(page, "2 of 2")
        go_to(page, "Summary")
        expect(page.locator(".summary")).to_contain_text("0.9 to 1")
        page.locator(".summary .panel", has_text="By tag").get_by_role("button").click()
        expect(page.locator(".words")).to_contain_text("invented object")
        page.get_by_role("button", name="By tag: invented object").click()
        choose(page, "Order", "least confident")
        expect_item(page, "1 of 2 · r&d #2.png")
        go_to(page, "Gallery")
        expect(page.locator(".gallery")).to_contain_text(MARKUP)

    def test_more_loose_files_than_one_request_takes_add_up_and_can_be_removed(self, page, data, tmp_path):
        pictures = [shutil.copy(data / "0.png", tmp_path / f"{number}.png") for number in range(1003)]
        (said := tmp_path / "said.csv").write_text("file,caption\n0.png,first\n1002.png,last")
        box = page.locator("#review-pictures")
        go_to(page, "Add")
        box.locator("input[type=file]").set_input_files(said)
        box.get_by_role("button", name="said.csv ✕").click()
        box.locator("input[type=file]").set_input_files(pictures[:2])
        expect(box).to_contain_text("0.png and 1.png")
        box.locator("input[type=file]").set_input_files(pictures[1:])
        expect(box).to_contain_text("0.png and 1,002 more", timeout=120_000)
        add(page, [], [said])
        expect_item(page, "1 of 2")
        expect(page.get_by_label("What was read")).to_have_value(re.compile("Pictures: 1,003, with no references"))

    def test_a_sample_is_drawn_with_only_the_names_filled_in(self, page):
        go_to(page, "Summary")
        page.get_by_text("Share out a random sample").click()
        page.get_by_label("Annotators").fill("one, two")
        page.get_by_role("button", name="Draw", exact=True).click()
        expect(page.get_by_text("(6 of 6 items, seed 0)")).to_be_visible()

    def test_two_systems_are_judged_blind(self, page, data, tmp_path):
        for name, caption in (("kind", "Good."), ("rude", "bad")):
            rows = (json.dumps({"file": f"{n}.png", "caption": caption}) for n in range(6))
            (tmp_path / f"{name}.jsonl").write_text("\n".join(rows))
        go_to(page, "Add")
        add(page, [shutil.make_archive(tmp_path / "set", "zip", data)], sorted(tmp_path.glob("*.jsonl")))
        for number in range(1, 7):
            expect(page.locator(".rivals")).to_be_visible()
            expect_item(page, f"{number} of 6")
            expect(page.locator(".judge")).not_to_contain_text(re.compile("kind|rude|Good"))
            good = "a" if page.locator(".rivals p").first.inner_text() == "good" else "b"
            page.keyboard.press("t" if number == 6 else good)
        expect(page.get_by_text("That was the last item")).to_be_visible()
        go_to(page, "Summary")
        expect(page.locator(".finding")).to_have_text(
            re.compile(r"kind.jsonl on set.zip was preferred.* 100% of the\s+5 pairs.*57% to 100%", re.S)
        )
        table = export(page, tmp_path / "a.zip").read("preferences.csv").decode("utf-8-sig")
        assert [row["preferred"][:4] for row in csv.DictReader(io.StringIO(table))] == ["kind"] * 5 + ["tie"]

        go_to(page, "Add")
        choose(page, "One collection", "rude.jsonl on set.zip")
        choose(page, "Another", re.compile("^said$"))
        page.get_by_role("button", name="Compare them").click()
        expect(page.locator(".rivals")).to_contain_text("field")

    def test_the_picture_text_model_is_loaded_on_first_use_and_all_else_works_without_it(self, app, page):
        def first_in_gallery(*names):
            for place, name in enumerate(names):
                expect(page.locator(".gallery button").nth(place)).to_contain_text(re.compile(name))

        choose(page, "Order", "worst fit")
        expect_message(page, "is not a SigLIP model")
        expect(page.get_by_label("Order")).to_have_value("as listed")
        expect_item(page, "1 of 6 · 0.png")

        tiny_matcher(app.matcher)
        choose(page, "Order", "best fit")
        expect(page.get_by_label("Progress")).to_have_value(re.compile("picture-text model"))
        expect(page.get_by_label("Fit from")).to_be_visible(timeout=120_000)  # PyTorch is imported
        expect_item(page, re.compile(r"1 of 6 · [23]\.png"))  # the two whose caption has their colour
        go_to(page, "Gallery")
        page.get_by_label("Find pictures of").fill("green")
        page.keyboard.press("Enter")
        first_in_gallery(r"[14]\.png", r"[14]\.png")
        expect(page.get_by_label("Order")).to_be_hidden()
        page.locator(".gallery button", has_text="5.png").click()
        expect_item(page, "5.png")
        page.keyboard.press("l")
        first_in_gallery(r"5\.png", r"2\.png")
        page.get_by_role("button", name="Most like 5.png").click()
        first_in_gallery(r"[23]\.png", r"[23]\.png")

    def test_a_reports_link_opens_its_pictures(self, app, new_page):
        link = html.unescape(re.findall(r"/review#run=\w+", (app.run / "report.html").read_text())[0])
        page = give_name(new_page(f"{app.url}{link}&lines=4,2,99&label=Red+taken+for+blue"), "reader")
        expect_item(page, "1 of 2 · 4.png")
        page.get_by_role("button", name="Red taken for blue").click()
        expect_item(page, "1 of 6 · 0.png")
        page.goto(f"{app.url}{link}&lines=5")  # the same page, so the browser loads nothing
        expect_item(page, "1 of 1 · 5.png")
        expect_message(give_name(new_page(f"{app.url}/review#run=0"), "reader"), "start the app with --runs")

    def test_on_a_phone_the_picture_its_caption_and_the_verdicts_are_on_the_first_screen(self, page):
        page.set_viewport_size({"width": 390, "height": 720})
        page.evaluate("scrollTo(0, 0)")
        picture, words, bar = (page.locator(part).bounding_box() for part in (".plain .stage", ".words", ".verdicts"))
        assert 0 < picture["y"] < words["y"] + words["height"] < bar["y"] < bar["y"] + bar["height"] <= 720
        assert page.evaluate("document.documentElement.scrollWidth") == 390
