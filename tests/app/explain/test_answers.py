"""The explain page's logic, without a browser."""

from dataclasses import replace

import pytest

from rsic_app.answers import Answers
from rsic_app.controls import control_states
from rsic_app.first_page import first_question
from rsic_app.in_force import parts_in_force
from rsic_app.limits import PUBLIC
from rsic_app.questions import Question
from rsic_app.registry import Registry
from rsic_app.workbench import Workbench
from rsic_core import InputError

TOWN = "large_town_scene.jpg"


@pytest.fixture
def answers(direct):
    return Answers(Workbench(Registry({"tiny": ""}, {"planted": ""}, {("tiny", "planted"): direct}), PUBLIC))


@pytest.fixture
def first(answers):
    return first_question(answers.bench.registry)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bands": "red"}, "as numbers"),
        ({"bands": "-1 2 3"}, "as numbers"),
        ({"beam_size": 0}, "from 1 to 10"),
        ({"max_steps": 0}, "at least 1"),
        ({"stop_at": 101}, "from 1 to 100"),
        ({"tile": 0}, "no such tile"),
        ({"file": TOWN, "tile": 16}, "no such tile"),
        ({"file": TOWN, "tile_size": 0}, "at least 64"),
        ({"file": TOWN, "tile_size": 64}, "limit is 144"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(answers, fields, message):
    with pytest.raises(InputError, match=message):
        answers.answer("", Question(**fields))


def test_a_setting_that_the_model_lacks_is_not_shown_as_in_force(answers, first):
    answer = answers.answer("", replace(first, wording="another model's", max_steps=9, beam_size=2))
    assert [part.label for part in parts_in_force(answer, first)] == ["beam 2"]
    assert control_states(answer)["max_steps"]["value"] == answer.results[0]["options"]["max_steps"] == 4


def test_a_scene_outlasts_another_visitors_tile_sizes_and_is_begun_again_after_its_own(answers, first):
    town = replace(first, file=TOWN, tile_size=1024)
    tiles = answers.scan("ana", town, 0).tiles + answers.scan("ana", town, 2).tiles
    for size in range(600, 606):
        answers.answer("ben", replace(town, tile_size=size))
    again = answers.scan("ana", town, 1)
    assert (again.start, again.tiles) == (1, tiles[1:])
    assert again.objects
    for size in range(600, 604):
        answers.answer("ana", replace(town, tile_size=size))
    anew = answers.scan("ana", town, 4)
    assert (anew.start, anew.tiles, anew.objects) == (0, tiles[:2], None)


def test_a_scenes_tiles_follow_the_search_that_is_shown(answers, first):
    town = replace(first, file=TOWN, tile_size=1024, max_steps=1, beam_size=1, wording="terse")
    captions = [tile.caption for tile in answers.scan("", town, 0).tiles]
    assert captions == [answers.answer("", replace(town, tile=n)).results[0]["caption"] for n in range(2)]
    assert captions != [tile.caption for tile in answers.scan("", replace(first, file=TOWN, tile_size=1024), 0).tiles]
