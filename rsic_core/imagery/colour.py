"""Bands of any depth to natural-looking 8-bit RGB, decided once for a whole file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader
from rasterio.windows import Window

from rsic_core.errors import InputError
from rsic_core.imagery.picture import GREY

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLE_SIDE = 512
_PERCENTILES = (0.5, 99.5)
_IMBALANCE = 1.8  # in natural colour the brightest things are nearly white, so the bands reach like heights
_DARKEST_MEDIAN = 0.35  # linear radiance looks too dark without a gamma curve


class Colouring:
    """Which bands are shown, which pixels hold data, and how values map to 0..255."""

    def __init__(self, source: DatasetReader, bands: Sequence[int] | None, name: str) -> None:
        self._source = source
        self.notes: list[str] = []
        self._bands = self._choose_bands(bands, name)
        self._sample_shape = (min(source.height, _SAMPLE_SIDE), min(source.width, _SAMPLE_SIDE))
        self._alpha = self._find_transparency()
        self._palette: np.ndarray | None = None
        self._stretch: tuple[Any, Any, float] | None = None  # low, high, gamma
        first = self._bands[0]
        if source.colorinterp[first - 1] == ColorInterp.palette:
            self._palette = np.zeros((1 << 16, 4), np.uint8)
            for value, colour in source.colormap(first).items():
                self._palette[value] = colour
            self.notes.append("Colours come from the file's palette.")
        elif source.dtypes[0] != "uint8" or "NBITS" in source.tags(first, ns="IMAGE_STRUCTURE"):
            self._fit_stretch()

    def read(self, window: Window | None, shape: tuple[int, int], sample: bool) -> tuple[np.ndarray, np.ndarray]:
        """RGB pixels (rows, columns, 3) and which of them hold data (rows, columns)."""
        resampling = Resampling.average if self._palette is None and not sample else Resampling.nearest
        values, valid = self._values(window, shape, resampling)
        if self._palette is not None:
            colours = self._palette[values[..., 0]]
            values, valid = colours[..., :3], valid & (colours[..., 3] > 0)
        elif self._stretch:
            low, high, gamma = self._stretch
            level = (np.where(valid[..., None], values, low).astype(np.float32) - low) / (high - low)
            values = (level.clip(0, 1) ** gamma * 255).round()
        pixels = np.empty((*shape, 3), np.uint8)
        pixels[:] = values
        pixels[~valid] = GREY
        return pixels, valid

    def _values(
        self, window: Window | None, shape: tuple[int, int], resampling: Resampling
    ) -> tuple[np.ndarray, np.ndarray]:
        source, first = self._source, self._bands[0]
        # GDAL weighs an average by the alpha band, so a near-infrared one must not take part.
        if self._alpha is None and ColorInterp.alpha in source.colorinterp:
            resampling = Resampling.nearest
        values = source.read(self._bands, window=window, out_shape=shape, resampling=resampling)
        valid = np.isfinite(values).all(0)
        if source.nodata is not None:
            missing = values == source.nodata
            # In 8-bit colour one channel at the no-data value is an ordinary dark or bright pixel.
            valid &= ~(missing.all(0) if values.dtype == np.uint8 else missing.any(0))
        if self._alpha:
            valid &= source.read(self._alpha, window=window, out_shape=shape) > 0
        elif source.mask_flag_enums[first - 1] == [MaskFlags.per_dataset]:
            valid &= source.read_masks(first, window=window, out_shape=shape) > 0
        return values.transpose(1, 2, 0), valid

    def _choose_bands(self, chosen: Sequence[int] | None, name: str) -> list[int]:
        colours, count = self._source.colorinterp, self._source.count
        if chosen:
            if len(chosen) not in (1, 3) or not all(1 <= band <= count for band in chosen):
                raise InputError(f"Choose one band or three, numbered from 1 to {count} for {name}.")
            bands, reason = list(chosen), "as chosen"
        elif all(colour in colours for colour in _RGB):
            bands, reason = [colours.index(colour) + 1 for colour in _RGB], "as the file declares"
            if count == 3 or colours[3:] == (ColorInterp.alpha,):
                return bands
        elif count == 1 or colours[1:] == (ColorInterp.alpha,):
            return [1]
        else:
            bands, reason = [1, 2, 3] if count >= 3 else [1], "because the file declares no colours"
        shown = "Bands {}, {} and {} of {} are red, green and blue" if len(bands) == 3 else "Band {} of {} is grey"
        self.notes.append(f"{shown.format(*bands, count)}, {reason}.")
        return bands

    def _find_transparency(self) -> int | None:
        """Writers tag any fourth band as alpha. Real transparency is nearly all clear or at its maximum."""
        if ColorInterp.alpha not in self._source.colorinterp:
            return None
        band = self._source.colorinterp.index(ColorInterp.alpha) + 1
        alpha = self._source.read(band, out_shape=self._sample_shape)
        if band not in self._bands and np.mean((alpha == 0) | (alpha == alpha.max())) >= 0.8:
            return band
        self.notes.append(f"Band {band} is tagged as transparency but looks like data, so it hides nothing.")
        return None

    def _fit_stretch(self) -> None:
        """One stretch for all bands, which keeps their colour balance, unless they plainly have none."""
        values, valid = self._values(None, self._sample_shape, Resampling.nearest)
        values = values[valid].astype(np.float64)
        depth = self._source.dtypes[0]
        self._stretch = (0, 255, 1)
        if not values.size:
            return
        for unit in (1, 256, 257, 1 / 255):  # 8-bit pictures stored in a wider type come back exactly
            levels = values / unit
            if levels.min() >= 0 and 32 < levels.max() < 255.01 and np.abs(levels - levels.round()).max() < 1e-3:
                self._stretch = (0, 255 * unit, 1)
                self.notes.append(f"The {depth} values are 8-bit levels, and were converted without a stretch.")
                return
        highs = np.percentile(values, _PERCENTILES[1], axis=0)
        apart = highs.max() > _IMBALANCE * highs.min() > 0
        low, high = (0, highs) if apart else np.percentile(values, _PERCENTILES)
        if np.any(high == low):
            low, high = values.min(), max(values.max(), values.min() + 1)
        median = np.clip(np.median((values - low) / (high - low)), 0.01, 0.99)
        gamma = float(np.clip(np.log(_DARKEST_MEDIAN) / np.log(median), 0.45, 1))
        self._stretch = (low, high, gamma)
        self.notes.append(
            f"The {depth} values from {np.min(low):.5g} to {np.max(high):.5g} were stretched to 8 bits"
            + ", each band to its own white" * bool(apart)
            + (f", with gamma {gamma:.2f}." if gamma < 1 else ".")
        )
