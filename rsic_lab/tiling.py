"""Whether a picture file is described as one, or tile by tile."""

from rsic_core.captioner import Captioner
from rsic_core.imagery import Raster
from rsic_core.models.search import SearchOptions
from rsic_core.scene import Scene

LARGE_SIDE = 1024


def scene_if_tiled(
    captioner: Captioner, raster: Raster, tile_size: int | None = None, options: SearchOptions | None = None
) -> Scene | None:
    """None where the picture is described as one: by its size, or on request with a tile size of 0."""
    tiled = max(raster.width, raster.height) > LARGE_SIDE if tile_size is None else tile_size != 0
    return captioner.scene(raster, tile_size, options) if tiled else None
