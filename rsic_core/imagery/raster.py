"""Opens picture files safely and reads them upright, whole or by windows."""

import math
import os
import re
import struct
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import rasterio
from affine import Affine
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from rsic_core.errors import InputError
from rsic_core.imagery.colour import Colouring
from rsic_core.imagery.georeference import Georeference
from rsic_core.imagery.picture import Picture

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray | Picture

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".webp", ".bmp", ".gif")
MAX_PIXELS = 2_500_000_000
MAX_STREAMED_PIXELS = 150_000_000  # formats that have to be decoded from their start
MAX_BANDS = 512
MAX_BLOCK_BYTES = 1 << 29  # GDAL decodes a whole strip or tile at once
MAX_SIDE = 2048  # a larger read is reduced to this

# Other drivers, such as VRT and WMS, follow references to files and addresses.
_DRIVERS = ["GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "GIF"]
_GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # no sidecar files
    "GDAL_PAM_ENABLED": False,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # this shortcut does not notice a cut-off PNG
    "GDAL_CACHEMAX": 128 << 20,
}
_STRICT = _GDAL | {"GDAL_ERROR_ON_LIBJPEG_WARNING": True}  # a damaged JPEG would otherwise end in grey
_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)  # libjpeg's words for lost pixels
_EXIF_READERS: dict[str, Callable[..., Image.Image]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
}
# EXIF orientation -> mirror the stored columns, mirror the stored rows, then transpose
_TURNS = {2: (1, 0, 0), 3: (1, 1, 0), 4: (0, 1, 0), 5: (0, 0, 1), 6: (0, 1, 1), 7: (1, 1, 1), 8: (1, 0, 1)}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class Raster:
    """An open picture file. Sizes, windows and coordinates are those of the upright picture."""

    def __init__(self, path: str | os.PathLike[str], bands: Sequence[int] | None = None) -> None:
        path = Path(path)
        self.name = path.name
        self._lock = threading.Lock()  # a GDAL dataset serves one thread at a time
        if not os.path.isfile(path):
            raise InputError(f"There is no file named {path}.")
        if not os.access(path, os.R_OK):
            raise InputError(f"There is no permission to read {self.name}.")
        target = str(path.resolve())
        if re.search("[\ud800-\udfff]", f"{path}{target}"):  # bytes that Python could not decode
            raise InputError(f"The path {path} is not UTF-8 text: rename the file or its folder.")
        self._settings = _GDAL if _has_harmless_quirk(target) else _STRICT
        with self._gdal("is not a picture in a format that can be read (TIFF, PNG, JPEG, JPEG 2000, WebP, BMP or GIF)"):
            self._source = source = DatasetReader(target, driver=_DRIVERS)
            self._check_limits()
            self._pages = _band_pages(source)
        self._bands, self.band_count = bands, source.count * len(self._pages)
        self._turn = mirror_x, mirror_y, transpose = _TURNS.get(_orientation(path, source.driver), (0, 0, 0))
        self.height, self.width = source.shape[::-1] if transpose else source.shape
        self._to_stored = (
            Affine.translation(mirror_x * source.width, mirror_y * source.height)
            @ Affine.scale(1 - 2 * mirror_x, 1 - 2 * mirror_y)
            @ (Affine.permutation() if transpose else Affine.identity())
        )
        self.georeference = Georeference.of(source, self._to_stored)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for page in self._pages:
            page.close()

    def read(
        self, box: tuple[int, int, int, int] | None = None, max_side: int = MAX_SIDE, quick: bool = False
    ) -> Picture:
        """A window, or everything. Past `max_side`, pixels are averaged, or with `quick` just sampled."""
        x0, y0, x1, y1 = box or (0, 0, self.width, self.height)
        (left, right), (top, bottom) = map(
            sorted, zip(self._to_stored @ (x0, y0), self._to_stored @ (x1, y1), strict=True)
        )
        window = Window(left, top, right - left, bottom - top)
        scale = min(1, max_side / max(window.width, window.height))
        shape = (math.ceil(window.height * scale), math.ceil(window.width * scale))
        with self._gdal("is damaged or cut short"):
            pixels, valid = self._colouring.read(window, shape, quick and scale < 0.2)
        mirror_x, mirror_y, transpose = self._turn
        pixels = pixels[:: 1 - 2 * mirror_y, :: 1 - 2 * mirror_x]
        notes, coverage = self.notes, float(valid.mean())
        if coverage < 0.995:
            notes.append(f"{1 - coverage:.0%} of the picture has no data and is shown grey.")
        upright = np.ascontiguousarray(pixels.swapaxes(0, 1) if transpose else pixels)
        metres = self.georeference.metres_per_pixel if self.georeference else None
        return Picture(upright, x1 - x0, y1 - y0, self.name, tuple(notes), coverage, metres)

    @property
    def notes(self) -> list[str]:
        """What is done to the file's pixels, as sentences."""
        with self._gdal("is damaged or cut short"):
            notes = list(self._colouring.notes)
            if (pages := len(self._source.subdatasets)) > len(self._pages):
                notes.append(f"Only the first of the file's {pages} pages is shown.")
        return notes + ["The picture was turned upright as its EXIF tag says."] * any(self._turn)

    @cached_property
    def _colouring(self) -> Colouring:
        return Colouring.of(self._pages, self._bands, self.name)

    @contextmanager
    def _gdal(self, failure: str) -> Iterator[None]:
        try:
            with self._lock, rasterio.Env(**self._settings):
                yield
        except (RasterioError, CPLE_BaseError) as error:
            raise InputError(f"{self.name} {failure}.") from error

    def _check_limits(self) -> None:
        source = self._source
        limit = MAX_PIXELS if source.driver in ("GTiff", "JP2OpenJPEG") else MAX_STREAMED_PIXELS
        if source.width * source.height > limit:
            raise InputError(
                f"{self.name} is {source.width:,} x {source.height:,} pixels, "
                f"and the limit for its format is {limit // 10**6:,} megapixels."
            )
        if not 1 <= source.count <= MAX_BANDS:
            raise InputError(f"{self.name} has {source.count} bands, and the limit is {MAX_BANDS}.")
        if "complex" in source.dtypes[0]:
            raise InputError(f"{self.name} holds complex numbers: convert it to amplitude first.")
        if math.prod(source.block_shapes[0]) * source.count * np.dtype(source.dtypes[0]).itemsize > MAX_BLOCK_BYTES:
            raise InputError(f"{self.name} is stored in blocks of over {MAX_BLOCK_BYTES >> 20} MB: save it tiled.")
        if source.tags(ns="OVERVIEWS"):
            raise InputError(f"{self.name} refers to another file for its overviews, which is not allowed.")


