"""A label in the store is what its annotator meant, in a team and over a slow line."""

import httpx
import pytest
from fixtures import colour_set
from playwright.sync_api import expect
from reviewing import choose, expect_item, expect_message, exported_reviews, go_to, predictions_run, sign_in
from serving import add_latency, running_app

from rsic_lab.review.labels import Answer, judged_items, own_answer
from rsic_lab.review.sampling import samples_of
from rsic_lab.review.store import Store

ANNOTATORS = [f"person{number}" for number in range(20)]
RUNS = {"shared.json": "a field", "alone.json": "one two three"}


@pytest.fixture(scope="module")
def app(tmp_path_factory, tiny_model):
    """The team's run is collection 1, and each person tries things on collection 2."""
    folder = tmp_path_factory.mktemp("team")
    data = colour_set(folder / "data", 0, 6)
    runs = [predictions_run(folder, data, lambda _, text=text: text, name) for name, text in RUNS.items()]
    accounts = ["lead:pw:lead", "boss:pw:lead", "ana:pw", *(f"{name}:pw" for name in ANNOTATORS)]
    (folder / "team.txt").write_text("\n".join(accounts))
    (folder / "tags.txt").write_text("shadow\nglare\n")
    options = ["--accounts", folder / "team.txt", "--tags", folder / "tags.txt", "--store", folder / "store"]
    with running_app(folder, "--model", tiny_model, *options, "--runs", *runs) as app:
        app.store, app.newcomers = Store.open(folder / "store"), iter(ANNOTATORS)
        yield app


@pytest.fixture
def person(app, new_page):
    """Someone who has judged nothing."""

    class Person:
        name = next(app.newcomers)

        def enter(self):
            page = sign_in(new_page("data:,"), app.url, self.name, "pw")
            expect_item(page, "1 of 6")
            add_latency(page, 300)
            return page

        def answers(self):
            return [own_answer(app.store, item, self.name) for item in (7, 8, 9)]

    return Person()


def test_nothing_answers_without_a_sign_in(app):
    for path in ("upload", "component_server", "queue/join", "run/predict", "call/explain"):
        assert httpx.post(f"{app.url}/gradio_api/{path}", json={}).status_code == 401


def test_keys_typed_ahead_reach_the_next_item_whole(person):
    page = person.enter()
    page.keyboard.press("c")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("2ntoo few\nw")
    expect_item(page, "3 of 6")
    assert person.answers() == [Answer("correct"), Answer("wrong", [(1, "glare")], note="too few"), Answer()]


def test_a_double_click_judges_once_and_an_unedited_caption_is_no_correction(person):
    page = person.enter()
    page.keyboard.type("e\n")
    page.locator("[data-key=w]").dblclick()
    expect_item(page, "2 of 6")
    page.keyboard.press("j")
    expect_item(page, "3 of 6")
    assert person.answers() == [Answer("wrong"), Answer(), Answer()]


def test_keys_after_a_change_of_filter_are_no_judgements_until_the_item_has_the_focus_again(person):
    page = person.enter()
    choose(page, "Order", "scene class")
    expect_item(page, "2.png")
    page.keyboard.type("cars")
    expect(page.get_by_text("Keys are off")).to_be_visible()
    page.get_by_label("Word in the caption").press_sequentially("two", delay=400)
    expect(page.get_by_label("Word in the caption")).to_be_focused()
    expect_item(page, "1 of 6 · 2.png")
    page.keyboard.press("Escape")
    page.keyboard.press("p")
    expect_item(page, "2 of 6")
    assert person.answers() == [Answer(), Answer(), Answer("partly")]


def test_a_second_tab_does_not_erase_the_firsts_work(person):
    first, second = person.enter(), person.enter()
    first.keyboard.type("mnfirst\n")
    expect(first.locator(".saved")).to_have_text("Saved")
    first.keyboard.press("j")
    expect_item(first, "2 of 6")
    second.keyboard.type("nsecond\nw")
    expect_message(second, "changed in another tab")
    assert person.answers()[0] == Answer(item_tags=["missed object"], note="first")
    second.reload()
    expect(second.get_by_label("Note")).to_have_value("first\nsecond")


