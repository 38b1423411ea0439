import io
import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
from fixtures import noise
from matplotlib.figure import Figure
from PIL import Image
from planted import TANKS, Planted, three_tanks

from rsic_core import InputError
from rsic_core.records import Source
from rsic_core.viewer.figures import Sheet
from rsic_lab.covering import with_covers


def looking(part, cell, on_boxes):
    heatmap = np.zeros((4, 4))
    heatmap[cell] = 1 - sum(on_boxes)
    return replace(part, heatmap=heatmap, object_weights=on_boxes)


@pytest.fixture(scope="module")
def result(tiny):
    """The first word looks top right and then at the boxes. The second takes one step, bottom left."""
    typed = replace(tiny, detector=Planted(three_tanks)).explain(noise(60, 80), "two planes", max_steps=2, epsilon=0)
    two, planes = typed.words
    steps = [looking(two.steps[0], (0, 3), [0, 0, 0]), looking(two.steps[1], (0, 3), [0.6, 0.2, 0])]
    two = replace(looking(two, (0, 3), [0.3, 0.1, 0]), steps=[replace(step, guess="a") for step in steps])
    planes = replace(looking(planes, (3, 0), [0, 0, 0]), steps=planes.steps[:1])
    return replace(typed, words=[replace(word, given=False) for word in (two, planes)], typed=False)


def texts(figure):
    return [text.get_text().replace("\N{NO-BREAK SPACE}", " ") for text in figure.axes[0].texts]


def panels(figure):
    return figure.axes[0].images[:-1]  # the last is the colour scale


@pytest.fixture
def frames(monkeypatch):
    """The text of each sheet that is drawn."""
    drawn, finish = [], Sheet.finish
    monkeypatch.setattr(Sheet, "finish", lambda self, y: drawn.append(" ".join(texts(self))) or finish(self, y))
    return drawn


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({}, ["picture", "two", "step 1: a", "step 2: a", "planes"]),
        ({"steps": False}, ["picture", "two", "planes"]),
        ({"words": ["planes"], "picture": False}, ["planes"]),
        ({"words": np.arange(1), "picture": False}, ["two", "step 1: a", "step 2: a"]),
    ],
)
def test_the_panels_are_those_chosen(result, options, titles):
    figure = result.figure(**options)
    assert [text for text in texts(figure) if text in ("picture", "two", "planes") or text[:5] == "step "] == titles
    assert len(panels(figure)) == len(titles)


def test_a_map_glows_where_the_word_looked_and_the_first_panel_is_clean(result):
    clean, *maps = (panel.get_array().astype(int) for panel in panels(result.figure(steps=False)))
    assert np.abs(clean - result.picture.resized(*clean.shape[1::-1])).max() <= 1
    for shown, cell in zip(maps, [(0, 3), (3, 0)], strict=True):
        heat = (2 * shown - clean).sum(2)
        assert tuple(np.multiply(np.unravel_index(heat.argmax(), heat.shape), 4) // heat.shape) == cell


def test_boxes_lie_on_their_objects_with_their_weights(result):
    figure = result.figure(words=[0], steps=False)
    left, right, bottom, top = panels(figure)[1].get_extent()
    (boxes,) = figure.axes[0].collections
    drawn = [
        (path.get_extents().get_points() - (left, top)) / (right - left, bottom - top) for path in boxes.get_paths()
    ]
    np.testing.assert_allclose(np.reshape(drawn, (3, 4)), TANKS)
    assert [text for text in texts(figure) if text[:-1].isdigit() and text[-1] == "%"] == ["30%", "10%"]
    assert not result.figure(boxes=False).axes[0].collections


@pytest.mark.parametrize(("columns", "inches"), [(1, 3.3), (2, 6.9)])
def test_a_figure_fits_its_columns_and_embeds_truetype_however_it_is_saved(result, columns, inches):
    wordy = replace(result, cautions=["This looks unlike the pictures that the model was trained on. " * 3])
    figure = wordy.figure(columns=columns)
    assert isinstance(figure, Figure)
    assert figure.get_figwidth() == inches
    figure.savefig(own := io.BytesIO(), format="pdf")
    for pdf in (own.getvalue(), wordy.to_bytes("pdf", columns=columns)):
        assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)
    figure.draw_without_rendering()
    assert max(text.get_window_extent().x1 for text in figure.axes[0].texts) <= figure.bbox.x1


@pytest.mark.parametrize("kind", ["png", "gif"])
def test_an_export_says_what_was_asked_and_of_whom(tiny, frames, kind):
    planted = replace(tiny, detector=Planted(three_tanks))
    picture = with_covers(planted.observe(noise()).picture, [(0, 0, 9, 9)])
    typed = replace(planted.explain(picture, "two cafés", hidden_objects=[1]), cautions=["It costs $1 or $^."])
    forced = replace(planted.explain(picture, prefix="près", beam_size=2), model=Source("other", ""))
    with warnings.catch_warnings(action="error"):  # matplotlib warns of a letter that its font lacks
        typed.to_bytes(kind, forced, words=[0], steps=False)
    (said,) = frames
    for part in ("[two] [cafés]", "model tiny", "was typed", "withheld, by rank: 2", "covered", "It costs $1 or $^."):
        assert part in said
    for part in ("[près]", "model other", "beam 2", "made to begin with “près”"):
        assert part in said


def test_each_frame_of_a_gif_has_its_own_split_and_boxes(result, frames):
    assert Image.open(io.BytesIO(result.to_bytes("gif"))).n_frames == 4
    splits = ["grid 100%, boxes 0%", "grid 20%, boxes 80%", "grid 60%, boxes 40%", "grid 100%, boxes 0%"]
    assert all(split in frame for split, frame in zip(splits, frames, strict=True))
    assert "60% 20%" in frames[1]


def test_two_results_in_a_gif_stay_on_the_same_word(result, frames):
    result.to_bytes("gif", replace(result, words=[replace(word, steps=word.steps[:1]) for word in result.words]))
    assert [frame.count("grid 60%, boxes 40%") for frame in frames] == [1, 1, 2, 0]


def test_a_comparisons_json_holds_both_results(result):
    other = replace(result, model=Source("other", ""))
    assert [one["model"]["name"] for one in json.loads(result.to_bytes("json", other))] == ["tiny", "other"]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("pdf", {"words": ["ship"]}, "no word 'ship'"),
        ("gif", {"words": [2]}, "no word 2"),
        ("pdf", {"words": [-1]}, "no word -1"),
        ("pdf", {"words": []}, "words"),
        ("pdf", {"words": "two"}, "words"),
        ("pdf", {"columns": 3}, "columns"),
        ("gif", {"columns": 1}, "no option 'columns' for gif"),
        ("html", {"words": [0]}, "no option 'words' for html"),
        ("jpg", {}, "not as 'jpg'"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(result, tmp_path, kind, options, message):
    with pytest.raises(InputError, match=message):
        result.save(tmp_path / f"a.{kind}", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["html", "json", "gif", "pdf"])
def test_a_comparison_takes_a_result_and_not_a_models_name(result, kind):
    with pytest.raises(InputError, match="another model's result, not str"):
        result.to_bytes(kind, against="objects-paper")
