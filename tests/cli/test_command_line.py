import json
import os
import sys

import pytest
from affine import Affine
from fixtures import EXAMPLES, launch_two, noise, python, write_tiff
from PIL import Image
from planted import three_tanks
from serving import WATCH

from rsic_cli import main
from rsic_core import Captioner
from rsic_core.models.checkpoint import bundled_models
from rsic_core.models.detector import Detector
from rsic_lab.output_folder import claimed


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in" / "deep").mkdir(parents=True)
    for seed, path in enumerate([folder / "a.png", folder.parent / "a.png", folder.parent / "z.PNG"]):
        Image.fromarray(noise(seed=seed)).save(path)
    (folder.parent / "b.jpg").write_text("not a picture")
    write_tiff(
        folder.parent / "c.tif", noise(200, 1100), crs="EPSG:32633", transform=Affine(0.25, 0, 5e5, 0, -0.25, 6e6)
    )
    return folder.parent


def test_a_file_that_is_not_a_picture_gets_one_sentence(tiny_model):
    done = python("-m", "rsic_cli", "caption", "LICENSE", "--model", tiny_model)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("LICENSE is not a picture")
    assert done.stderr.count("\n") == 1


def test_a_folder_goes_on_past_a_bad_file_and_resumes_by_content(folder, tiny_model, tmp_path, capsys, monkeypatch):
    def run(*more):
        status = main(
            ["caption", str(folder), "--json", "--model", str(tiny_model), "--out", str(tmp_path / "out"), *more]
        )
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    status, first = run()
    assert status == 1
    assert [next(key for key in ("error", "tiles", "caption") if key in line) for line in first] == [
        "caption",
        "error",
        "tiles",
        "caption",
        "caption",
    ]
    assert len(list((tmp_path / "out").glob("*.json"))) == 4
    assert json.loads(next((tmp_path / "out").glob("c.tif.*.geojson")).read_text())["features"]

    observed, observe = [], Captioner.observe
    monkeypatch.setattr(
        Captioner, "observe", lambda self, image: observed.append(getattr(image, "name", None)) or observe(self, image)
    )
    Image.fromarray(noise(seed=9)).save(folder / "z.PNG")
    assert run()[1][:4] == first[:4]
    assert list(filter(None, observed)) == ["z.PNG"]
    assert all(line["detector"] is None for line in run("--detector", "none")[1] if "error" not in line)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_reported_and_the_rest_go_on(tiny_model, tmp_path, capsys):
    for name in (os.fsdecode(b"caf\xe9.png"), "é林.png"):
        Image.fromarray(noise()).save(tmp_path / name)
    assert main(["caption", str(tmp_path), "--json", "--model", str(tiny_model)]) == 1
    bad, good = map(json.loads, capsys.readouterr().out.encode("ascii").splitlines())
    assert "is not UTF-8 text: rename" in bad["error"]
    assert (good["file"], bool(good["caption"])) == (str(tmp_path / "é林.png"), True)


