import csv
import io
import json
import random
import zipfile
from dataclasses import replace

import pytest
from fixtures import colour_set

from rsic_core import InputError
from rsic_lab.datasets import load_captions
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review.comparison import compare
from rsic_lab.review.desk import Desk
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import add_items, import_run
from rsic_lab.review.labels import Answer, save_answer
from rsic_lab.review.queue import Filters, collections, queue
from rsic_lab.review.store import Store
from rsic_lab.review.summary import summarize


@pytest.fixture
def samples(tmp_path):
    return load_captions(colour_set(tmp_path / "data", 0, 23)).samples


@pytest.fixture
def store(tmp_path, samples):
    """Two systems that share 22 pictures under other names, and say the same of two of them."""
    store = Store.open(tmp_path / "store")
    ours = [replace(PictureResult.of(sample, "one says this", None), confidence=0.5) for sample in samples]
    theirs = [replace(one, name=f"x/{one.name}", caption="Two says that.") for one in ours[1:]]
    theirs[:2] = [replace(one, caption="One says this.") for one in theirs[:2]]
    add_items(store, "1", "ours", ours)
    add_items(store, "2", "theirs", theirs[::-1])
    return store


def pairs(store, comparison):
    return [Desk(store, "ana", False).item(item) for item in queue(store, comparison, "ana", Filters("all"))]


def test_a_pair_gives_no_sign_of_whose_caption_is_whose(store):
    assert compare(store, 1, 2) == compare(store, 1, 2) == 3
    shown = pairs(store, 3)
    orders = [(item.card.caption, item.card.rival) for item in shown]
    assert orders.count(("one says this", "two says that")) == orders.count(("two says that", "one says this")) == 10
    assert orders[::2] != [orders[0]] * 10
    assert {frozenset(item.shown) for item in shown} == {frozenset(["picture", "width", "height", "file"])}
    save_answer(store, shown[0].card.id, "ana", Answer("a"))
    assert pairs(store, 3)[0].card.confidence is None
    assert collections(store, "ana")[0].measures == []


def test_the_first_pairs_come_from_all_over_the_collection(store, samples):
    places = {sample.name: place for place, sample in enumerate(samples)}
    listed = [places[item.card.name] for item in pairs(store, compare(store, 1, 2))]
    assert min(listed[10:]) < max(listed[:10])


@pytest.mark.parametrize("seed", range(3))
def test_the_preference_and_its_export_go_to_the_system_whose_caption_was_chosen(store, tmp_path, seed):
    wanted = random.Random(seed).sample(["one"] * 15 + ["two"] * 3 + ["tie"] * 2, 20)
    for item, choice in zip(pairs(store, compare(store, 1, 2)), wanted, strict=True):
        verdict = choice if choice == "tie" else "a" if item.card.caption.startswith(choice) else "b"
        save_answer(store, item.card.id, "ana", Answer(verdict))
    found = summarize(store, 3).preference
    assert (found.first, found.rate.count, found.rate.among, len(found.ties), found.identical) == ("ours", 15, 18, 2, 2)
    assert found.rate.interval == pytest.approx((0.6078, 0.9416), abs=1e-4)  # Wilson's, as SciPy gives it
    export_reviews(store, 3, tmp_path / "a.zip")
    archive = zipfile.ZipFile(tmp_path / "a.zip")
    rows = list(csv.DictReader(io.StringIO(archive.read("preferences.csv").decode("utf-8-sig"))))
    assert [row["preferred"] for row in rows] == [{"one": "ours", "two": "theirs"}.get(one, one) for one in wanted]
    assert {(row["first_caption"], row["second_caption"]) for row in rows} == {("one says this", "Two says that.")}
    assert archive.read(rows[0]["file"]) == (tmp_path / "data" / rows[0]["name"]).read_bytes()


def test_a_preference_counts_only_once_it_is_settled(store):
    item = pairs(store, compare(store, 1, 2))[0].card.id
    save_answer(store, item, "ana", Answer("a"))
    save_answer(store, item, "ben", Answer("b"))
    assert (summarize(store, 3).disputed, summarize(store, 3).preference.rate) == ([item], None)
    save_answer(store, item, "lead", Answer("b"), settles=True)
    assert summarize(store, 3).preference.rate.among == 1


def test_what_cannot_be_compared_or_answered_is_refused(store, samples):
    pair = pairs(store, compare(store, 1, 2))[0].card.id
    add_items(store, "4", "apart", [PictureResult.of(samples[0], "One says this!", None)])
    for first, second, cause in [(1, 1, "different"), (1, 3, "neither"), (2, 4, "in common"), (1, 4, "the same")]:
        with pytest.raises(InputError, match=cause):
            compare(store, first, second)
    for item, answer in [(pair, Answer("correct")), (pair, Answer("a", correction="x")), (1, Answer("a"))]:
        with pytest.raises(InputError, match="only a preference"):
            save_answer(store, item, "ana", answer)


def test_an_evaluation_of_two_systems_opens_with_their_comparison_and_its_fits(tmp_path, samples):
    results = [
        replace(PictureResult.of(sample, "mine", None), other_caption="yours", fit=-number)
        for number, sample in enumerate(samples[:3])
    ]
    (tmp_path / "results.jsonl").write_text("".join(json.dumps(vars(result)) + "\n" for result in results))
    (tmp_path / "metrics.json").write_text('{"systems": ["said.jsonl", "default"]}')
    store = Store.open(tmp_path / "store")
    assert import_run(store, tmp_path) == import_run(store, tmp_path) == 1
    assert [one.name for one in collections(store, "ana")] == ["said.jsonl against default, blind", tmp_path.name]
    assert [{item.card.caption, item.card.rival} for item in pairs(store, 2)] == [{"mine", "yours"}] * 3
    assert queue(store, 1, "ana", Filters(order="fit", high=-1)) == [3, 2]
