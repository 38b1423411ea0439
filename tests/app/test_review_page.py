import html
import json
import os
import re
import shutil
import time
import zipfile

import httpx
import psutil
import pytest
from fixtures import colour_set
from playwright.sync_api import expect
from serving import add_latency, running_app

from rsic_lab.evaluation.run import Evaluation
from rsic_lab.review.labels import Answer, own_answer
from rsic_lab.review.store import Store


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("review")
    Evaluation(
        str(colour_set(folder / "data", 0, 6)), folder / "run", model=str(tiny_model), skip=["java", "deletion"]
    ).run()
    return folder / "run"


def place(page):
    return page.locator(".form header .muted")


def kept(app):
    return [name for _, _, names in os.walk(app.uploads) for name in names]


def exported(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as(path)
    return [json.loads(line) for line in zipfile.ZipFile(path).read("reviews.jsonl").splitlines()]


def test_a_first_visitor_reviews_by_keyboard_and_resumes_after_a_kill(tiny, tiny_model, tmp_path, new_page):
    def enter(url):
        page = new_page(f"{url}/review")
        page.get_by_label("Your name").fill("Ana")
        page.keyboard.press("Enter")
        return page

    with running_app(tmp_path, "--model", tiny_model, "--store", tmp_path / "store") as app:
        assert {
            link.laddr.ip for link in psutil.Process(app.process.pid).net_connections() if link.status == "LISTEN"
        } == {"127.0.0.1"}
        page = enter(app.url)
        page.get_by_text("Try it on the examples").click()
        expect(place(page)).to_contain_text("1 of 10")
        page.keyboard.press("c")
        expect(place(page)).to_contain_text("2 of 10")
        for key in ("3", "m", "e", "Control+a"):
            page.keyboard.press(key)
        page.keyboard.type("<b>many</b> houses\nw")
        expect(place(page)).to_contain_text("3 of 10")
        page.keyboard.press("c")
        page.keyboard.press("u")
        expect(page.locator(".saved")).to_have_text("Undone")
        app.process.kill()
        page.keyboard.press("c")
        expect(page.locator(".saved")).to_have_text("Not saved")
        expect(place(page)).to_contain_text("3 of 10")

    with running_app(tmp_path, "--model", tiny_model, "--store", tmp_path / "store") as app:
        page = enter(app.url)
        expect(place(page)).to_contain_text("1 of 8 · forest.jpg")
        first, second = exported(page, tmp_path / "reviews.zip")
        assert first["settled"]["verdict"] == "correct"
        assert second["settled"] == {
            "verdict": "wrong",
            "word_tags": [[0, "count"]],
            "item_tags": ["missed object"],
            "correction": "<b>many</b> houses",
            "note": "",
        }
        page.get_by_text("Gallery").click()
        expect(page.locator(".gallery img")).to_have_count(8)


def test_a_team_logs_in_shares_a_sample_and_settles_it(tiny_model, run, tmp_path, new_page):
    (tmp_path / "team.txt").write_text("lead:one:lead\nana:two\n")
    (tmp_path / "tags.txt").write_text("shadow\n")
    options = [
        "--accounts",
        tmp_path / "team.txt",
        "--runs",
        run,
        "--store",
        tmp_path / "store",
        "--tags",
        tmp_path / "tags.txt",
    ]
    with running_app(tmp_path, "--model", tiny_model, *options) as app:
        for path in ("upload", "component_server", "queue/join", "call/explain"):
            assert httpx.post(f"{app.url}/gradio_api/{path}", json={}).status_code == 401

        def log_in(name, password):
            page = new_page(f"{app.url}/robots.txt")
            page.request.post(f"{app.url}/login", form={"username": name, "password": password})
            page.goto(f"{app.url}/review")
            return page

        lead = log_in("lead", "one")
        lead.get_by_text("Summary").click()
        lead.get_by_label("items").fill("2")
        lead.get_by_label("judged twice").fill("100")
        lead.get_by_text("Draw", exact=True).click()
        expect(lead.locator(".lead")).to_contain_text("random sample 1 (2 of 6 items, seed 0)")

        ana = log_in("ana", "two")
        lead.reload()
        for page, keys in ((ana, "1wc"), (lead, "cc")):
            expect(place(page)).to_contain_text("1 of 2")
            expect(page.locator(".form")).not_to_contain_text("CIDEr")
            page.keyboard.type(keys)
            expect(page.get_by_text("That was the last item")).to_be_visible()
        expect(ana.get_by_text("Summary")).to_have_count(0)

        lead.get_by_text("Summary").click()
        lead.get_by_text("Settle 1 disagreement").click()
        lead.locator(".theirs", has_text="ana").click()
        expect(lead.get_by_text("That was the last item")).to_be_visible()
        ruled, agreed = exported(lead, tmp_path / "reviews.zip")
        assert (ruled["state"], ruled["settled"]["word_tags"], agreed["state"]) == ("ruled", [[0, "shadow"]], "agreed")


def test_a_public_app_opens_no_store_and_keeps_visitors_apart(tiny_model, run, tmp_path, new_page):
    with running_app(tmp_path, "--model", tiny_model, "--host", "127.0.0.1", SPACE_ID="someone/rsic") as app:
        first = new_page(f"{app.url}/review")
        first.locator("input[type=file]").set_input_files(sorted((run.parent / "data").iterdir()))
        expect(first.locator(".form")).to_contain_text("a red field is here")
        first.keyboard.press("w")
        assert len(exported(first, tmp_path / "reviews.zip")) == 1
        expect(new_page(f"{app.url}/review").get_by_text("Nothing to review yet")).to_be_visible()
        assert list(app.uploads.rglob("*.png"))
    assert not (tmp_path / "data").exists()
    assert not list(app.uploads.iterdir())


def test_an_idle_try_out_and_its_uploads_are_erased_while_the_app_runs(tiny_model, run, tmp_path, new_page):
    brief = "from rsic_app import desks, server\ndesks.IDLE_SECONDS = server._UPLOAD_LIFETIME = 5"
    with running_app(tmp_path, "--model", tiny_model, "--host", "127.0.0.1", prelude=brief, SPACE_ID="a/b") as app:
        page = new_page(f"{app.url}/review")
        page.locator("input[type=file]").set_input_files(run.parent / "data" / "0.png")
        expect(page.locator(".form")).to_contain_text("0.png")
        assert kept(app)
        deadline = time.monotonic() + 60
        while kept(app) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not kept(app)
        page.reload()
        expect(page.get_by_text("Your earlier try-out has been erased")).to_be_visible()


def test_a_zip_and_a_run_of_predictions_are_filtered_and_judged(tiny, tiny_model, tmp_path, new_page):
    data = colour_set(tmp_path / "data", 0, 6)
    entries = [{"image_id": f"{n}.png", "caption": "a red field is here" if n % 2 else "nothing"} for n in range(6)]
    (tmp_path / "theirs.json").write_text(json.dumps(entries))
    Evaluation(str(data), tmp_path / "run", model=str(tmp_path / "theirs.json"), skip=["java"]).run()

    def narrow(label, value, left):
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(".questions")).to_contain_text(left)

    with running_app(tmp_path, "--model", tiny_model, "--runs", tmp_path / "run") as app:
        page = new_page(f"{app.url}/review")
        page.get_by_label("Your name").fill("Ana")
        page.keyboard.press("Enter")
        expect(page.get_by_text("has no maps")).to_be_visible()
        narrow("word", "red", "3 items")
        page.get_by_label("Order").select_option("-score")
        narrow("from", "2", "1 item")
        expect(place(page)).to_contain_text("1 of 1 · 3.png")
        page.get_by_role("button", name="Correct").click()
        expect(page.locator(".saved")).to_have_text("Saved")

        page.locator("#rsic input[type=file]").set_input_files(shutil.make_archive(tmp_path / "set", "zip", data))
        expect(place(page)).to_contain_text("1 of 6")
        page.get_by_label("Scene class").select_option("blue")
        expect(page.locator(".form li").first).to_have_text("a blue field is here")


