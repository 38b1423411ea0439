"""Each fault is planted in one more writer's captions, which are otherwise like the references."""

import json
import random
from pathlib import Path

import pytest
from fixtures import colour_set

from rsic_cli import main
from rsic_lab.counts import NUMERALS
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.findings import findings, loss_split
from rsic_lab.evaluation.scores import Cider

SCENES = ["airport", "harbor", "forest"]


def written(chance, scene, count):
    colour, place = chance.choice(["grey", "pale", "white", "bright"]), chance.choice(["road", "lawn", "fence"])
    return {
        "airport": f"{NUMERALS[count]} {colour} planes wait at an airport near a {place}",
        "harbor": f"{colour} boats float in a harbor near a {place}",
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


@pytest.mark.parametrize("seed", range(8))
def test_clean_captions_have_no_finding_and_lose_only_to_wording(seed):
    samples, captions = case(seed)
    assert findings(samples, captions) == []
    assert loss_split(samples, captions, Cider.of([sample.captions for sample in samples])).content == 0


@pytest.mark.parametrize(
    ("change", "title", "scene"),
    [
        (lambda caption: caption.replace("dense ", ""), "“dense” is missed", 2),
        (lambda caption: caption.replace("float", "float snowy"), "“snowy” is invented", 1),
        (
            lambda caption: "nine " + caption.partition(" ")[2] if "plane" in caption else caption,
            "The count of planes is wrong",
            0,
        ),
        (lambda caption: caption.replace("harbor", "forest"), "harbor is taken for forest", 1),
    ],
)
def test_a_planted_fault_is_named_with_its_pictures(change, title, scene):
    found = {finding.title: finding for finding in findings(*case(0, change))}
    assert found[title].pictures == [str(number) for number in range(scene, 45, 3)]
    assert len(found) == (3 if "taken" in title else 1)  # a wrong scene is also a missed and an invented word


def test_a_wrong_scene_is_a_loss_of_content():
    samples, captions = case(0, lambda caption: "a dense forest" if "boats" in caption else caption)
    split = loss_split(samples, captions, Cider.of([sample.captions for sample in samples]))
    assert split.interval[0] > 0.2
    assert split.pictures == [str(number) for number in range(1, 45, 3)]


def test_two_systems_on_a_slice_give_differences_by_class_wins_and_tables(tmp_path):
    data, colours = colour_set(tmp_path / "data", 0, 18), ["red", "green", "blue"]
    for name, poor in (("=first_1", "red"), ("second", "green")):
        rows = [
            {"file": f"{n}.png", "caption": "nothing" if c == poor else f"a {c} field is here"}
            for n, c in enumerate(colours * 6)
        ]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    out = tmp_path / "out"
    command = [
        "--data",
        data,
        "--model",
        tmp_path / "=first_1.json",
        "--against",
        tmp_path / "second.json",
        "--skip",
        "java",
    ]
    assert (
        main(
            [
                "evaluate",
                *map(str, command),
                "--out",
                str(out),
                "--scenes",
                "red",
                "green",
                "--limit",
                "8",
            ]
        )
        == 0
    )
    metrics = json.loads((out / "metrics.json").read_text())
    assert (metrics["pictures"], set(metrics["by_scene"])) == (8, {"red", "green"})
    by_scene, against = metrics["against"]["by_scene"], metrics["against"]
    assert by_scene["red"]["interval"][1] < 0 < by_scene["green"]["interval"][0]
    assert (
        {pair["caption"] for pair in against["losses"]}
        == {pair["other_caption"] for pair in against["wins"]}
        == {"nothing"}
    )
    assert f"'=first_1.json,,8,{metrics['Bleu_1']}" in (out / "scores.csv").read_text()
    assert rf"=first\_1.json & {metrics['Bleu_1']:.3f}" in (out / "scores.tex").read_text()
    assert main(["evaluate", *map(str, command), "--out", str(tmp_path / "more"), "--ids", "1.png", "nowhere"]) == 2
