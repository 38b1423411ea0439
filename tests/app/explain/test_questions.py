"""One question: changes add up, the latest answer wins, and the controls agree with the result."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from explaining import (
    TANKS,
    cover,
    enter,
    error,
    example,
    exported,
    field,
    parts,
    pick,
    set_network,
    settle,
    words,
)
from fixtures import EXAMPLES
from playwright.sync_api import expect

from rsic_core import Captioner
from rsic_core.imagery import read_picture
from rsic_lab.covering import with_covers


def take_another_first_word(page):
    page.locator(".word").first.click()
    return page.locator(".now-word button.other").first.evaluate("node => (node.click(), node.firstChild.data)")


def test_forced_words_stay_marked_under_a_cover_and_in_a_comparison(page, direct):
    other = replace(Captioner.load("objects-paper"), detector=direct.detector)
    word = take_another_first_word(page)
    expect(words(page)).to_have_text(direct.explain(TANKS, prefix=word).caption.split())
    expect(page.locator(".word").first).to_contain_class("changed")
    cover(page, 0.01, 0.01, 1.01, 1.01)
    expect(parts(page)).to_have_text([f"starts with “{word}”", "cover 1"])
    pick(page, "Compare with", "objects-paper")
    expect(page.locator(".word.given .text")).to_have_text([word, word])
    expect(page.locator(".caption h2")).to_have_text(["Caption, continued from your words"] * 2)
    saved = exported(page)
    assert [(each["model"]["name"], each["words"][0]["given"]) for each in saved] == [
        ("tiny", True),
        ("objects-paper", True),
    ]
    assert [word["text"] for each in saved for word in each["words"]] == words(page).all_text_contents()
    grey = with_covers(read_picture(TANKS), map(tuple, saved[0]["covered"]))
    assert [each["caption"] for each in saved] == [each.explain(grey, prefix=word).caption for each in (direct, other)]
    page.get_by_text("Reset").click()
    expect(parts(page)).to_have_count(0)
    expect(field(page, "Compare with")).to_have_value("no other model")


def test_quick_changes_add_up_and_outlast_a_cover_and_another_detector(page):
    set_network(page, latency=800)
    for box in (1, 2, 3):
        page.get_by_label(f"Give box {box} to the model").uncheck()
        page.wait_for_timeout(300)
    field(page, "Beam").focus()
    for value in ("2", "3", "50"):
        page.keyboard.press("Control+a")
        page.keyboard.type(value)
        page.keyboard.press("Tab")
    enter(page, "Your sentence", "two zebras")
    cover(page, 0.1, 0.1, 0.5, 0.3)
    asked = ["your sentence", "cover 1", *(f"box {n} withheld" for n in (1, 2, 3))]
    search = ["beam 2", "most steps 3", "stop at 50%"]
    expect(parts(page)).to_have_text(asked + search)
    expect(page.locator(".ranking input:checked")).to_have_count(0)
    expect(page.locator(".word.unknown .text")).to_have_text(["zebras"])
    expect(page.locator(".caption h2")).to_have_text("Your sentence")
    pick(page, "Detector", "none")
    expect(parts(page)).to_have_text(["detector none", *asked[:2], *["a withheld box, not found now"] * 3, *search])
    page.get_by_label("Remove: detector none").click()
    page.get_by_label("Remove: your sentence").click()
    expect(parts(page)).to_have_text(asked[1:] + search)
    for label, value in {"Detector": "bundled", "Your sentence": "", "Beam": "2"}.items():
        expect(field(page, label)).to_have_value(value)


def test_while_a_picture_is_on_its_way_the_old_one_takes_no_cover_and_keeps_its_name(page):
    pick(page, "Format", "JSON")
    set_network(page, latency=2500)
    example(page, "forest")
    cover(page, 0.1, 0.1, 0.5, 0.5)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download").click()
        expect(page.get_by_role("button", name="Preparing…")).to_be_visible()
    file = saving.value
    assert file.suggested_filename == "storage_tanks.json"
    assert json.loads(file.path().read_text())["file"] == "storage_tanks.jpg"
    settle(page)
    expect(parts(page)).to_have_text(["forest.jpg"])


def test_an_answer_leaves_typing_the_focus_the_mark_the_ranking_and_its_scroll_alone(page):
    page.add_style_tag(content="#rsic .ranking { flex: none !important; height: 50px !important }")
    page.get_by_text("Measure what each box").click()
    page.get_by_label("Rank by").select_option("effect")
    page.locator("tr[data-object='1']").press("Enter")
    set_network(page, latency=600)
    page.get_by_label("Give box 3 to the model").press("Space")
    scrolled = page.locator(".ranking").evaluate("list => list.scrollTop = 20")
    expect(parts(page)).to_have_count(2)
    expect(page.get_by_label("Give box 3 to the model")).to_be_focused()
    expect(page.locator(".box.chosen")).to_have_attribute("data-object", "1")
    expect(page.get_by_label("Rank by")).to_have_value("effect")
    assert page.locator(".ranking").evaluate("list => list.scrollTop") == scrolled

    for label, draft, other in (("Your sentence", "half a sent", "terse"), ("Bands", "3 2", "florid")):
        pick(page, "Wording", other)
        field(page, label).press_sequentially(draft, delay=60)
        expect(page.get_by_label(f"Remove: wording {other}")).to_be_visible()
        expect(field(page, label)).to_have_value(draft)
        expect(field(page, label)).to_be_focused()
    expect(field(page, "Your sentence")).to_have_value("half a sent")


def test_an_answer_does_not_end_a_drag(page):
    set_network(page, latency=500)
    with page.expect_response("**/run/**"):
        page.get_by_label("Give box 1 to the model").uncheck()
        page.locator(".stage").hover(position={"x": 50, "y": 50})
        page.mouse.down()
    page.wait_for_timeout(800)
    page.locator(".stage").hover(position={"x": 150, "y": 150})
    page.mouse.up()
    expect(parts(page)).to_have_text(["cover 1", "box 1 withheld"])


def test_a_numbers_arrows_ask_and_passing_through_a_field_does_not(page):
    for label in ("Most steps", "Stop at %", "Beam"):
        field(page, label).focus()
    page.keyboard.press("ArrowUp")
    expect(parts(page)).to_have_text(["beam 4"])
    enter(page, "Beam", "")
    expect(parts(page)).to_have_count(0)
    expect(field(page, "Beam")).to_have_value("3")


def test_a_refused_change_is_explained_and_undone_and_those_before_it_stay(page):
    set_network(page, latency=800)
    page.get_by_label("Give box 2 to the model").uncheck()
    enter(page, "Beam", 11)
    expect(error(page)).to_contain_text("The beam must be from 1 to 10.")
    expect(parts(page)).to_have_text(["box 2 withheld"])
    expect(field(page, "Beam")).to_have_value("3")
    enter(page, "Your sentence", long := "tank " * 101)
    expect(error(page)).to_contain_text("the limit is 100")
    settle(page)
    expect(field(page, "Your sentence")).to_have_value(long)
    set_network(page, latency=0, refuse="question")
    page.get_by_label("Give box 1 to the model").click()
    expect(error(page)).to_contain_text("The server gave no answer")
    expect(page.get_by_label("Give box 1 to the model")).to_be_checked()


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_with_late_and_lost_answers_add_up_to_one_direct_call(page, direct, seed):
    chance, picture = random.Random(seed), TANKS
    search, given, hidden, covers = {}, {}, set(), []
    numbers = {"beam_size": "Beam", "max_steps": "Most steps"}

    def change(kind):
        nonlocal picture, given, hidden, covers
        if kind in ("box", "cover", "word"):
            expect(page.locator(".viewer[inert]")).to_have_count(0)
        match kind:
            case "box":
                hidden ^= {box := chance.randrange(3)}
                page.get_by_label(f"Give box {box + 1} to the model").dispatch_event("click")
            case "cover":
                left, top = chance.uniform(0.05, 0.6), chance.uniform(0.05, 0.6)
                covers.append([left, top, left + 0.3, top + 0.2])
                cover(page, *covers[-1])
            case "word":
                given = {"prefix": take_another_first_word(page)}
            case "text":
                expect(field(page, "Your sentence")).to_have_value(given.get("text", ""), timeout=30_000)
                given = {"text": " ".join(chance.sample(["two", "planes", "near", "a", "zebra"], 3))}
                enter(page, "Your sentence", given["text"])
            case "example":
                picture = chance.choice([path for path in sorted(EXAMPLES.glob("[fps]*.jpg")) if path != picture])
                given, hidden, covers = {}, set(), []
                example(page, picture.stem.replace("_", " "))
            case "wording":
                search[kind] = "terse" if search.get(kind) != "terse" else "florid"
                pick(page, "Wording", search[kind])
            case _:
                search[kind] = 1 if search.get(kind) != 1 else 2
                enter(page, numbers[kind], search[kind], "Tab")

    for lost in chance.sample([True, False], 2):
        set_network(page, latency=700, seed=chance.randrange(65537))
        if not given.get("text"):
            change("beam_size")
        for kind in chance.choices(["box", "box", "cover", "word", "text", "example", "wording", "max_steps"], k=6):
            change(kind)
        if lost:  # Gradio then reloads the page
            with page.expect_event("load"):
                set_network(page, drop="question")
                change("max_steps")
            page.wait_for_selector(".word")
        settle(page)
        set_network(page, latency=0)

        saved, whole = exported(page), read_picture(picture)
        np.testing.assert_allclose(
            np.reshape(saved["covered"], (-1, 4)), np.reshape(covers, (-1, 4)) * (whole.size * 2), atol=2
        )
        options = search | ({"beam_size": None} if "text" in given else {})
        expected = direct.explain(
            with_covers(whole, map(tuple, saved["covered"])), hidden_objects=hidden, **given, **options
        )
        assert saved | {"detector": None} == json.loads(expected.to_json()) | {"detector": None}
        expect(words(page)).to_have_text([word.text for word in expected.words])
        shown = page.evaluate("explainPage.viewer.panels[0].data.words.map((word) => word.probability)")
        assert shown == pytest.approx([word.probability for word in expected.words], abs=1e-5)
        assert [box.is_checked() for box in page.locator(".ranking input").all()] == [n not in hidden for n in range(3)]
        expect(parts(page)).to_have_count((picture != TANKS) + len(given) + len(covers) + len(hidden) + len(search))
        expect(field(page, "Your sentence")).to_have_value(given.get("text", ""))
        expect(field(page, "Wording")).to_have_value(search.get("wording", "none"))
        for name, label in numbers.items():
            expect(field(page, label)).to_have_value(str(getattr(expected.options, name)))