class TestLabelsAreWhatWasMeant:
    @pytest.fixture(scope="class")
    @classmethod
    def app(cls, tmp_path_factory, tiny_model):
        folder = tmp_path_factory.mktemp("meant")
        rows = [{"file": f"{n}.png", "caption": "one two three"} for n in range(6)]
        (folder / "said.json").write_text(json.dumps(rows))
        Evaluation(
            str(colour_set(folder / "data", 0, 6)), folder / "run", model=str(folder / "said.json"), skip=["java"]
        ).run()
        with running_app(folder, "--model", tiny_model, "--runs", folder / "run", "--store", folder / "store") as app:
            app.store = Store.open(folder / "store")
            yield app

    @pytest.fixture
    def enter(self, app, new_page, request):
        def enter():
            page = new_page(f"{app.url}/review")
            page.get_by_label("Your name").fill(name)
            page.keyboard.press("Enter")
            expect(place(page)).to_contain_text("1 of 6")
            add_latency(page, 300)
            return page

        name = request.node.name[:50]
        enter.answers = lambda: [own_answer(app.store, item, name) for item in (1, 2, 3)]
        return enter

    def test_keys_typed_ahead_reach_the_next_item_whole(self, enter):
        page = enter()
        page.keyboard.press("c")
        page.keyboard.press("ArrowRight")
        page.keyboard.type("3ntoo few\nw")
        expect(place(page)).to_contain_text("3 of 6")
        assert enter.answers() == [Answer("correct"), Answer("wrong", [(1, "count")], note="too few"), Answer()]

    def test_a_double_click_judges_once_and_an_unedited_caption_is_no_correction(self, enter):
        page = enter()
        page.keyboard.type("e\n")
        page.locator("[data-key=w]").dblclick()
        expect(place(page)).to_contain_text("2 of 6")
        page.keyboard.press("j")
        expect(place(page)).to_contain_text("3 of 6")
        assert enter.answers() == [Answer("wrong"), Answer(), Answer()]

    def test_changing_a_filter_keeps_the_focus(self, enter):
        page = enter()
        page.get_by_label("Order").focus()
        page.get_by_label("Order").select_option("scene")
        page.keyboard.press("Tab")
        expect(place(page)).to_contain_text("2.png")
        page.keyboard.type("cars")
        expect(page.get_by_label("word", exact=True)).to_have_value("cars")
        assert enter.answers() == [Answer()] * 3

    def test_a_second_tab_does_not_erase_the_firsts_work(self, enter):
        first, second = enter(), enter()
        first.keyboard.press("m")
        expect(first.locator(".saved")).to_have_text("Saved")
        second.keyboard.press("w")
        expect(second.locator(".status.error")).to_contain_text("changed in another tab")
        assert enter.answers()[0] == Answer(item_tags=["missed object"])

    def test_a_reports_link_opens_its_pictures(self, app, new_page):
        report = (app.store.path.parents[1] / "run/report.html").read_text()
        link = html.unescape(re.findall(r'href="http://127.0.0.1:7860(/review[^"]*)"', report)[0])
        page = new_page(app.url + link.replace("lines=0,1,", "lines="))
        page.get_by_label("Your name").fill("reader")
        page.keyboard.press("Enter")
        expect(place(page)).to_contain_text("1 of 4 · 2.png")
