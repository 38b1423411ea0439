"""Which bands of a file are shown, which pixels hold data, and their colours. It is decided once for a whole file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader
from rasterio.windows import Window

from rsic_core.errors import InputError
from rsic_core.imagery.picture import GREY
from rsic_core.imagery.stretch import Stretch, fill_values, fit_stretch

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_DESCRIBED = (r"^r$|\bred\b(?! edge)|\bb04\b", r"^g$|\bgreen\b|\bb03\b", r"^b$|\bblue\b|\bb02\b")  # B04 is Sentinel-2's
_OTHER_LIGHT = re.compile(r"infra|coastal|deep|ultra|green i\b")
# GDAL converts neither of these in a JPEG 2000. Its header names the space, and then each band's subsampling.
_JP2_SPACES = {"CMYK": rb"colr\x01..\0{3}\x0c", "YCbCr": rb"colr\x01..\0{3}\x12.*?\xffO\xffQ.{38}(.\x01\x01){3}"}
_SAMPLE_SIDE = 512

Pages = Sequence[DatasetReader]  # one, or one for each band
Shape = tuple[int, int]  # rows, columns


@dataclass(frozen=True)
class Colouring:
    pages: Pages
    bands: list[int]
    alpha: int | None  # the band that holds transparency
    opaque: float  # and its full value
    notes: tuple[str, ...]
    fills: Sequence[float] = ()  # values that mean no data, though no tag says so
    palette: np.ndarray | None = None
    stretch: Stretch | None = None
    space: str | None = None  # Pillow's name for it, where the bands are not red, green and blue

    @classmethod
    def of(cls, pages: Pages, chosen: Sequence[int] | None, name: str) -> Colouring:
        source = pages[0]
        shape = (min(source.height, _SAMPLE_SIDE), min(source.width, _SAMPLE_SIDE))
        if chosen is None and (space := _colour_space(source)):
            levels = Stretch(0, np.iinfo(source.dtypes[0]).max)
            return cls(pages, [1, 2, 3, 4] if space == "CMYK" else [1, 2, 3], None, 1, (), stretch=levels, space=space)
        bands, band_note = _choose_bands(pages, chosen, name)
        alpha, opaque, alpha_note = _transparency(source, bands, shape)
        plain, first = cls(pages, bands, alpha, opaque, (*band_note, *alpha_note)), min(bands[0], source.count)
        if source.colorinterp[first - 1] == ColorInterp.palette:
            palette = np.zeros((1 << 16, 4), np.uint8)
            for value, colour in source.colormap(first).items():
                palette[value] = colour
            return replace(plain, palette=palette, notes=(*plain.notes, "Colours come from the file's palette."))
        if source.dtypes[0] == "uint8":
            bits = int(source.tags(first, ns="IMAGE_STRUCTURE").get("NBITS", 8))
            return plain if bits == 8 else replace(plain, stretch=Stretch(0, 2**bits - 1))
        values, opacity = plain._values(None, shape, Resampling.nearest)
        fills = fill_values(values := values[opacity > 0])
        stretch = fit_stretch(values[~np.isin(values, fills).any(1)])
        notes = [f"The value {fill:.5g} stands apart from all others, and was taken for no data." for fill in fills]
        return replace(plain, fills=fills, stretch=stretch, notes=(*plain.notes, *notes, *filter(None, [stretch.note])))

    def read(self, window: Window | None, shape: Shape, sample: bool) -> tuple[np.ndarray, np.ndarray]:
        """RGB pixels (rows, columns, 3) and which of them hold data (rows, columns)."""
        source = self.pages[0]
        # GDAL weighs an average by the alpha band, so a near-infrared one must not take part. Nor must a fill.
        false_alpha = self.alpha is None and ColorInterp.alpha in source.colorinterp
        exact = sample or false_alpha or self.fills or self.palette is not None
        values, opacity = self._values(window, shape, Resampling.nearest if exact else Resampling.average)
        if self.palette is not None:
            colours = self.palette[values[..., 0]]
            values, opacity = colours[..., :3], opacity * (colours[..., 3] / 255)
        elif self.stretch:
            values = self.stretch(np.where(opacity[..., None] > 0, values, self.stretch.low))
        if self.space:
            values = np.asarray(Image.frombytes(self.space, shape[::-1], np.uint8(values).tobytes()).convert("RGB"))
        if self.palette is None and source.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES":
            values = 255 - values
        pixels = np.empty((*shape, 3), np.uint8)
        pixels[:] = values
        faded = opacity < 1
        pixels[faded] = (GREY + (pixels[faded] - np.float32(GREY)) * opacity[faded, None]).round()
        return pixels, opacity > 0

    def _values(self, window: Window | None, shape: Shape, resampling: Resampling) -> tuple[np.ndarray, np.ndarray]:
        """(rows, columns, bands), and each pixel's opacity from 0 to 1."""
        source, place = self.pages[0], {"window": window, "out_shape": shape}
        if len(self.pages) > 1:
            values = np.stack([self.pages[band - 1].read(1, resampling=resampling, **place) for band in self.bands])
        else:
            values = source.read(self.bands, resampling=resampling, **place)
        valid = np.isfinite(values).all(0) & ~np.isin(values, self.fills).any(0)
        if source.nodata is not None:
            tagged = [source.nodatavals[min(band, source.count) - 1] for band in self.bands]
            missing = np.array([band == value for band, value in zip(values, tagged, strict=True)])
            # In ordinary colour, one channel at the no-data value is an ordinary dark or bright pixel.
            valid &= ~(missing.all(0) if values.dtype == np.uint8 or source.driver == "PNG" else missing.any(0))
        if self.alpha:
            return values.transpose(1, 2, 0), valid * (source.read(self.alpha, **place) / self.opaque).clip(0, 1)
        if source.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            valid &= source.read_masks(1, **place) > 0
        return values.transpose(1, 2, 0), valid


