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
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from PIL import ExifTags, Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsic_core.errors import InputError
from rsic_core.files import StrPath
from rsic_core.imagery.colour import Colouring
from rsic_core.imagery.georeference import Georeference
from rsic_core.imagery.picture import Picture, Window

Bands = Sequence[int]  # red, green and blue, or one for grey; numbered from 1
ImageLike = StrPath | Image.Image | np.ndarray | Picture

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k", ".webp", ".bmp", ".gif")
MAX_PIXELS = 2_500_000_000
MAX_STREAMED_PIXELS = 150_000_000  # formats that have to be decoded from their start
MAX_BANDS = 512
MAX_BLOCK_BYTES = 1 << 29  # GDAL decodes a whole strip or tile at once
MAX_SIDE = 2048  # a larger read is reduced to this

_FORMATS = "TIFF, PNG, JPEG, JPEG 2000, WebP, BMP or GIF"
_DRIVERS = ["GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "GIF"]  # others, such as VRT, open files and URLs
_GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # no sidecar files
    "GDAL_PAM_ENABLED": False,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # this shortcut does not notice a cut-off PNG
    "GDAL_CACHEMAX": 128 << 20,
}
_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)  # libjpeg's words for lost pixels
_EXIF_READERS: dict[str, Callable] = {"JPEG": JpegImageFile, "PNG": PngImageFile, "WEBP": WebPImageFile}
# EXIF orientation -> mirror the stored columns, mirror the stored rows, then transpose
_TURNS = {2: (1, 0, 0), 3: (1, 1, 0), 4: (0, 1, 0), 5: (0, 0, 1), 6: (0, 1, 1), 7: (1, 1, 1), 8: (1, 0, 1)}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@dataclass(eq=False, repr=False)
class Raster(AbstractContextManager["Raster"]):
    """An open picture file. Sizes, windows and coordinates are those of the upright picture."""

    name: str
    width: int
    height: int
    georeference: Georeference | None
    _pages: list[DatasetReader]  # one, or one for each band
    _bands: Bands | None
    _turn: tuple[int, int, int]
    _to_stored: Affine
    _strict: bool
    _lock: threading.Lock = field(default_factory=threading.Lock)  # a GDAL dataset serves one thread at a time

    @classmethod
    def open(cls, path: StrPath, bands: Bands | None = None) -> Raster:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Give a file's path, not {type(path).__name__}.")
        if not (os.path.isfile(path := Path(path)) and os.access(path, os.R_OK)):
            raise InputError(f"There is no {'permission to read' if os.path.isfile(path) else 'file named'} {path}.")
        if re.search("[\ud800-\udfff]", f"{path}{path.resolve()}"):  # bytes that Python could not decode
            raise InputError(f"The path {path} is not UTF-8 text: rename the file or its folder.")
        strict = not _has_harmless_quirk(path.resolve())
        with _gdal(f"{path.name} is not a picture in a format that can be read ({_FORMATS}).", strict):
            _check_limits(source := DatasetReader(str(path.resolve()), driver=_DRIVERS), path.name)
            pages = _band_pages(source)
        turn = mirror_x, mirror_y, transpose = _TURNS.get(_orientation(path, source.driver), (0, 0, 0))
        mirror = Affine(1 - 2 * mirror_x, 0, mirror_x * source.width, 0, 1 - 2 * mirror_y, mirror_y * source.height)
        to_stored = mirror @ Affine.permutation() if transpose else mirror
        width, height = source.shape if transpose else source.shape[::-1]
        return cls(path.name, width, height, Georeference.of(source, to_stored), pages, bands, turn, to_stored, strict)

    def __exit__(self, *_: object) -> None:
        for page in self._pages:
            page.close()

    def read(self, box: Window | None = None, max_side: int = MAX_SIDE, quick: bool = False) -> Picture:
        """A window, or everything. Past `max_side`, pixels are averaged, or with `quick` just sampled."""
        x0, y0, x1, y1 = box or (0, 0, self.width, self.height)
        columns, rows = np.sort([self._to_stored @ (x0, y0), self._to_stored @ (x1, y1)], 0).T.tolist()
        window = rasterio.windows.Window.from_slices(rows, columns)
        scale = min(1, max_side / max(window.width, window.height))
        shape = (math.ceil(window.height * scale), math.ceil(window.width * scale))
        with self._lock, _gdal(f"{self.name} is damaged or cut short.", self._strict):
            pixels, valid = self._colouring.read(window, shape, quick and scale < 0.2)
        mirror_x, mirror_y, transpose = self._turn
        pixels = pixels[:: 1 - 2 * mirror_y, :: 1 - 2 * mirror_x]
        notes, coverage = self.notes, float(valid.mean())
        if coverage < 0.995:
            notes.append(f"{1 - coverage:.0%} of the picture has no data and is shown grey.")
        upright = np.ascontiguousarray(pixels.swapaxes(0, 1) if transpose else pixels)
        place = (whole := self.georeference) and replace(whole, transform=whole.transform @ Affine.translation(x0, y0))
        return Picture(upright, x1 - x0, y1 - y0, self.name, tuple(notes), coverage, place)

    @property
    def band_count(self) -> int:
        return self._pages[0].count * len(self._pages)

    @property
    def notes(self) -> list[str]:
        with self._lock, _gdal(f"{self.name} is damaged or cut short.", self._strict):
            notes = list(self._colouring.notes)
            if (pages := len(self._pages[0].subdatasets)) > len(self._pages):
                notes.append(f"Only the first of the file's {pages} pages is shown.")
        return [*notes, "The picture was turned upright as its EXIF tag says."] if any(self._turn) else notes

    @cached_property
    def _colouring(self) -> Colouring:
        return Colouring.of(self._pages, self._bands, self.name)


