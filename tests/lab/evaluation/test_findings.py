"""Each fault is planted in one more writer's captions, which are otherwise like the references."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from rsic_lab.counts import NUMERALS
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.content import telling_reference
from rsic_lab.evaluation.findings import Match, findings, headline
from rsic_lab.evaluation.loss import loss_split
from rsic_lab.evaluation.scenes import Scenes
from rsic_lab.evaluation.scores import Cider

SCENES = ["airport", "harbor", "forest"]


def written(chance, scene, count):
    colour, place = chance.choice(["grey", "pale", "white", "bright"]), chance.choice(["road", "lawn", "fence"])
    return {
        "airport": f"{NUMERALS[count]} {colour} planes wait at an airport near a {place}",
        "harbor": f"{colour} boats float in a harbor with {NUMERALS[count]} piers near a {place}",
        "forest": f"a dense forest grows near a {colour} {place}",
    }[scene]


def case(seed, change=lambda caption: caption):
    chance, samples, captions = random.Random(seed), [], []
    for number in range(90):
        scene, count = SCENES[number % 3], chance.randrange(1, 5)
        *references, caption = (written(chance, scene, count) for _ in range(6))
        samples.append(Sample(str(number), str(number), Path(), tuple(references), "val", scene))
        captions.append(change(caption) if number < 45 else caption)
    return samples, captions


def found_in(samples, captions):
    return {finding.title: finding for finding in findings(samples, captions, Scenes.of(samples))}


def loss_of(samples, captions):
    return loss_split(samples, captions, Cider.of([sample.captions for sample in samples]), Scenes.of(samples))


def miscounted(noun):
    return lambda caption: " ".join("nine" if w in NUMERALS and noun in caption else w for w in caption.split())


@pytest.mark.parametrize("seed", range(8))
def test_clean_captions_have_no_finding_and_lose_only_to_wording(seed):
    assert found_in(*case(seed)) == {}
    assert loss_of(*case(seed)).content == 0


def test_a_reference_is_never_a_fault_however_unlike_the_others():
    samples, captions = case(0, lambda caption: "snowy hills")
    samples = [replace(one, captions=(said, *one.captions)) for one, said in zip(samples, captions, strict=True)]
    assert found_in(samples, [caption.upper() + " ." for caption in captions]) == {}


PLANTED = [
    (lambda caption: caption.replace("dense ", ""), "“dense” is missed", 2),
    (lambda caption: caption.replace("boats ", ""), "“boats” is missed", 1),
    (lambda caption: caption.replace("float", "float snowy"), "“snowy” is invented", 1),
    (miscounted("planes"), "The count of “planes” is wrong", 0),
    (miscounted("piers"), "The count of “piers” is wrong", 1),
    (lambda caption: caption.replace("harbor", "forest"), "harbor is taken for forest", 1),
    (lambda caption: caption.replace("harbor", "mobile home park"), "harbor is taken for mobile home park", 1),
]


@pytest.mark.parametrize(("change", "title", "scene"), PLANTED)
@pytest.mark.parametrize("classes", [True, False])
def test_a_planted_fault_is_the_one_finding_with_its_pictures(change, title, scene, classes):
    samples, captions = case(0, change)
    found = found_in(samples if classes else [replace(sample, scene="") for sample in samples], captions)
    (finding,) = headline(found.values())
    assert (finding.title, finding.pictures) == (title, [str(number) for number in range(scene, 45, 3)])
    assert finding.rate.interval[0] < finding.rate.share < finding.rate.interval[1]


@pytest.mark.parametrize(("change", "title", "_"), PLANTED)
def test_one_reference_a_picture_is_enough(change, title, _):
    samples, captions = case(0, change)
    assert title in found_in([replace(sample, captions=sample.captions[:1]) for sample in samples], captions)


def test_the_words_of_a_wrong_scene_are_shown_under_it():
    found = found_in(*case(0, lambda caption: caption.replace("harbor", "forest")))
    parts = {title for title, one in found.items() if one.part_of == "harbor is taken for forest"}
    assert parts == {"“harbor” is missed", "“forest” is invented"}


def test_a_scene_is_taken_for_one_outside_the_slice():
    samples, captions = case(0, lambda caption: caption.replace("harbor", "forest"))
    assert findings(samples[1::3], captions[1::3], Scenes.of(samples))[0].title == "harbor is taken for forest"


def test_with_no_references_a_class_is_taken_for_a_scene_that_the_set_lacks_but_a_day_is_not():
    samples, captions = case(0, lambda caption: caption.replace("harbor", "golf course"))
    bare = [replace(sample, captions=()) for sample in samples]
    assert list(found_in(bare, captions)) == ["harbor is taken for golf course"]
    assert found_in([replace(one, scene=f"day {int(one.id) % 3}") for one in bare], captions) == {}


def test_a_common_word_will_do_for_its_own_class_and_accuses_no_other():
    scenes = Scenes(["freeway", "harbor"], [])
    assert scenes.instead("harbor", "a road by the water", []) == set()
    assert scenes.instead("freeway", "a road by a harbor", []) == set()
    assert scenes.instead("harbor", "a highway by the water", []) == {"freeway"}


def test_a_word_that_the_writers_also_invent_now_and_then_is_still_found():
    samples, captions = case(0, lambda caption: caption + " and snow")
    samples[50] = replace(samples[50], captions=("snow", *samples[50].captions))
    assert found_in(samples, captions)["“snow” is invented"].rate.count == 45


@pytest.mark.parametrize(
    "change",
    [
        lambda caption: "a dense forest" if "boats" in caption else caption,
        lambda caption: caption.replace("boats", "things"),
        lambda caption: caption.replace("boats", "boats and cars"),
        miscounted("piers"),
    ],
)
def test_a_wrong_scene_object_or_count_is_a_loss_of_content(change):
    split = loss_of(*case(0, change))
    assert split.interval[0] > 0.1
    assert split.pictures == [str(number) for number in range(1, 45, 3)]


def test_a_paraphrase_is_a_loss_of_wording():
    assert loss_of(*case(0, lambda said: "we see " + said.replace("boats float", "ships are moored"))).content == 0


def test_with_no_references_a_scene_that_fits_poorly_is_named_with_what_the_pictures_look_like():
    samples, captions = case(0, lambda caption: caption.replace("harbor", "golf course"))
    pairs = zip(samples, captions, strict=True)
    matches = {one.name: Match(0 if "golf" in said else 0.2, one.scene) for one, said in pairs}
    bare = [replace(sample, captions=(), scene="") for sample in samples]
    (finding,) = findings(bare, captions, Scenes.of(bare), matches)
    assert finding.title == "“golf course” is said where it does not fit, mostly of what looks like harbor"


def test_the_reference_that_is_shown_bears_on_the_finding():
    references = ["nice", "some ponds in a park", "a park with three ponds", "a park near buildings"]
    assert telling_reference(references, "two ponds") == references[2]
    assert telling_reference(references, "two ponds", "building") == references[3]
