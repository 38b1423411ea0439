"""Decoded pixels, upright and in 8-bit RGB."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from rsic_core.errors import InputError
from rsic_core.imagery.georeference import Georeference

Box = tuple[float, float, float, float]  # x0, y0, x1, y1
Window = tuple[int, int, int, int]  # the same, in whole pixels

GREY = 128  # stands for no data and for covered regions


def corners_of(box: Box) -> list[tuple[float, float]]:
    x0, y0, x1, y1 = box
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def nothing_to_describe(name: str) -> InputError:
    return InputError(f"There is nothing to describe in {name}: it is one colour or holds no data.")


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: np.ndarray  # (rows, columns, 3) uint8; a reduced copy if the source is very large
    width: int  # in the source's own pixels, which boxes use
    height: int
    name: str = "picture"
    notes: tuple[str, ...] = ()  # what the reader did to the pixels, as sentences
    coverage: float = 1.0  # the share of pixels that hold data
    georeference: Georeference | None = None
    covers: tuple[Box, ...] = ()  # regions that were painted grey on request

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def is_blank(self) -> bool:
        channels: tuple = Image.fromarray(self.pixels).getextrema()
        return self.coverage == 0 or all(high - low <= 2 for low, high in channels)

    def checked(self) -> Picture:
        if self.is_blank:
            raise nothing_to_describe(self.name)
        return self

    def resized(self, width: int, height: int) -> np.ndarray:
        return np.asarray(Image.fromarray(self.pixels).resize((width, height), Image.Resampling.BICUBIC))

    def to_jpeg(self, max_side: int = 1024) -> bytes:
        image = Image.fromarray(self.pixels)
        image.thumbnail((max_side, max_side))
        image.save(buffer := io.BytesIO(), "JPEG", quality=88)
        return buffer.getvalue()

    def to_data_url(self, max_side: int = 1024) -> str:
        return "data:image/jpeg;base64," + base64.b64encode(self.to_jpeg(max_side)).decode()
