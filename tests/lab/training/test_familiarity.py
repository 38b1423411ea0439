"""The cautions, on made-up pictures of three kinds, each with a word of its own."""

from dataclasses import replace

import numpy as np
import pytest
from fixtures import noise

from rsic_core.models.familiarity import Familiarity
from rsic_core.models.objects import DetectedObject
from rsic_lab.training.counting import taught_words
from rsic_lab.training.familiarity import Described, as_arrays, fit_familiarity

COMMON, KINDS = 3, np.random.default_rng(0).normal(size=(4, 32))


def pictures(count, seed, kinds=(0, 1, 2)):
    """All share a large offset, as an encoder's features do."""
    random = np.random.default_rng(seed)
    return [
        Described(50 + KINDS[kind] + 0.3 * random.normal(size=(1, 32)), [COMMON, kind + 4])
        for kind in random.choice(kinds, count)
    ]


def doubted(known, pictures):
    return np.mean([known.support(known.similarities(p.mean), p.words) < known.least_support for p in pictures])


@pytest.fixture(scope="module")
def known():
    return Familiarity(**as_arrays(fit_familiarity(pictures(300, 1), pictures(200, 2), 7, None)))


def test_about_a_fifth_of_captions_like_vals_are_doubted(known):
    assert doubted(known, pictures(200, 3)) == pytest.approx(0.2, abs=0.08)


def test_another_kinds_word_is_doubted_where_the_picture_is_familiar(known):
    wrong = [replace(picture, words=[COMMON, 5]) for picture in pictures(50, 3, [0])]
    assert doubted(known, wrong) == 1
    assert np.mean([known.similarities(picture.mean).max() >= known.threshold for picture in wrong]) > 0.9


def test_a_new_kind_is_unfamiliar_until_a_fine_tune_shows_it(known):
    new = pictures(50, 3, [3])
    assert max(known.similarities(picture.mean).max() for picture in new) < known.threshold
    tuned = fit_familiarity(pictures(60, 4, [3]), pictures(20, 5, [3]), 8, known)
    assert doubted(tuned, new) < 0.35
    assert doubted(tuned, pictures(200, 3)) <= doubted(known, pictures(200, 3)) + 0.05


def test_a_fine_tune_of_a_model_without_words_doubts_no_caption(known):
    tuned = fit_familiarity(pictures(60, 4), pictures(20, 5), 7, Familiarity(known.prototypes, -1))
    assert doubted(Familiarity(**as_arrays(tuned)), pictures(50, 3)) == 0


def test_count_sentences_are_among_the_words_of_a_model_that_counts():
    assert taught_words(["Some planes."], counting=False) == ["planes", "some"]
    assert {"one", "plane", "seven", "parked", "many"} <= set(taught_words(["Some planes."], counting=True))


def test_a_caption_that_the_nearest_pictures_lack_gets_the_caution_unless_its_objects_are_boxed(tiny):
    seen, vocabulary = tiny.observe(noise()), tiny.checkpoint.vocabulary
    words = np.zeros((2, len(vocabulary)), np.uint8)
    words[0, vocabulary.encode(["two", "planes"])] = 255
    own = seen.features.mean(0, np.float32)
    prototypes = np.stack([own, -own]) / np.linalg.norm(own)
    captioner = replace(tiny, familiarity=Familiarity(prototypes, 0.5, words=words, least_support=0.5))
    assert captioner.explain(seen, "two planes").cautions == []
    assert "may be wrong" in captioner.explain(replace(seen, objects=()), "a tank").cautions[0]
    boxed = replace(seen, objects=(DetectedObject("storage-tank", 0.9, (0, 0, 9, 9), 0.1, 0.1),))
    assert captioner.explain(boxed, "a tank").cautions == []
