import json
import unicodedata

import pytest
from fixtures import noise, real_data
from PIL import Image

from rsic_core import InputError
from rsic_lab.datasets import load_captions

CLEAN = 'file,caption\nimgs/café.png,"A café, by a road"\nimgs/b.png,Two planes\nimgs/b.png,An airport\n'
EXPECTED = {"imgs/café.png": ("A café, by a road",), "imgs/b.png": ("Two planes", "An airport")}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "imgs").mkdir()
    for name in EXPECTED:
        Image.fromarray(noise()).save(tmp_path / name)

    def load(content, name="mine.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_captions(tmp_path)

    return load


def captions(data):
    return {sample.name: sample.captions for sample in data.samples}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("file,caption", "File Name; CAPTION").replace("png,", "png;"),
        "My captions, March\n\n" + CLEAN.replace("\nimgs/b", "\n,\n\nimgs/b"),
        CLEAN.replace("imgs/", "C:\\Users\\me\\imgs\\"),
        CLEAN.replace("imgs/", "").replace("b.png", "B.PNG"),
        CLEAN.replace("imgs/café", unicodedata.normalize("NFD", "imgs/café")),
        'image\tcaption 1\tcaption 2\ncafé.png\t"A café, by a road"\t\nb.png\tTwo planes\tAn airport',
    ],
)
def test_a_csv_as_people_save_it_equals_the_clean_one(read, text):
    assert captions(read(text)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace('"', ""), "line 2, has more cells"),
        (CLEAN.replace('road"', "road"), "misplaced quote"),
        (CLEAN.replace("caption", "stuff"), "needs a header row"),
        ("file,caption,split\nb.png,x,train\nb.png,y,test", "both the train and the test"),
        ("file,caption,split\nb.png,x,later", "use train, val or test"),
        ("file,caption\nother/b.png,x", "missing: other/b.png"),
    ],
)
def test_an_ambiguous_csv_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_missing_pictures_and_empty_captions_are_named(read):
    data = read(CLEAN + "gone.png,A road\nimgs/b.png, .\n")
    assert captions(data) == EXPECTED
    assert "Missing pictures, left out (1): gone.png" in data.summary()
    assert "Empty captions, left out (1): imgs/b.png" in data.summary()


def test_json_lines_coco_and_flickr30k(read, tmp_path):
    rows = "\n".join(json.dumps({"file": name, "captions": texts}) for name, texts in EXPECTED.items())
    assert captions(read(rows, "mine.jsonl")) == EXPECTED
    tokens = "".join(f"{name[5:]}#{n}\t{text}\n" for name, texts in EXPECTED.items() for n, text in enumerate(texts))
    assert captions(read(tokens, "results_20130124.token")) == EXPECTED
    coco = {
        "images": [{"id": 7 + n, "file_name": name[5:]} for n, name in enumerate(EXPECTED)],
        "annotations": [
            {"image_id": 7 + n, "caption": text} for n, texts in enumerate(EXPECTED.values()) for text in texts
        ],
    }
    data = read(json.dumps(coco), "annotations/captions_val2017.json")
    assert captions(data) == EXPECTED
    assert [sample.id for sample in data.split("val")] == ["7", "8"]


def test_a_hub_data_set(tmp_path, monkeypatch):
    """The real library reads a local Parquet file in place of the download."""
    datasets = pytest.importorskip("datasets")
    rows = {"filename": ["a.png"], "captions": [["one", "two"]], "image": [Image.fromarray(noise())]}
    datasets.Dataset.from_dict(rows).to_parquet(tmp_path / "valid.parquet")
    loaded = datasets.DatasetDict(
        valid=datasets.Dataset(pytest.importorskip("pyarrow.parquet").read_table(tmp_path / "valid.parquet"))
    )
    monkeypatch.setattr(datasets, "load_dataset", {"someone/pictures": loaded}.get)
    (sample,) = load_captions("someone/pictures").split("val")
    assert sample.captions == ("one", "two")
    assert Image.open(sample.path).size == (64, 64)


@pytest.mark.parametrize(
    ("name", "sizes", "missing", "scenes"),
    [
        ("UCM_captions", [1680, 210, 210], 0, 21),
        ("RSICD", [8734, 1094, 1093], 0, 31),
        ("layouts/NWPU", [24, 8, 8], 0, 4),
        ("layouts/Flickr8k", [24, 6, 6], 1, 1),
        ("layouts/Sydney_captions", None, 604, 1),
    ],
)
def test_published_sets_are_read_as_distributed(name, sizes, missing, scenes):
    data = load_captions(real_data(name))
    assert sizes is None or [len(data.split(split)) for split in ("train", "val", "test")] == sizes
    assert len(data.missing) == missing
    assert len({sample.scene for sample in data.samples}) == scenes
