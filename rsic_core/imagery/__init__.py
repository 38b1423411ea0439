"""Files to pixels. Everything that reads a picture comes through here."""

from rsic_core.imagery.picture import Picture
from rsic_core.imagery.raster import SUFFIXES, Bands, ImageLike, Raster, read_picture

__all__ = ["SUFFIXES", "Bands", "ImageLike", "Picture", "Raster", "read_picture"]
