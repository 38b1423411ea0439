"""How much a server takes on for one visitor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.imagery import Raster
from rsic_core.scene import Scene


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    pixels: int
    tiles: int
    files: int  # pictures in one upload for review

    @property
    def message_bytes(self) -> int:
        """Of a request that is no upload. The longest lists an upload's files, two for each picture."""
        return (1 << 20) + 1280 * self.files

    def open(self, path: Path, bands: Sequence[int] | None = None) -> Raster:
        raster = Raster.open(path, bands)
        if raster.width * raster.height > self.pixels:
            raise InputError(f"{raster.name} is over this server's limit of {self.pixels // 10**6} megapixels.")
        return raster

    def check_upload(self, pictures: int, sizes: Sequence[int]) -> None:
        """`sizes` are those of all its files, unpacked. Each picture may have its text file."""
        if pictures > self.files or len(sizes) > 2 * self.files + 10 or sum(sizes) > self.upload_bytes:
            raise InputError(
                f"An upload may hold {self.files:,} pictures and {self.upload_bytes // 10**6:,} MB, unpacked. "
                f"This one has {pictures:,} pictures among {len(sizes):,} files, and {sum(sizes) / 10**6:,.1f} MB."
            )

    def allowed(self, scene: Scene | None) -> Scene | None:
        if scene and len(scene.grid) > self.tiles:
            raise InputError(
                f"That makes {len(scene.grid):,} tiles, and this server's limit is {self.tiles:,}: "
                "choose larger tiles, or describe the scene as one."
            )
        return scene


PRIVATE = Limits(upload_bytes=4000 * 10**6, pixels=2500 * 10**6, tiles=20_000, files=50_000)
PUBLIC = Limits(upload_bytes=200 * 10**6, pixels=100 * 10**6, tiles=144, files=100)
