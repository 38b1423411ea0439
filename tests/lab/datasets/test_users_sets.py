import csv
import json

import pytest
from fixtures import box_set, noise
from PIL import Image

from rsic_core import InputError
from rsic_lab.batch import find_pictures
from rsic_lab.datasets import load_captions
from rsic_lab.datasets.boxes import load_boxes

SAID = ("a pilot's plane", 'two "jets", parked')


def pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise()).save(folder / name, "PNG")
    return folder


def table(folder, *rows):
    with (pictures(folder, "a.png") / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return load_captions(folder)


@pytest.mark.parametrize("cell", [json.dumps(SAID), repr(list(SAID)), "[" + "\n ".join(map(repr, SAID)) + "]"])
def test_a_list_in_a_cell_is_several_captions(tmp_path, cell):
    assert table(tmp_path, ["file", "captions"], ["a.png", cell]).samples[0].captions == SAID


def test_a_list_without_quotes_is_refused_and_brackets_in_a_caption_are_not(tmp_path):
    with pytest.raises(InputError, match="line 2, has a list"):
        table(tmp_path, ["file", "captions"], ["a.png", "[a plane, a jet]"])
    assert table(tmp_path, ["file", "caption"], ["a.png", "[two] planes [sic]"]).samples[0].captions == (
        "[two] planes [sic]",
    )


@pytest.mark.parametrize(
    ("header", "read"),
    [(["comment", "Caption"], "Caption"), (["notes", "comment"], "comment"), (["description", "text"], "text")],
)
def test_only_the_likeliest_kind_of_column_is_read_and_the_summary_says_which(tmp_path, header, read):
    data = table(tmp_path, ["file", *header], ["a.png", "check again", "a plane"])
    assert data.samples[0].captions == ("a plane",)
    assert f"1 pictures and 1 captions from captions.csv, under '{read}'" in data.summary()


def test_splits_by_folder_with_the_same_file_names(tmp_path):
    for split in ("train", "validation", "test"):
        row = {"file_name": "0.png", "text": f"a {split} picture"}
        (pictures(tmp_path / split, "0.png") / "metadata.jsonl").write_text(json.dumps(row))
    assert {(s.name, s.split, *s.captions) for s in load_captions(tmp_path).samples} == {
        ("train/0.png", "train", "a train picture"),
        ("validation/0.png", "val", "a validation picture"),
        ("test/0.png", "test", "a test picture"),
    }


def test_a_text_file_beside_each_picture(tmp_path):
    pictures(tmp_path, "test/a.png", "train/b.png", "train/c.png")
    (tmp_path / "test/a.txt").write_text("a plane\r\n\r\na jet\r\n")
    (tmp_path / "train/b.png.txt").write_text("a ship")
    data = load_captions(tmp_path)
    assert [(s.split, s.captions) for s in data.samples] == [("test", ("a plane", "a jet")), ("train", ("a ship",))]
    assert data.empty == ["train/c.png"]


def test_hidden_files_and_folders_are_not_read(tmp_path):
    pictures(tmp_path, "imgs/a.png", ".ipynb_checkpoints/a.png", "imgs/._a.png", "__MACOSX/imgs/a.png")
    (tmp_path / "captions.csv").write_text("file,caption\na.png,a plane")
    (tmp_path / "._captions.csv").write_bytes(b"\0\5")
    assert (
        [sample.path for sample in load_captions(tmp_path).samples]
        == find_pictures([tmp_path])
        == [tmp_path / "imgs/a.png"]
    )
    (box_set(tmp_path / "boxes") / "images/val/._a.png").touch()
    assert len(load_boxes(tmp_path / "boxes").val) == 1


def test_labels_are_found_in_any_case_and_their_absence_is_named(tmp_path):
    (box_set(tmp_path) / "images").rename(tmp_path / "Images")
    (tmp_path / "data.yaml").write_text("train: Images/train\nval: Images/val\nnames: [tank]")
    assert (
        load_boxes(tmp_path).summary("set")
        == "set: 1 boxes on 1 train pictures and 1 boxes on 1 val pictures, in 1 classes"
    )
    (tmp_path / "labels/val/a.txt").unlink()
    with pytest.raises(InputError, match=r"val split has no labels: .*labels/val/a\.txt"):
        load_boxes(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.json", {"a.png": list(SAID)}),
        ("mine.json", {"data": [{"img": "a", "sentences": [{"raw": text} for text in SAID]}]}),
        ("mine.json", {"annotations": [{"image_id": "a.png", "caption": text} for text in SAID]}),
        ("mine.json", {"file": {"0": "a.png", "1": "a.png"}, "caption": dict(enumerate(SAID))}),
        ("mine.json", "\n".join(json.dumps({"file": "a.png", "caption": text}) for text in SAID)),
        ("Captions.TXT", "image|comment_number|comment\n" + "".join(f"a.png|0|{text}\n" for text in SAID)),
        ("flickr.tsv", f"raw\tsentids\tfilename\n{json.dumps(SAID)}\t[0, 1]\ta.png"),
        ("a.caption", "\n".join(SAID)),
    ],
)
def test_other_common_tables(tmp_path, name, content):
    (pictures(tmp_path, "a.png") / name).write_text(content if isinstance(content, str) else json.dumps(content))
    assert [sample.captions for sample in load_captions(tmp_path).samples] == [SAID]


@pytest.mark.parametrize("tables", ["{}/captions.csv", "{}.csv", "my_{}_set.csv"])
def test_a_table_for_each_split(tmp_path, tables):
    for split in ("train", "val"):
        name = "0.png" if "/" in tables else f"{split}/0.png"
        (pictures(tmp_path, f"{split}/0.png") / tables.format(split)).write_text(f"file,caption\n{name},a {split}")
    assert {(s.split, *s.captions) for s in load_captions(tmp_path).samples} == {("train", "a train"), ("val", "a val")}


def test_a_class_has_one_spelling_and_an_empty_row_still_gives_its_split_and_scene(tmp_path):
    pictures(tmp_path, "b.png", "c.png")
    rows = [["a.png", "", "Test", "parking lot"], ["a.png", "cars", "", ""], ["b.png", "cars", "", "Parking_Lot."]]
    data = table(tmp_path, ["file", "caption", "split", "scene"], *rows, ["c.png", "cars", "", "parking lot"])
    assert [(s.split, s.scene) for s in data.samples] == [("test", "parking lot"), *[("train", "parking lot")] * 2]


def test_a_spreadsheet_is_named_as_one(tmp_path):
    (pictures(tmp_path, "a.png") / "captions.xlsx").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"captions\.xlsx is not a text table: save it as CSV"):
        load_captions(tmp_path)


def test_the_name_of_a_set_s_own_folder_is_no_split(tmp_path):
    assert table(tmp_path / "test", ["file", "caption"], ["a.png", "a plane"]).held_out
