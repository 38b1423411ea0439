"""Rows of parked cars, pasted together from labelled ones. Box sets seldom label cars that stand close together."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from rsic_core.imagery import read_picture
from rsic_lab.datasets.boxes import BoxSample

_LENGTH, _WIDTH = 40, 18  # of a car while a row is put together
_FINAL_LENGTHS = (9, 36)  # pixels in the crop


def cut_out_cars(samples: Sequence[BoxSample], number: int) -> list[Image.Image]:
    """Cars of class `number` that lie along an axis, so that their box holds little else. They are turned upright."""
    mask = Image.new("L", (_WIDTH, _LENGTH))
    ImageDraw.Draw(mask).rounded_rectangle((1, 1, _WIDTH - 2, _LENGTH - 2), 5, 255)
    mask, cars = mask.filter(ImageFilter.GaussianBlur(0.8)), []
    for sample in (sample for sample in samples if number in sample.classes):
        image = Image.fromarray(read_picture(sample.path).pixels)
        for box in sample.boxes[sample.classes == number] * np.tile(image.size, 2):
            car = image.crop(tuple(box))
            if 1.7 < max(car.size) / max(1, min(car.size)) < 2.8:
                car = car.transpose(Image.Transpose.TRANSPOSE) if car.width > car.height else car
                cars.append(car.resize((_WIDTH, _LENGTH), Image.Resampling.BICUBIC))
                cars[-1].putalpha(mask)
    return cars


def park_cars(ground: Image.Image, cars: Sequence[Image.Image], random: np.random.Generator) -> np.ndarray:
    """Paint a car park onto the picture. Returns its cars' boxes, as fractions of the picture."""
    zoom = np.exp(random.uniform(*np.log(_FINAL_LENGTHS))) / _LENGTH
    pitch, aisle = random.uniform(0.95, 1.4) * _WIDTH, random.uniform(0.6, 1.6) * _LENGTH
    together, taken = random.integers(1, 3), random.uniform(0.45, 1)  # rows stand alone or nose to nose
    columns, rows = random.integers(5, 20), random.integers(1, 5)
    size = np.ceil([(columns + 2) * pitch, (rows + 0.6) * _LENGTH + (rows - 1) // together * aisle]).astype(int)
    asphalt = random.uniform(50, 190) + random.normal(0, 5, 3) + random.normal(0, 6, (*size[::-1] // 8, 1))
    park = Image.fromarray(asphalt.clip(0, 255).astype(np.uint8)).resize(tuple(size)).convert("RGBA")
    sun, painted, centres = random.integers(-4, 5, 2), random.random() < 0.5, []
    for row, column in np.ndindex(rows, columns):
        x, y = (column + 1) * pitch, (row + 0.3) * _LENGTH + row // together * aisle
        if painted:
            ImageDraw.Draw(park).line((x - 1, y, x - 1, y + _LENGTH), (215, 215, 215))
        if random.random() < taken:
            car = cars[int(random.integers(len(cars)))].rotate(180 * int(random.integers(2)))
            place = np.round([x + random.normal(0, 0.7), y + random.normal(0, 2)]).astype(int)
            park.paste((30, 33, 40, 255), tuple(place + sun), car)
            park.alpha_composite(ImageEnhance.Contrast(car).enhance(random.uniform(1, 1.8)), place.tolist())
            centres.append(place + np.array([_WIDTH, _LENGTH]) / 2)

    angle = random.choice([random.uniform(0, np.pi), random.integers(2) * np.pi / 2 + random.normal(0, 0.05)])
    park = park.rotate(np.degrees(angle), Image.Resampling.BILINEAR, expand=True)
    park = park.resize((round(park.width * zoom), round(park.height * zoom)), Image.Resampling.LANCZOS)
    corner = (random.uniform(0.25, 0.75, 2) * ground.size - np.divide(park.size, 2)).astype(int)
    ground.paste(park, tuple(corner), park)
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    middles = (np.reshape(centres, (-1, 2)) - size / 2) @ turn + corner + np.divide(park.size, 2)
    half = 0.47 * np.array([_WIDTH, _LENGTH]) @ np.abs(turn)
    return np.hstack([middles - half, middles + half]) / np.tile(ground.size, 2)
