"""What the models in assets/ promise."""

import re
from dataclasses import replace

import numpy as np
from affine import Affine
from fixtures import EXAMPLES, example, real_data, write_tiff
from PIL import Image, ImageDraw

from rsic_core.paths import ASSETS
from rsic_lab.datasets import load_captions
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.evaluation.counting import counting
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.steps import StepStatistics


def test_the_default_model_scores_well_with_varied_steps_and_maps(bundled):
    samples = load_captions(real_data("UCM_captions")).split("val")
    results, steps = (
        list(
            bundled.explain_many((sample.path for sample in samples), options=bundled.options(wording="UCM_captions"))
        ),
        StepStatistics(),
    )
    references = [sample.captions for sample in samples]
    assert Cider.of(references)([result.caption for result in results], references).mean() >= 3.5
    for result in results:
        steps.add_caption(result)
    assert max(steps.summary().histogram) <= 0.7
    assert steps.summary().map_distance >= 0.2
    empty = [
        not result.objects
        for sample, result in zip(samples, results, strict=True)
        if sample.scene in ("agricultural", "chaparral", "forest")
    ]
    assert np.mean(empty) >= 0.95


def test_one_scene_in_four_files_is_described_alike(bundled, tmp_path):
    image, exif = Image.fromarray(pixels := example("storage_tanks")[:, 40:]), Image.Exif()
    exif[0x112] = 6
    image.save(tmp_path / "plain.png")
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    plain = bundled.explain(tmp_path / "plain.png")
    for path in (tmp_path / "turned.png", write_tiff(tmp_path / "8.tif", pixels)):
        assert bundled.explain(path).to_dict()["words"] == plain.to_dict()["words"]
    deep = bundled.explain(write_tiff(tmp_path / "16.tif", pixels.astype("uint16") * 15 + 200))
    assert "tank" in plain.caption
    assert "tank" in deep.caption
    assert min(np.abs(np.subtract(found.box, plain.objects[0].box)).max() for found in deep.objects) < 6


def test_no_example_is_unfamiliar_and_plain_ones_get_no_caution(bundled):
    cautions = {path.stem: "".join(bundled.explain(path).cautions) for path in EXAMPLES.glob("*.jpg")}
    assert not any("unlike" in caution for caution in cautions.values())
    assert not any(cautions[name] for name in ("forest", "intersection", "storage_tanks"))


def test_a_page_of_text_and_a_coarse_picture_get_a_caution(bundled, tmp_path):
    ImageDraw.Draw(page := Image.new("RGB", (400, 300), "white")).text(
        (10, 10), "Minutes of the meeting\n" * 9, "black", font_size=24
    )
    assert re.search("unlike|may be wrong", bundled.explain(page).cautions[0])
    coarse = write_tiff(
        tmp_path / "a.tif", example("forest"), crs="EPSG:32633", transform=Affine(300, 0, 4e5, 0, -300, 6e6)
    )
    assert "m a pixel this is far coarser" in bundled.explain(coarse).cautions[0]


def test_the_examples_show_what_the_manual_says(bundled):
    tanks, quay = (bundled.observe(EXAMPLES / f"{name}.jpg") for name in ("storage_tanks", "ship_at_quay"))
    glance, second, *_ = bundled.explain(tanks).words[0].steps
    assert (glance.guess, second.guess) == ("nine", "three")
    assert sum(second.object_weights) > 0.9
    assert bundled.explain(tanks, hidden_objects=[0]).caption.startswith("two storage tanks")
    assert "baseball" in bundled.explain(quay).caption
    assert "baseball" not in bundled.explain(quay, hidden_objects=[0]).caption


def test_the_assets_fit_in_50_mb():
    assert sum(path.stat().st_size for path in ASSETS.rglob("*")) <= 50 * 10**6


def test_counts_are_right_and_follow_the_boxes(bundled):
    boxes = load_boxes(real_data("overhead_boxes"))
    found = counting(bundled, replace(boxes, val=boxes.val[::8]))
    assert found.caption_right.interval[1] >= 0.85
    assert found.falls_by_one.share >= 0.8
