"""Describes many files: in order, surviving bad ones, and resuming where earlier results still hold."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Observation
from rsic_core.geojson import write_geojson
from rsic_core.imagery import SUFFIXES, Raster
from rsic_core.imagery.tiles import is_tiled
from rsic_core.models.cores import in_batches
from rsic_core.scene import Scene
from rsic_core.storage import file_hash, json_line, key_of, write_text

Result = dict[str, Any]  # a picture's or a scene's JSON, or {"file", "error"}


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        inside = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES and not file.is_dir())
        if path.is_dir() and not inside:
            raise InputError(f"There are no pictures in {path}.")
        found += inside or [path]
    return list(dict.fromkeys(found))


def own_share(files: Sequence[Path]) -> Sequence[Path]:
    """This process's files, when `torchrun` has started several."""
    return files[int(os.environ.get("RANK", 0)) :: int(os.environ.get("WORLD_SIZE", 1))]


def _failure(path: Path, error: InputError) -> Result:
    """Bytes of a name that are not UTF-8 are spelt out, since JSON cannot hold them."""
    parts = {"file": path, "error": error}
    return {key: str(part).encode(errors="backslashreplace").decode() for key, part in parts.items()}


@dataclass(frozen=True)
class Job:
    captioner: Captioner
    out: Path | None = None  # gets a .json for each picture, and a .geojson if it is georeferenced
    tile_size: int | None = None  # see `is_tiled`
    bands: Sequence[int] | None = None

    def run(self, files: Iterable[Path]) -> Iterator[Result]:
        for path, key, outcome in in_batches(self._describe, files):
            yield self._scan(path, key, outcome) if isinstance(outcome, Scene) else outcome

    def _describe(self, files: list[Path]) -> list[tuple[Path, str, Result | Scene]]:
        """Scenes are only opened, since a scan takes all the cores."""
        started = list(map(self._attempt, files))
        results = iter(self.captioner.explain_batch(seen for *_, seen in started if isinstance(seen, Observation)))
        return [
            (path, key, self._finish(path, key, next(results).to_dict()) if isinstance(seen, Observation) else seen)
            for path, key, seen in started
        ]

    def _attempt(self, path: Path) -> tuple[Path, str, Result | Scene | Observation]:
        try:
            return path, *self._start(path)
        except InputError as error:
            return path, "", _failure(path, error)

    def _start(self, path: Path) -> tuple[str, Result | Scene | Observation]:
        raster, key = Raster(path, self.bands), ""
        if self.out:
            detector = self.captioner.detector
            key = key_of(
                file_hash(path),
                self.captioner.model_source.hash,
                detector and detector.identity,
                self.tile_size,
                self.bands,
            )
            if (stored := self._stored(path)).get("key") == key:
                return key, stored | {"file": str(path)}
        if is_tiled(raster, self.tile_size):
            return key, Scene(self.captioner, raster, self.tile_size)
        with raster:
            return key, self.captioner.observe(raster.read())

    def _scan(self, path: Path, key: str, scene: Scene) -> Result:
        try:
            with (
                scene.raster,
                tqdm(total=len(scene.grid), desc=path.name, unit="tile", leave=False, disable=None) as bar,
            ):
                while not scene.done:
                    bar.update(len(scene.advance()))
                result = scene.to_dict()
            return self._finish(path, key, result)
        except InputError as error:
            return _failure(path, error)

    def _finish(self, path: Path, key: str, result: Result) -> Result:
        result["file"] = str(path)
        if self.out:
            result["key"] = key
            with Raster(path) as raster:
                if raster.georeference:
                    write_geojson(result, raster, self._target(path, "geojson"))
                else:
                    self._target(path, "geojson").unlink(missing_ok=True)
            write_text(self._target(path, "json"), json_line(result))
        return result

    def _stored(self, path: Path) -> Result:
        try:
            return json.loads(self._target(path, "json").read_bytes())
        except OSError, ValueError:
            return {}

    def _target(self, path: Path, kind: str) -> Path:
        """The folder's key keeps apart pictures of one name from different folders."""
        assert self.out
        return self.out / f"{path.name}.{key_of(str(path.resolve().parent))[:8]}.{kind}"