def _has_harmless_quirk(path: str) -> bool:
    """Whether this is a JPEG at whose header libjpeg warns, though it decodes it exactly."""
    with open(path, "rb") as file:
        if file.read(2) != b"\xff\xd8":
            return False
    try:
        with rasterio.Env(**_STRICT), DatasetReader(path, driver=["JPEG"]) as source:
            source.read(1, window=Window(0, 0, 1, 1))
    except (RasterioError, CPLE_BaseError) as error:
        if not _DAMAGE.search("".join(traceback.format_exception(error))):
            with suppress(OSError, SyntaxError), JpegImagePlugin.JpegImageFile(path) as image:
                image.draft("L", (1, 1))
                return image.load() is not None  # GDAL hears only the first warning, so Pillow checks that it is whole
    return False


def _band_pages(source: DatasetReader) -> list[DatasetReader]:
    """A TIFF's pages if each is one band of the same picture, else the first alone."""
    if source.count > 1 or not 1 < len(source.subdatasets) <= MAX_BANDS:
        return [source]
    pages = [source, *(DatasetReader(name, driver=["GTiff"]) for name in source.subdatasets[1:])]
    return pages if len({(page.shape, page.dtypes, *page.block_shapes) for page in pages}) == 1 else [source]


def _orientation(path: Path, driver: str) -> int:
    """GDAL does not report this tag for every format, so Pillow reads it from the header."""
    exif = Image.Exif()
    with path.open("rb") as file, suppress(OSError, SyntaxError, ValueError, struct.error):
        if driver == "GTiff":
            exif.load_from_fp(file)
        elif driver in _EXIF_READERS:
            exif.load(_EXIF_READERS[driver](file).info.get("exif", b""))
        return exif.get(ExifTags.Base.Orientation, 1)
    return 1


def read_picture(image: ImageLike, bands: Sequence[int] | None = None) -> Picture:
    """Decode a path, a PIL image or an HxWx3 uint8 array."""
    if isinstance(image, Picture):
        if bands is not None:
            raise InputError(f"The bands of {image.name} were chosen when it was read.")
        return image
    if isinstance(image, str | os.PathLike):
        with Raster(image, bands) as raster:
            return raster.read()
    if isinstance(image, Image.Image):
        try:
            image = ImageOps.exif_transpose(image)
        except OSError as error:
            raise InputError("The picture is damaged or cut short.") from error
        if 0 in image.size:
            raise InputError("The picture has no pixels.")
        if (
            image.mode != "RGB" or image.has_transparency_data or bands is not None
        ):  # depth and transparency get the same treatment as in a file
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "picture")
                if image.mode[0] in "IF":
                    image.save(path, "TIFF", compression="raw")
                else:
                    image.convert("RGBA").save(path, "PNG", compress_level=0, exif=b"")
                return read_picture(path, bands)
        image = np.asarray(image)
    if not isinstance(image, np.ndarray):
        raise InputError(f"Give a path, a PIL image or an array, not {type(image).__name__}.")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"An array must be height x width x 3 of uint8, not {image.shape} of {image.dtype}.")
    if bands is not None:
        return read_picture(Image.fromarray(image), bands)
    return Picture(image.copy(), image.shape[1], image.shape[0])