def test_an_old_tab_does_not_save_under_the_next_persons_name(app, person):
    page = person.enter()
    page.request.post(f"{app.url}/login", form={"username": "ana", "password": "pw"})
    page.keyboard.press("c")
    expect_message(page, "ana has since signed in")
    assert person.answers()[0] == own_answer(app.store, 7, "ana") == Answer()


def test_an_ended_sign_in_says_so_and_the_note_outlives_it(app, person):
    page = person.enter()
    page.keyboard.press("j")
    expect_item(page, "2 of 6")
    page.request.get(f"{app.url}/logout")
    page.keyboard.type("nkeep this\n")
    expect_message(page, "Your sign-in has ended")
    sign_in(page, app.url, person.name, "pw")
    expect(page.get_by_label("Note")).to_have_value("keep this")
    page.keyboard.press("w")
    expect_item(page, "3 of 6")
    assert person.answers() == [Answer(), Answer("wrong", note="keep this"), Answer()]


def test_a_sample_is_drawn_once_announced_waited_for_and_ruled_by_one_of_two_leads(app, new_page, tmp_path):
    lead, boss, ana = (sign_in(new_page("data:,"), app.url, name, "pw") for name in ("lead", "boss", "ana"))
    for page in (lead, boss):
        choose(page, "Collection", "shared")
        expect(page.locator(".words")).to_contain_text("field")
        go_to(page, "Summary")
    expect_item(ana, "1 of 6")
    expect(ana.get_by_role("radio", name="Summary")).to_have_count(0)
    expect(ana.get_by_role("button", name="Export")).to_have_count(0)

    lead.get_by_text("Share out a random sample").click()
    for annotators, size in (("ana, boss", 5), ("Ana, lead", 2)):  # the first is a mistake
        for label, value in {"Annotators": annotators, "Items": size, "Judged twice": 100}.items():
            lead.get_by_label(label).fill(str(value))
        lead.get_by_role("button", name="Draw", exact=True).dblclick()
        expect(lead.get_by_text(f"({size} of 6 items, seed 0)")).to_be_visible()
        if size == 5:
            lead.get_by_role("button", name="Withdraw").click()
            expect(lead.get_by_text("not a random sample")).to_be_visible()
    assert [sample.size for sample in samples_of(app.store, 1)] == [2]

    def judge_share(page, keys):
        page.get_by_role("button", name="Shared out to you and waiting: 2").click()
        expect_item(page, "1 of 2")
        expect(page.locator(".judge")).not_to_contain_text("CIDEr")
        page.keyboard.type(keys)
        expect(page.get_by_text("That was the last item")).to_be_visible()

    ana.keyboard.press("j")
    judge_share(ana, "1wc")
    assert [review["captions"] for review in exported_reviews(lead, tmp_path / "a.zip")] == [[], []]
    judge_share(lead, "cc")

    go_to(boss, "Gallery")
    expect(boss.locator(".gallery")).to_be_visible()
    for page in (lead, boss):
        go_to(page, "Summary")
        page.get_by_text("Settle 1 disagreement").click()
        expect(page.locator(".theirs")).to_have_count(2)
    lead.locator(".theirs", has_text="ana").click()
    expect(lead.get_by_text("That was the last item")).to_be_visible()
    boss.keyboard.press("c")
    expect_message(boss, "by another lead")
    ruled, agreed = exported_reviews(lead, tmp_path / "b.zip")
    assert (ruled["state"], ruled["settled"]["word_tags"], agreed["state"]) == ("ruled", [[0, "shadow"]], "agreed")
    assert len(judged_items(app.store, 1)) == 2
