"""Time and peak memory of `rsic caption` on GeoTIFFs of growing size. Other arguments go to that command."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from PIL import Image

from rsic_core.paths import ASSETS


def write_scene(path: Path, side: int) -> None:
    """The example town, repeated, at its own 0.3 m a pixel."""
    town = np.asarray(Image.open(ASSETS / "examples" / "large_town_scene.jpg")).transpose(2, 0, 1)
    place = {"crs": "EPSG:32610", "transform": Affine(0.3, 0, 525_000, 0, -0.3, 5_268_000)}
    with (
        rasterio.Env(GDAL_CACHEMAX=1 << 24),
        rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", tiled=True, **place) as file,
    ):
        for _, window in file.block_windows():
            y, x = window.row_off % 2048, window.col_off % 2048
            file.write(town[:, y : y + window.height, x : x + window.width], window=window)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[427, 2500, 5000, 20_000])
    options, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        for side in options.sides:
            write_scene(path := Path(folder, "scene.tif"), side)
            start = time.monotonic()
            command = [sys.executable, "-m", "rsic_cli", "caption", str(path), "--json", "--out", folder, *more]
            process = subprocess.Popen(command, stdout=subprocess.PIPE)
            assert process.stdout
            result = json.loads(process.stdout.read())
            peak = os.wait4(process.pid, 0)[2].ru_maxrss // 1000
            counts = f"{len(result.get('tiles', [1]))} tiles, {len(result['objects'])} objects"
            print(f"{side} px: {counts}, {time.monotonic() - start:.1f} s, peak {peak} MB", flush=True)


if __name__ == "__main__":
    main()