def _colour_space(source: DatasetReader) -> str | None:
    header = np.fromfile(source.name, np.uint8, 1 << 16).tobytes() if source.driver == "JP2OpenJPEG" else b""
    named = (space for space, pattern in _JP2_SPACES.items() if re.search(pattern, header, re.DOTALL))
    return "CMYK" if ColorInterp.cyan in source.colorinterp else next(named, None)


def _choose_bands(pages: Pages, chosen: Sequence[int] | None, name: str) -> tuple[list[int], list[str]]:
    colours, count = pages[0].colorinterp, pages[0].count * len(pages)
    if chosen is not None:
        if np.shape(chosen) not in ((1,), (3,)) or not all(band in range(1, count + 1) for band in chosen):
            raise InputError(f"Choose one band or three, numbered from 1 to {count} for {name}.")
        bands, reason = list(map(int, chosen)), "as chosen"
    elif described := _described_bands(pages[0].descriptions):  # writers tag the first three as RGB unasked
        bands, reason = described, "as their descriptions say"
    elif all(colour in colours for colour in _RGB):
        bands, reason = [colours.index(colour) + 1 for colour in _RGB], "as the file declares"
        if count == 3 or colours[3:] == (ColorInterp.alpha,):
            return bands, []
    elif count == 1 or colours[1:] == (ColorInterp.alpha,) or colours[0] == ColorInterp.palette:
        return [1], []
    else:
        bands, reason = [1, 2, 3] if count >= 3 else [1], "because the file declares no colours"
    shown = "Bands {}, {} and {} of {} are red, green and blue" if len(bands) == 3 else "Band {} of {} is grey"
    note = f"{shown.format(*bands, count)}, {reason}."
    return bands, ["Each page is read as a band.", note] if len(pages) > 1 else [note]


def _described_bands(descriptions: Sequence[str | None]) -> list[int]:
    texts = [" ".join(re.sub(r"[\W_]|band", " ", (text or "").lower()).split()) for text in descriptions]
    if not re.search(r"\bb1\b", names := " ".join(texts)) or re.search(r"\bb(8a|9|1\d)\b", names):
        texts = [re.sub(r"\bb(\d)\b", r"b0\1", text) for text in texts]  # not Landsat 7, whose B1 is blue
    found = [
        [band for band, text in enumerate(texts, 1) if re.search(pattern, text) and not _OTHER_LIGHT.search(text)]
        for pattern in _DESCRIBED
    ]
    return [bands[0] for bands in found] if all(len(bands) == 1 for bands in found) else []


def _transparency(source: DatasetReader, bands: list[int], shape: Shape) -> tuple[int | None, float, list[str]]:
    """GeoTIFF writers tag any fourth band as alpha. Real transparency is nearly all clear or at its maximum."""
    if ColorInterp.alpha not in source.colorinterp:
        return None, 1, []
    band = source.colorinterp.index(ColorInterp.alpha) + 1
    if band not in bands:
        alpha = source.read(band, out_shape=shape)
        if source.driver not in ("GTiff", "JP2OpenJPEG"):
            return band, np.iinfo(alpha.dtype).max, []
        if np.mean((alpha == 0) | (alpha == alpha.max())) >= 0.8:
            return band, float(alpha.max()) or 1, []
    return None, 1, [f"Band {band} is tagged as transparency but looks like data, so it hides nothing."]
