import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from fixtures import EXAMPLES, example, noise, tiny_checkpoint
from PIL import Image
from planted import Planted, three_tanks

from rsic_core import Captioner, InputError
from rsic_core.hashing import file_hash
from rsic_core.models.cores import core_count
from rsic_core.paths import ASSETS

TANKS = EXAMPLES / "storage_tanks.jpg"
VARIANTS = [
    ("default", []),
    ("default", ["no-objects", "one-look"]),
    ("default", ["decoder=rethinking"]),
    ("rethinking-paper", ["epsilon=0.4"]),
    ("rethinking-paper", ["A1"]),
    ("rethinking-paper", ["A3"]),
    ("objects-paper", []),
    ("objects-paper", ["no-importance"]),
]


@pytest.mark.parametrize(("preset", "settings"), VARIANTS)
def test_every_variant_accounts_for_all_attention_and_exports_faithfully(preset, settings, tmp_path):
    folder = tiny_checkpoint(tmp_path / "model", preset, settings)
    fast = Captioner.load(folder)
    seen = fast.observe(TANKS)
    modules = Captioner.load(folder, None, "cpu")
    np.testing.assert_allclose(seen.features, modules.observe(seen).features, atol=0.1)  # int8 beside float32
    result, plain = fast.explain(seen), replace(fast, graphs=modules.graphs).explain(seen)
    assert result.caption == plain.caption
    for word, twin in zip(result.words, plain.words, strict=True):
        assert word.heatmap.sum() + sum(word.object_weights) + word.unattended == pytest.approx(1, abs=1e-5)
        np.testing.assert_allclose(word.heatmap, sum(step.weight * step.heatmap for step in word.steps), atol=1e-6)
        np.testing.assert_allclose(word.heatmap, twin.heatmap, atol=1e-4)
        assert len(word.object_weights) == {"tokens": len(result.objects), "row": 1, "none": 0}[result.object_input]


def test_a_result_is_the_same_alone_and_in_a_batch(bundled):
    paths = [path for path in sorted(EXAMPLES.glob("*.jpg")) if "large" not in path.name][-6:]
    for path, batched in zip(paths, bundled.explain_many(paths, batch_size=4), strict=True):
        alone = bundled.explain(path)
        assert (alone.caption, alone.objects) == (batched.caption, batched.objects)
        np.testing.assert_allclose([w.heatmap for w in alone.words], [w.heatmap for w in batched.words], atol=1e-4)


def test_explain_many_is_lazy_and_yields_the_results_before_a_bad_picture(tiny):
    taken = []
    next(tiny.explain_many((taken.append(n) or noise(seed=n) for n in range(999)), batch_size=2))
    assert len(taken) <= 2 * 2 * core_count()  # two batches a core
    results = tiny.explain_many([TANKS, "nowhere.png"])
    assert next(results).picture.name == TANKS.name
    with pytest.raises(InputError, match="nowhere"):
        next(results)


def test_typing_the_models_own_caption_gives_its_maps(bundled):
    own = bundled.explain(TANKS)
    typed = bundled.explain(TANKS, text=own.caption.upper() + "!")
    assert typed.caption == own.caption
    np.testing.assert_allclose([w.heatmap for w in typed.words], [w.heatmap for w in own.words], atol=1e-4)


def test_unknown_words_are_kept_and_marked(tiny):
    known, unknown = tiny.explain(TANKS, "two zebras").words
    assert [(word.text, word.known) for word in (known, unknown)] == [("two", True), ("zebras", False)]
    assert known.probability > 0 == unknown.probability == max(step.probability for step in unknown.steps)


def test_a_result_says_which_words_were_given(tiny):
    typed, continued = tiny.explain(TANKS, "two planes"), tiny.explain(TANKS, prefix="two")
    assert [result.to_dict()["typed"] for result in (typed, continued)] == [True, False]
    assert [word.given for word in continued.words] == [True] + [False] * (len(continued.words) - 1)


@pytest.mark.parametrize("preset", ["default", "objects-paper"])
def test_effects_are_those_of_separate_calls(tmp_path, preset):
    captioner = replace(Captioner.load(tiny_checkpoint(tmp_path / "a", preset), None), detector=Planted(three_tanks))
    seen, most = captioner.observe(TANKS), captioner.config.max_steps

    def chances(hidden=(), **options):
        result = captioner.explain(seen, "two planes near", hidden_objects=[1, *hidden], epsilon=0.01, **options)
        return np.array([word.probability for word in result.words])

    words = captioner.explain(seen, "two planes near", hidden_objects=[1], epsilon=0.01, effects=True).words
    by_box = [chances([index]) - chances() for index in range(3)]
    by_step = np.diff([chances(max_steps=n) for n in range(1, most + 1)], axis=0)
    assert np.abs(by_box[0]).max() > 1e-5
    np.testing.assert_allclose([word.effects.objects for word in words], np.transpose(by_box), atol=2e-6)
    np.testing.assert_allclose([word.effects.steps for word in words], by_step.T, atol=2e-6)
    assert captioner.explain(seen).words[0].effects is None


def test_a_wording_and_a_whole_number_in_any_type_reach_the_search(tiny):
    seen = tiny.observe(TANKS)
    chances = {tiny.explain(seen, "two", wording=name).words[0].probability for name in (None, "terse", "florid")}
    assert len(chances) == 3
    assert tiny.options(beam_size=3.0, max_steps=np.int64(2)) == tiny.options(beam_size=3, max_steps=2)


