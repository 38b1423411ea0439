import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from fixtures import colour_set

from rsic_app.limits import PUBLIC
from rsic_app.registry import Registry
from rsic_app.unpacking import NamedFile
from rsic_app.uploads import Upload, add_upload
from rsic_app.workbench import Workbench
from rsic_cli import main
from rsic_core import InputError
from rsic_lab.review.items import item_row
from rsic_lab.review.queue import collections
from rsic_lab.review.store import Store


@pytest.fixture(scope="module")
def bench(tiny_model):
    return Workbench(Registry.of(str(tiny_model), None), PUBLIC)


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store")


@pytest.fixture
def pictures(tmp_path):
    return sorted(colour_set(tmp_path / "data", 3, 0).glob("*.png"))


@pytest.fixture
def add(store, bench, tmp_path):
    def add(files, predictions=(), with_model=False, report=lambda *_: None, **limits):
        limited = replace(bench, limits=replace(PUBLIC, **limits))
        named = ([NamedFile(path.name, path) for path in paths] for paths in (files, predictions))
        return add_upload(store, Upload("set", *named, with_model), limited, tmp_path, report)

    return add


@pytest.fixture
def written(tmp_path):
    def write(name, content):
        if name.endswith(".zip"):
            with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for entry, data in content.items():
                    archive.writestr(entry, data)
        else:
            (tmp_path / name).write_text(content)
        return [tmp_path / name]

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"image_id": "1.png", "caption": "Green.", "confidence": 0.25}]'),
        ("a.jsonl", '{"file": "/their/disk/1.png", "caption": "Green.", "confidence": 0.25}\n'),
        ("a.csv", "file;caption;confidence\n1.png;Green.;0,25\n"),
    ],
)
def test_anyones_captions_for_some_of_the_pictures_keep_their_confidence(add, store, pictures, written, name, text):
    receipt = add(pictures, written(name, text))
    row = item_row(store, 1)
    assert (row["name"], row["caption"], row["confidence"]) == ("1.png", "Green.", 0.25)
    assert receipt.read == [
        "Pictures: 3, with no references.",
        f"{name} has captions for 1 of them, 1 with a confidence.",
    ]
    assert receipt.problems == [f"{name} has no caption for 0.png, 2.png."]


def test_a_table_may_name_more_files_than_were_uploaded_but_no_other_numbers(add, pictures, written):
    receipt = add(pictures[:1], written("a.csv", "file,caption\n0.png,red\n1.png,green"))
    assert receipt.collection
    assert receipt.problems == ["Not uploaded, so their captions were left out: 1.png."]
    with pytest.raises(InputError, match=r"not in this set \(3\)"):  # they may be counted from 1
        add(pictures, written("b.csv", "image_id,caption\n1,red\n2,green\n3,blue"))


def test_coco_results_find_their_pictures_by_the_ids_of_the_references(add, store, pictures, written):
    images = [{"id": 7 + number, "file_name": path.name} for number, path in enumerate(pictures)]
    said = [{"image_id": image["id"], "caption": f"field {image['id']}"} for image in images]
    references = written("refs.json", json.dumps({"images": images, "annotations": said}))
    add([*pictures, *references], written("said.json", json.dumps(said[::-1])))
    assert (item_row(store, 1)["caption"], item_row(store, 1)["score"] > 0) == ("field 7", True)


def test_what_rsic_caption_writes_has_the_confidence_that_the_app_gives(
    add, store, pictures, written, tiny_model, capsys
):
    assert main(["caption", *map(str, pictures), "--json", "--model", str(tiny_model), "--detector", "none"]) == 0
    receipt = add(pictures, written("said.jsonl", capsys.readouterr().out), with_model=True)
    assert item_row(store, 1)["confidence"] == pytest.approx(item_row(store, 4)["confidence"], rel=0.02)
    assert "say the same of every picture" in receipt.problems[0]


def test_two_systems_give_their_comparison_and_a_stopped_upload_goes_on(add, store, pictures, written):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    said = written("said.csv", "file,caption\n0.png,theirs\n1.png,theirs\n2.png,")
    with pytest.raises(KeyboardInterrupt):
        add(pictures, said, True, stop)
    reports = []
    receipt = add(pictures, said, True, lambda *counts: reports.append(counts))
    assert reports == [(3, 6)]
    assert receipt.problems == ["said.csv has a blank caption for 2.png."]
    assert [(one.id, one.size, one.is_comparison) for one in collections(store, "ana")] == [
        (receipt.collection, 3, True),
        (2, 3, False),
        (1, 3, False),
    ]


def test_a_faulty_choice_of_captions_adds_nothing(add, store, pictures, written):
    said = written("said.csv", "file,caption\n9.png,x")
    for predictions, with_model, cause in [
        ((), False, "Choose one"),
        (said * 2, True, "or two to compare"),
        (said, True, r"not in this set \(9.png\)"),
        (pictures[:1], False, "not a file of captions"),
        (written("none.json", "[]"), False, "holds no caption"),
    ]:
        with pytest.raises(InputError, match=cause):
            add(pictures, predictions, with_model)
    assert not collections(store, "ana")


def test_a_zip_stays_inside_its_folder_and_a_bad_picture_is_named(add, store, pictures, written, tmp_path):
    picture = pictures[0].read_bytes()
    entries = {"../../out.png": picture, "bad.png": b"x", "__MACOSX/._out.png": b"x", "a.png": picture}
    entries["refs.csv"] = "file,caption,split,scene\nout.png,red,val,\na.png,,test,lake"
    receipt = add(written("a.zip", entries), with_model=True)
    assert not (tmp_path / "out.png").exists()
    assert [problem.split()[0] for problem in receipt.problems] == ["bad.png"]
    assert (item_row(store, 1)["split"], item_row(store, 1)["scene"]) == ("test", "lake")
    assert item_row(store, 2)["refs"] == '["red"]'


def test_an_upload_is_taken_up_to_its_limits_and_no_further(add, written):
    def upload(entries, **limits):
        return add(written("a.zip", entries), written("said.csv", "file,caption\n0.png,x"), **limits)

    assert upload({f"{n}.png": b"" for n in range(100)}).read[0].startswith("Pictures: 100,")
    assert upload({"0.png": bytes(10**6)}, upload_bytes=10**6).read
    for entries, cause in [
        ({f"{n}.png": b"" for n in range(101)}, "101 pictures"),
        ({f"{n}.txt": b"" for n in range(211)}, "211 files"),
        ({"0.png": bytes(10**6), "1.png": b"x"}, "1.0 MB"),
    ]:
        with pytest.raises(InputError, match=f"may hold 100 pictures and 1 MB.* {cause}"):
            upload(entries, upload_bytes=10**6)


def test_what_cannot_be_unpacked_is_named(add, written, pictures):
    for files, cause in [
        (written("a.zip", {"n" * 300 + ".png": b""}), "a.zip cannot be unpacked: File name too long"),
        ([shutil.copy(pictures[0], pictures[0].with_name("b.zip"))], "b.zip cannot be unpacked: it is damaged"),
        (written("c.zip", {"a.doc": b""}), "holds no picture"),
        (pictures[:1] * 2, "both named 0.png"),
    ]:
        with pytest.raises(InputError, match=cause):
            add(files, with_model=True)