def test_two_processes_share_a_folder(folder, tiny_model, tmp_path):
    (folder / "b.jpg").unlink()
    done = launch_two("-m", "rsic_cli", "caption", folder, "--json", "--model", tiny_model, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert sorted(json.loads(line)["file"] for line in done.stdout.splitlines()) == sorted(
        map(str, folder.rglob("*.*"))
    )


def test_help_and_the_core_do_not_import_what_they_do_not_need(tiny, tiny_model):
    done = python(
        "-c",
        f"""
import sys, rsic_cli
print("numpy" in sys.modules)
import rsic_core
rsic_core.Captioner.load({str(tiny_model)!r}, device="onnx").explain("assets/examples/forest.jpg").to_html()
rsic_cli.main(["caption", "assets/examples/forest.jpg", "--model", {str(tiny_model)!r}])
print({{"torch", "gradio", "matplotlib", "huggingface_hub", "ultralytics", "filelock"}} & set(sys.modules))""",
        env=os.environ | {"RSIC_DEVICE": "onnx"},
    )
    assert done.stdout.splitlines()[::2] == ["False", "set()"], done.stderr


def test_after_prefetch_every_bundled_model_works_with_no_network_and_no_hub_cache(tmp_path):
    assert main(["prefetch"]) == 0
    script = f"""{WATCH}
from rsic_core import Captioner
for name in {bundled_models()}:
    print(Captioner.load(name, device="onnx").explain("assets/examples/forest.jpg").model.name)"""
    done = python("-c", script, env=os.environ | {"HF_HOME": str(tmp_path)})
    assert done.stdout.split() == bundled_models(), done.stderr


@pytest.fixture
def caption(tiny_model, capsys):
    def run(*arguments):
        main(["caption", "--json", "--model", str(tiny_model), *map(str, arguments)])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_tiling_bands_and_wording_are_as_the_flags_say(folder, caption, tiny):
    scene, small = folder / "c.tif", folder / "a.png"
    assert [len(caption(scene, *flags)[0]["tiles"]) for flags in ([], ["--tile-size", 100])] == [2, 22]
    assert len(caption(small, "--tile-size", 64)[0]["tiles"]) == 1
    assert caption(scene, "--whole")[0]["words"] == json.loads(tiny.explain(scene).to_json())["words"]
    swapped = json.loads(tiny.explain(noise(seed=1)[..., ::-1], wording="terse").to_json())
    assert caption(small, "--bands", 3, 2, 1, "--wording", "terse")[0]["words"] == swapped["words"]


def test_a_rerun_restores_a_deleted_geojson_and_a_long_name_is_kept_apart(folder, caption, tmp_path):
    for ending in "12":
        Image.fromarray(noise()).save(folder / f"{'é' * 122}{ending}.png")
    first = caption(folder, "--out", out := tmp_path / "out")
    assert len(list(out.glob("é*.json"))) == 2
    content = (geojson := next(out.glob("*.geojson"))).read_bytes()
    geojson.unlink()
    assert caption(folder, "--out", out) == first
    assert geojson.read_bytes() == content


def test_a_scenes_files_hold_what_python_gives(folder, caption, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(Detector, "__call__", lambda _, picture: three_tanks(picture))
    (line,), scene = caption(path := folder / "c.tif", "--out", out := tmp_path / "out"), tiny.explain_scene(path)
    assert len(line["objects"]) == 6
    assert line == json.loads(scene.to_json()) | {"file": str(path), "key": line["key"]}
    assert json.loads(next(out.glob("*.geojson")).read_text()) == json.loads(json.dumps(scene.to_geojson())) | {
        "file": str(path)
    }
    (stored := next(out.glob("*.json"))).write_text(stored.read_text()[:-9])
    assert caption(path, "--out", out) == [line]


def test_a_picture_in_another_format_is_named_and_other_files_are_not(caption, tmp_path):
    Image.fromarray(noise()).save(tmp_path / "a.avif")
    Image.fromarray(noise()).save(tmp_path / "b.jfif")
    (tmp_path / "notes.txt").touch()
    refused, read = caption(tmp_path)
    assert refused["error"].startswith("a.avif is not a picture in a format that can be read")
    assert read["file"] == str(tmp_path / "b.jfif")


def test_a_second_run_into_a_folder_in_use_is_refused(folder, tiny_model, tmp_path, capsys):
    with claimed(out := tmp_path / "out"):
        assert main(["caption", str(folder), "--model", str(tiny_model), "--out", str(out)]) == 2
        assert not list(out.glob("*.json"))
    assert "Another command is writing" in capsys.readouterr().err


def test_effects_are_in_the_json_when_asked_for(folder, caption, tiny, tmp_path):
    path = folder / "a.png"
    assert caption(path, "--out", tmp_path / "out")[0]["words"][0]["effects"] is None
    picture, scene = caption(path, folder / "c.tif", "--effects", "--out", tmp_path / "out")
    assert picture["words"] == tiny.explain(path, effects=True).to_dict()["words"]
    assert "--whole" in scene["error"]


def test_a_figure_has_the_options_and_the_question_of_its_flags(tiny, tiny_model, tmp_path, capsys):
    tanks, out = EXAMPLES / "storage_tanks.jpg", tmp_path / "a.png"
    flags = "--words 0 planes --no-steps --no-boxes --no-picture --columns 1 --hidden-objects 0 --max-steps 2"
    command = ["figure", *map(str, [tanks, out, "--model", tiny_model, "--text", "two near planes"]), *flags.split()]
    result = tiny.explain(tanks, "two near planes", hidden_objects=[0], max_steps=2)
    drawing = {"words": [0, 2], "steps": False, "boxes": False, "picture": False, "columns": 1}
    assert main([*command, "--against", str(tiny_model)]) == 0
    assert main(command) == 2
    assert out.read_bytes() == result.to_bytes("png", result, **drawing)
    assert main([*command, "--overwrite"]) == 0
    assert out.read_bytes() == result.to_bytes("png", **drawing)
    assert "tiny: [two] [near] [planes]" in capsys.readouterr().out


@pytest.mark.parametrize("size", ["0", "63", "-64"])
def test_too_small_a_tile_is_refused_at_the_start(size, capsys):
    with pytest.raises(SystemExit):
        main(["caption", "a", "--tile-size", size])
    assert "at least 64" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "caption --effects a",
        "figure a --effects b.pdf",
        "figure a b.pdf --text c --beam-size 2",
        "train --data a --out b --captioned c",
        "train --data a --out b --crops 5",
        "train --data a --out b --preset detector --set epochs=1",
        "train --data a --out b --preset detector --detector none",
        "evaluate --data a --out b --model c.csv --wording none",
        "evaluate --data a --out b --against-detector none",
        "deploy a/b --gallery c --model d",
    ],
)
def test_an_option_that_does_not_apply_is_refused(command, capsys):
    assert main(command.split()) == 2
    assert f"{command.split()[-2]} would have no effect" in capsys.readouterr().err


def test_the_detector_says_that_it_trains_in_one_process(monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert main(["train", "--preset", "detector", "--data", "a", "--out", "b"]) == 2
    assert "not torchrun" in capsys.readouterr().err
