import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rsic_core.errors import InputError
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.training.moored_ships import HULLS, outline, write_moored_ships


def test_a_turned_copy_s_box_stays_on_its_ship(tmp_path):
    hull = (0.2, 0.15, 0.7, 0.45, 0.1)
    image = Image.new("RGB", (300, 300), (10, 30, 40))
    ImageDraw.Draw(image).polygon([tuple(point) for point in outline(*hull) * 300], (255, 255, 255))
    image.save(tmp_path / "port.png")
    rows = [f"{split},port.png,{','.join(map(str, hull))}" for split in ("train", "val")]
    (tmp_path / "hulls.csv").write_text("\n".join(["split,picture,x0,y0,x1,y1,beam", *rows]))
    write_moored_ships(tmp_path, tmp_path / "ships", tmp_path / "hulls.csv")
    ships = load_boxes(tmp_path / "ships")
    assert (ships.names, len(ships.train), len(ships.val)) == (["ship"], 12, 1)
    for sample in (*ships.train, *ships.val):
        white = Image.open(sample.path).convert("L").point(lambda level: 255 * (level > 180))
        np.testing.assert_allclose(np.divide(white.getbbox(), white.width), sample.boxes[0], atol=0.01)


def test_another_box_set_is_not_overwritten(tmp_path):
    (tmp_path / "data.yaml").write_text("names: [plane]")
    with pytest.raises(InputError, match="not an empty folder"):
        write_moored_ships(tmp_path, tmp_path)
    assert (tmp_path / "data.yaml").read_text() == "names: [plane]"


def test_the_labelled_ships_are_checked_on_another_sensor():
    rows = list(csv.DictReader(HULLS.read_text().splitlines()))
    assert {(row["split"], row["picture"].partition("/")[0]) for row in rows} == {
        ("train", "RSICD"),
        ("val", "airbus_tanks"),
    }