@contextmanager
def _gdal(failure: str, strict: bool) -> Iterator[None]:
    try:
        with rasterio.Env(**_GDAL, GDAL_ERROR_ON_LIBJPEG_WARNING=strict):  # a damaged JPEG would otherwise end in grey
            yield
    except (RasterioError, CPLE_BaseError) as error:
        raise InputError(failure) from error


def _check_limits(source: DatasetReader, name: str) -> None:
    limit = MAX_PIXELS if source.driver in ("GTiff", "JP2OpenJPEG") else MAX_STREAMED_PIXELS
    if source.width * source.height > limit:
        size = f"{source.width:,} x {source.height:,} pixels"
        raise InputError(f"{name} is {size}, and the limit for its format is {limit // 10**6:,} megapixels.")
    if not 1 <= source.count <= MAX_BANDS:
        raise InputError(f"{name} has {source.count} bands, and the limit is {MAX_BANDS}.")
    if "complex" in source.dtypes[0]:
        raise InputError(f"{name} holds complex numbers: convert it to amplitude first.")
    if math.prod(source.block_shapes[0]) * source.count * np.dtype(source.dtypes[0]).itemsize > MAX_BLOCK_BYTES:
        raise InputError(f"{name} is stored in blocks of over {MAX_BLOCK_BYTES >> 20} MB: save it tiled.")
    if source.driver == "WEBP" and re.match(rb"(?s).{12}VP8X.{14}ANIM", np.fromfile(source.name, np.uint8, 34).data):
        raise InputError(f"{name} is an animated WebP: save one frame of it.")
    if source.tags(ns="OVERVIEWS"):
        raise InputError(f"{name} refers to another file for its overviews, which is not allowed.")


def _has_harmless_quirk(path: Path) -> bool:
    """Whether this is a JPEG at whose header libjpeg warns, though it decodes it exactly."""
    with suppress(OSError, SyntaxError, ValueError), JpegImageFile(path) as image:
        try:
            with _gdal("", strict=True), DatasetReader(str(path), driver=["JPEG"]) as source:
                source.read(1, window=((0, 1), (0, 1)))
        except InputError as error:
            image.draft("L", (1, 1))  # GDAL hears only the first warning, so Pillow checks that the file is whole
            return not _DAMAGE.search("".join(traceback.format_exception(error))) and image.load() is not None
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


def read_picture(image: ImageLike, bands: Bands | None = None) -> Picture:
    """Decode a path, a PIL image or an HxWx3 uint8 array."""
    if isinstance(image, Picture):
        if bands is not None:
            raise InputError(f"The bands of {image.name} were chosen when it was read.")
        return image
    if isinstance(image, str | os.PathLike):
        with Raster.open(image, bands) as raster:
            return raster.read()
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError(f"An array must be height x width x 3 of uint8, not {image.shape} of {image.dtype}.")
        image = Image.fromarray(image)
    if not isinstance(image, Image.Image):
        raise InputError(f"Give a path, a PIL image or an array, not {type(image).__name__}.")
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode == "RGB" and not image.has_transparency_data and bands is None and 0 not in image.size:
            return Picture(np.array(image), *image.size)
        with tempfile.TemporaryDirectory() as folder:  # depth, transparency and bands are treated as in a file
            path = Path(folder, "picture")
            if image.mode[0] in "IF":
                image.save(path, "TIFF", compression="raw")
            else:
                mode = "RGBA" if image.has_transparency_data else Image.getmodebase(image.mode).replace("P", "RGB")
                image.convert(mode).save(path, "PNG", compress_level=0, exif=b"")
            return read_picture(path, bands)
    except (OSError, SystemError) as error:
        raise InputError("The picture is empty, damaged or cut short.") from error
