import numpy as np
import pytest
from fixtures import COLOURS, colour_set
from PIL import Image
from tiny_matcher import tiny_matcher

from rsic_core import InputError
from rsic_lab import matching
from rsic_lab.matching import Matcher


@pytest.fixture
def folder(tmp_path):
    return tiny_matcher(tmp_path / "matcher")


@pytest.fixture
def pictures(tmp_path):
    return [colour_set(tmp_path / "set", 3, 0) / "0.png", tmp_path / "set/1.png", tmp_path / "set/2.png"]


def test_a_caption_fits_its_own_picture_best(folder, pictures, monkeypatch):
    monkeypatch.setenv("RSIC_MATCHER", str(folder))
    matcher, captions = Matcher.load(), [f"A {name} field is here." for name in COLOURS]
    seen = np.array([matcher.picture(path) for path in pictures])
    assert (seen @ matcher.texts(list(COLOURS)).T).argmax(0).tolist() == [0, 1, 2]
    assert matcher.fit(seen, captions).min() > matcher.fit(seen, captions[1:] + captions[:1]).max()


def test_a_text_s_embedding_does_not_depend_on_its_company(folder):
    matcher, texts = Matcher.load(str(folder)), ["red", "", "a blue field " * 50, "red", *map(str, range(20))]
    together = matcher.texts(texts)
    assert np.allclose(together, [matcher.texts([text])[0] for text in texts], atol=1e-5)
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert matcher.texts([]).shape == (0, 16)


def test_a_picture_is_read_once_and_a_cut_off_entry_is_made_again(folder, pictures, monkeypatch):
    matcher = Matcher.load(str(folder))
    first = matcher.picture(pictures[0])
    (entry,) = matcher.cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:140])
    assert (matcher.picture(pictures[0]) == first).all()
    monkeypatch.setattr(matching, "read_picture", None)
    assert (Matcher.load(str(folder)).picture(pictures[0].rename(pictures[1])) == first).all()


def test_what_cannot_be_used_is_named(folder, tmp_path):
    Image.new("RGB", (32, 32)).save(tmp_path / "black.png")
    for name in ("black.png", "absent.png"):
        with pytest.raises(InputError, match=name):
            Matcher.load(str(folder)).picture(tmp_path / name)
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be read"):
        Matcher.load(str(folder))
    weights.unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        Matcher.load(str(folder))