def test_an_observation_keeps_its_bands_and_is_encoded_again_for_another_model(tiny, tmp_path):
    other, seen = Captioner.load(tiny_checkpoint(tmp_path / "a", "objects-paper")), tiny.observe(TANKS)
    assert other.explain(seen).to_json() == other.explain(TANKS).to_json()
    with pytest.raises(InputError, match="already chosen"):
        tiny.explain(seen, bands=[1])


def test_a_result_names_the_detector_that_found_its_boxes(tiny):
    blind, planted = replace(tiny, detector=None), replace(tiny, detector=Planted(three_tanks))
    assert blind.explain(planted.observe(TANKS)).detector.name == "planted"
    assert planted.explain(blind.observe(TANKS)).detector is None


def test_a_model_without_objects_reads_none(tmp_path):
    result = Captioner.load(tiny_checkpoint(tmp_path / "a", settings=["objects=none"])).explain(TANKS)
    assert (bool(result.objects), result.objects_read) == (True, [])


def test_a_hidden_box_gets_no_attention_and_steps_obey_their_limits(tiny):
    seen = tiny.observe(TANKS)
    first = tiny.explain(seen).objects_read[0]
    assert tiny.explain(seen, epsilon=0).words[0].object_weights[first] > 0
    assert all(word.object_weights[first] == 0 for word in tiny.explain(seen, hidden_objects=[first]).words)
    assert {len(word.steps) for word in tiny.explain(seen, max_steps=3, epsilon=0).words} == {3}


def test_paths_images_and_arrays_agree(tiny, tmp_path):
    image = Image.fromarray(pixels := example("intersection"))
    image.save(tmp_path / "a.png")
    results = [
        tiny.explain(source).to_dict()["words"] for source in (tmp_path / "a.png", image, image.convert("RGBA"), pixels)
    ]
    assert all(result == results[0] for result in results)


def test_json_has_the_public_names_and_says_what_made_it(tiny, tiny_model):
    data = json.loads(tiny.explain(TANKS).to_json())
    assert data["detector"] == {"name": "bundled", "hash": file_hash(ASSETS / "detector.pt")}
    assert data["model"] == {
        "name": "tiny",
        "hash": file_hash(tiny_model / "model.json", tiny_model / "model.safetensors"),
    }
    assert {"text", "probability", "heatmap", "steps", "object_weights", "unattended"} <= set(data["words"][0])
    assert {"heatmap", "confidence", "weight", "guess"} <= set(data["words"][0]["steps"][0])
    assert {"label", "confidence", "box", "importance"} <= set(data["objects"][0])


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((40, 40, 3), np.uint8), {}, "nothing to describe"),
        (np.zeros((40, 40, 3)), {}, "uint8"),
        (42, {}, "not int"),
        (__file__, {}, "not a picture"),
        (TANKS, {"text": " ?! "}, "no words"),
        (TANKS, {"text": "a " * 101}, "limit is 100"),
        (TANKS, {"beam_size": 0}, "beam_size"),
        (TANKS, {"max_steps": 5}, "1 to 4"),
        (TANKS, {"epsilon": float("nan")}, "epsilon"),
        (TANKS, {"beam_size": 2.5}, "beam_size"),
        (TANKS, {"text": "a", "prefix": "a"}, "not both"),
        (TANKS, {"prefix": "?"}, "no words"),
        (TANKS, {"text": ["a"]}, "not list"),
        (TANKS, {"wording": "grand"}, "this model has terse, florid"),
        (TANKS, {"bands": []}, "one band or three"),
        *[(TANKS, {"hidden_objects": hidden}, "positions") for hidden in (["ship"], [-1], [999], [0.5], [True], 0)],
    ],
    ids=lambda value: value if isinstance(value, str) and "/" not in value else "",
)
def test_unusable_input_names_its_cause(tiny, image, options, message):
    with pytest.raises(InputError, match=message):
        tiny.explain(image, **options)


@pytest.mark.parametrize("shape", [(1, 9), (3, 3000), (700, 5)])
def test_extreme_shapes_are_explained(tiny, shape):
    result = tiny.explain(noise(*shape))
    assert result.picture.size == shape[::-1]
    assert [word.heatmap.sum() + sum(word.object_weights) for word in result.words] == pytest.approx(
        [1] * len(result.words), abs=1e-5
    )


def test_a_newer_or_damaged_checkpoint_is_refused(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"broken")
    with pytest.raises(InputError, match="damaged"):
        Captioner.load(folder)
    (folder / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade"):
        Captioner.load(folder)


@pytest.mark.parametrize(
    "change", [{"objects": "token"}, {"grid": "16"}, {"beam_size": 3.5}, {"heads": 3}, {"colour": 1}]
)
def test_a_checkpoints_config_is_checked(tiny_model, tmp_path, change):
    stated = json.loads((path := shutil.copytree(tiny_model, tmp_path / "copy") / "model.json").read_text())
    path.write_text(json.dumps(stated | {"config": stated["config"] | change}))
    with pytest.raises(InputError, match=f"damaged model.json.*{next(iter(change))}"):
        Captioner.load(path.parent)


def test_explain_many_is_not_misled_by_a_reused_array(tiny):
    def frames(buffer):
        for seed in range(6):
            buffer[:] = noise(seed=seed)
            yield buffer

    for seed, result in enumerate(tiny.explain_many(frames(noise()))):
        np.testing.assert_array_equal(result.picture.pixels, noise(seed=seed))
