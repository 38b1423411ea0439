import json
import shutil

import numpy as np
import pytest
from fixtures import EXAMPLES, example, noise, tiny_checkpoint
from PIL import Image

from rsic_core import Captioner, InputError
from rsic_core.models.cores import core_count
from rsic_core.storage import ASSETS, file_hash

TANKS = EXAMPLES / "storage_tanks.jpg"
VARIANTS = [
    ("default", []),
    ("default", ["no-objects", "max_steps=1"]),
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
    result, plain = fast.explain(seen), Captioner.load(folder, None, "cpu").explain(seen)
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
    assert [(word.text, word.known) for word in tiny.explain(TANKS, "two zebras").words] == [
        ("two", True),
        ("zebras", False),
    ]


def test_a_hidden_box_gets_no_attention_and_steps_obey_their_limits(tiny):
    seen = tiny.observe(TANKS)
    first = tiny.explain(seen).objects_read[0]
    assert tiny.explain(seen).words[0].object_weights[first] > 0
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
        (TANKS, {"beam_size": 0}, "beam size"),
        (TANKS, {"max_steps": 5}, "1 to 4"),
        (TANKS, {"epsilon": float("nan")}, "Epsilon"),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" not in value else "",
)
def test_unusable_input_names_its_cause(tiny, image, options, message):
    with pytest.raises(InputError, match=message):
        tiny.explain(image, **options)


@pytest.mark.parametrize("shape", [(1, 9), (3, 3000), (700, 5)])
def test_extreme_shapes_are_explained(tiny, shape):
    assert tiny.explain(noise(*shape)).words


def test_a_newer_or_damaged_checkpoint_is_refused(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"broken")
    with pytest.raises(InputError, match="damaged"):
        Captioner.load(folder)
    (folder / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade"):
        Captioner.load(folder)


def test_explain_many_is_not_misled_by_a_reused_array(tiny):
    def frames(buffer):
        for seed in range(6):
            buffer[:] = noise(seed=seed)
            yield buffer

    for seed, result in enumerate(tiny.explain_many(frames(noise()))):
        np.testing.assert_array_equal(result.picture.pixels, noise(seed=seed))
