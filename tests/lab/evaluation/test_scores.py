import os
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from fixtures import need, real_data
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.spice import spice
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from rsic_core import InputError
from rsic_lab.datasets import load_captions
from rsic_lab.evaluation.content import checked_counts
from rsic_lab.evaluation.intervals import Scored
from rsic_lab.evaluation.java_scores import java_score
from rsic_lab.evaluation.mistakes import unsupported_objects
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.steps import calibration
from rsic_lab.evaluation.suspicion import Suspicion

REFERENCES = [
    ["two planes are parked at the airport"],
    ["a river runs through the forest"],
    ["many cars are in a parking lot"],
]
CAPTIONS = ["two planes at the airport", "a river runs through a forest", "many cars in a parking lot"]
AWKWARD = ["two\nplanes", "two ||| planes", "two\u00a0planes", "", "."]


@pytest.mark.parametrize("name", ["UCM_captions", "RSICD"])
def test_scores_agree_with_the_java_pipeline(name):
    need(shutil.which("java"), "Java")
    samples = load_captions(real_data(name)).split("val")
    captions, references = (
        [sample.captions[0] for sample in samples[1:] + samples[:1]],
        [sample.captions for sample in samples],
    )
    truth, ours = (
        PTBTokenizer().tokenize({index: [{"caption": text} for text in texts] for index, texts in enumerate(side)})
        for side in (references, [[caption] for caption in captions])
    )
    theirs = [
        *Bleu(4).compute_score(truth, ours, 0)[0],
        Rouge().compute_score(truth, ours)[0],
        TheirCider().compute_score(truth, ours)[0],
    ]
    np.testing.assert_allclose(
        list(Scored.of(captions, references, Cider.of(references)).scores().values()), theirs, atol=1e-3
    )


def test_cider_is_pycocoevalcaps_on_any_sentences():
    random = np.random.default_rng(0)
    texts = [[" ".join(random.choice(list("abcdef"), random.integers(12))) for _ in range(4)] for _ in range(60)]
    captions, references = [own[0] for own in texts], [own[1:] for own in texts]
    _, theirs = TheirCider().compute_score(dict(enumerate(references)), {n: [c] for n, c in enumerate(captions)})
    np.testing.assert_allclose(Cider.of(references)(captions, references), theirs, atol=1e-9)


@pytest.mark.parametrize("awkward", AWKWARD)
def test_an_awkward_caption_shifts_no_other_score(awkward):
    clean, changed = (
        Scored.of([first, *CAPTIONS[1:]], REFERENCES, Cider.of(REFERENCES)) for first in (CAPTIONS[0], awkward)
    )
    assert changed.only([1, 2]).scores() == clean.only([1, 2]).scores()
    assert clean.only([1, 2]).scores()["CIDEr"] > 1


def test_meteor_keeps_its_place_after_awkward_captions_where_decimals_have_commas(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    need(shutil.which("java"), "Java")
    _, each = java_score(
        "METEOR", [CAPTIONS[1], *AWKWARD, CAPTIONS[1]], [REFERENCES[1], *REFERENCES[:1] * 5, REFERENCES[1]]
    )
    assert each[0] == each[-1] > 0.3
    assert each[1] == each[2] == each[3] > each[4] == 0


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for Java is a shell script")
@pytest.mark.parametrize(
    ("script", "message"), [(None, "not installed"), ("exit 1", "failed"), ("exec /bin/sleep 99", "did not finish")]
)
def test_a_missing_broken_or_stuck_java_gives_a_reason(tmp_path, monkeypatch, script, message):
    if script:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=message):
        java_score("METEOR", CAPTIONS, REFERENCES, timeout=3 if "sleep" in (script or "") else 60)


COUNTS_WORDS = """
import json, sys
job = json.load(open(sys.argv[4]))
scores = [{"image_id": entry["image_id"], "scores": {"All": {"f": len(entry["test"].split())}}} for entry in job]
json.dump(scores[::-1], open(sys.argv[sys.argv.index("-out") + 1], "w"))
"""


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for Java is a script")
def test_spice_goes_through_pycocoevalcap_in_order(tmp_path, monkeypatch):
    """Java and CoreNLP are stand-ins, so this checks the way there and back, and not the metric."""
    copy = tmp_path / "pycocoevalcap" / "spice"
    shutil.copytree(os.path.dirname(spice.__file__), copy, ignore=shutil.ignore_patterns("*.jar"))
    (tmp_path / "java").write_text(f"#!{sys.executable}{COUNTS_WORDS}")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setattr(spice, "__file__", str(copy / "spice.py"))
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(InputError, match="CoreNLP is not installed"):
        java_score("SPICE", ["a plane"], REFERENCES[:1])
    for name in ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar"):
        (copy / "lib" / name).touch()
    assert java_score("SPICE", ["a\nplane", "", "a plane is here, too."], REFERENCES[:1] * 3) == (8 / 3, [2, 1, 5])


def test_one_picture_is_weighted_by_a_stated_corpus_or_refused():
    cider = Cider.of(REFERENCES)
    assert cider(CAPTIONS[:1], REFERENCES[:1])[0] == cider(CAPTIONS, REFERENCES)[0] > 0
    with pytest.raises(InputError, match="at least two"):
        Cider.of(REFERENCES[:1])


def test_the_paired_test_finds_a_real_difference_and_no_other():
    references = REFERENCES * 10
    good, bad = (Scored.of(captions * 10, references, Cider.of(references)) for captions in (CAPTIONS, CAPTIONS[::-1]))
    low, high = good.intervals()["CIDEr"]
    assert low < good.scores()["CIDEr"] < high
    assert good.minus(bad)["CIDEr"].interval[0] > 0
    assert good.minus(bad)["CIDEr"].p < 0.01
    assert good.only([0]).minus(bad.only([0]))["CIDEr"].p == 1
    assert good.minus(good)["CIDEr"].p == 1


def test_invented_objects_and_wrong_counts():
    references = ["three white airplanes and a lot of cars", "a plane"]
    assert unsupported_objects("two planes near a ship", references) == ["ship"]
    assert checked_counts("two planes and one car", references) == {"plane": False}
    assert checked_counts("three planes", references) == {"plane": True}


@pytest.mark.parametrize(
    ("caption", "checked"),
    [
        ("three large ponds", {"pond": False}),
        ("a round pond", {"pond": False}),
        ("2 ponds and twelve factories", {"pond": True, "factory": True}),
        ("two ponds and five ponds", {"pond": False}),
        ("a few ponds and a long road", {}),
    ],
)
def test_the_count_of_any_noun_is_checked(caption, checked):
    assert checked_counts(caption, ["two small ponds near a long road", "12 factories"]) == checked


def test_calibration_error_is_the_mean_gap_by_bin():
    assert calibration(np.array([0.0, 0.95, 0.95, 1.0]), np.array([0.2, 1.0, 0.6, 1.0])).error == pytest.approx(
        (0.2 + 0.3) / 4
    )


def test_a_common_sentence_on_the_wrong_picture_is_more_suspect_than_a_rare_one_on_the_right_one():
    def reading(text, probabilities):
        words = [SimpleNamespace(known=True, probability=probability) for probability in probabilities]
        return [SimpleNamespace(caption=text, words=words)]

    suspicion = Suspicion.of([["some farmland"]] * 99 + [["some quarry"]])
    wrong, rare = suspicion(reading("some farmland", [1, 0.1])), suspicion(reading("some quarry", [1, 0.02]))
    assert wrong == pytest.approx(np.log(0.99 / 0.1))
    assert rare < 0 < wrong
