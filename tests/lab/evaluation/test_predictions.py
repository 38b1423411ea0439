import json
from pathlib import Path

import pytest

from rsic_core import InputError
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.predictions import read_predictions
from rsic_lab.evaluation.selection import Slice

SAMPLES = [Sample("7", "in/b.png", "b", (), "val"), Sample("8", "in/9.png", "9", (), "val")]
OWN_JSON = '{"file": "/far/in/b.png", "caption": "a field", "words": [{"probability": 0.25}, {"probability": 1}]}'
PANDAS = {"file": {"0": "b.png"}, "caption": {"0": "a field"}, "confidence": {"0": 0.5}}


@pytest.fixture
def read(tmp_path):
    def reading(name, text, samples=SAMPLES):
        (tmp_path / name).write_text(text)
        return {s.name: (p.caption, p.confidence) for s, p in read_predictions(tmp_path / name, samples).items()}

    return reading


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '[{"file": "b.png", "caption": "a field", "confidence": 0.5}]'),
        ("a.json", '[{"image_id": 7.0, "caption": "a  field", "confidence": 0.5}]'),
        ("a.json", '{"annotations": [{"id": 8, "image_id": 7, "caption": "a field", "confidence": 0.5}]}'),
        ("a.json", '{"b.png": {"caption": ["a field"], "conf": 0.5}}'),
        ("a.json", json.dumps(PANDAS)),
        ("a.json", '{"file": "x", "error": "no"}\n{"file": "9.png", "tiles": [{}]}\n' + OWN_JSON),
        ("a.jsonl", OWN_JSON),
        ("a.csv", "\ufeffFile;Reference;Caption;Confidence\r\nC:\\set\\in\\b.png;no;a field;0,5\r\n"),
        ("a.csv", "id,image,reference,prediction,confidence\n8,b,no,a field,50%\n"),
        ("a.csv", "file;caption;confidence\nb.png;a field;50,0 %\n"),
        ("A.TSV", "image_id\tcaption\tgenerated_text\tprob\nb\tno\ta field\t.5\n"),
    ],
)
def test_any_table_gives_the_caption_and_its_confidence(read, name, text):
    assert read(name, text) == {"in/b.png": ("a field", 0.5)}


def test_a_number_names_a_file_only_where_pictures_have_no_ids_of_their_own(read):
    plain = [Sample("0009.jpg", "0009.jpg", "9", (), "val")]
    assert read("a.json", '[{"image_id": 9, "caption": "x"}]', plain) == {"0009.jpg": ("x", None)}
    with pytest.raises(InputError, match=r"1 not in this set \(9\)"):
        read("a.json", '[{"image_id": 9, "caption": "x"}]')


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "file,reference\nb.png,a field", "one named 'caption'"),
        ("a.csv", "file,caption 1,caption 2\nb.png,x,y", "line 2, needs one caption"),
        ("a.csv", "file,caption,confidence\nb.png,x,high", "line 2, has a confidence 'high'"),
        ("a.csv", "file;caption;confidence\nb.png;x;1,234", "has a confidence '1,234'"),
        ("a.jsonl", '{"file": "b.png", "caption": "x"}\n\n{"file": ', "line 3, is not valid JSON"),
        ("a.jsonl", "", "holds no caption"),
    ],
)
def test_what_is_unclear_is_refused_by_its_place(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize(("key", "name"), [("1", "2.tif"), ("1.tif", "1.tif"), ("lake", "a/lake.jpg"), ("7", "7.png")])
def test_a_slice_names_pictures_as_predictions_do(key, name):
    ids = {"1.tif": "0", "2.tif": "1", "a/lake.jpg": "2", "7.png": "7.png"}
    samples = [Sample(own, file, Path(file), (), "val") for file, own in ids.items()]
    assert [sample.name for sample in Slice(ids=[key]).of(samples, "The set")] == [name]
