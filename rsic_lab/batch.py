"""Describes many files: in order, surviving bad ones, and resuming where earlier results still hold."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import json_line
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import SUFFIXES, Raster
from rsic_core.models.cores import in_batches
from rsic_core.models.search import SearchOptions
from rsic_core.records import Observation, Tile
from rsic_core.scene import Scene
from rsic_lab.listing import printable, visible_files
from rsic_lab.result_json import geojson_pieces, json_pieces, read_pieces, read_stored, temporary_space, write_pieces
from rsic_lab.tiling import scene_if_tiled

_LONGEST_NAME = 200  # bytes of a picture's name that a result's name keeps
# Formats that are reported, so that no picture is missed unseen.
_UNREAD = (".avif", ".ecw", ".heic", ".heif", ".jxl", ".nitf", ".ntf", ".sid")


@dataclass(frozen=True)
class Described:
    file: str
    tiles: Sequence[Tile]  # one, for a picture that is described whole
    tiled: bool
    json: Iterable[str]  # one line, in pieces


@dataclass(frozen=True)
class Failure:
    file: str
    error: str

    @classmethod
    def of(cls, path: Path, error: InputError) -> Failure:
        return cls(printable(str(path)), printable(str(error)))

    @property
    def json(self) -> Iterable[str]:
        return [json_line(asdict(self))]


@dataclass(frozen=True)
class _Started:
    path: Path
    key: str
    work: Observation | Scene | Described | Failure


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not (inside := sorted(filter(_is_picture, visible_files(path))) if os.path.isdir(path) else [path]):
            raise InputError(f"There are no pictures in {path}.")
        found += inside
    return list(dict.fromkeys(found))


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES + _UNREAD


def own_rank() -> int:
    """Which of the processes that `torchrun` has started this is."""
    return int(os.environ.get("RANK", 0))


def own_share(files: Sequence[Path]) -> Sequence[Path]:
    return files[own_rank() :: int(os.environ.get("WORLD_SIZE", 1))]


@dataclass(frozen=True)
class Job:
    captioner: Captioner
    options: SearchOptions
    out: Path | None = None  # gets a .json for each picture, and a .geojson if it is georeferenced
    tile_size: int | None = None  # see `scene_if_tiled`
    bands: Sequence[int] | None = None
    effects: bool = False

    def run(self, files: Iterable[Path]) -> Iterator[Described | Failure]:
        for outcome in in_batches(self._describe, files):
            yield self._scan(*outcome) if isinstance(outcome, tuple) else outcome

    def _describe(self, files: list[Path]) -> list[Described | Failure | tuple[Path, str, Scene]]:
        """Scenes are only opened, since a scan takes all the cores."""
        started = list(map(self._start, files))
        seen = [one.work for one in started if isinstance(one.work, Observation)]
        results = iter(self.captioner.explain_batch(seen, self.options))
        outcomes: list[Described | Failure | tuple[Path, str, Scene]] = []
        for one in started:
            match one.work:
                case Observation():
                    outcomes.append(self._finish(one.path, one.key, self._explained(next(results), one.work)))
                case Scene():
                    outcomes.append((one.path, one.key, one.work))
                case done:
                    outcomes.append(done)
        return outcomes

    def _start(self, path: Path) -> _Started:
        try:
            raster, key = Raster.open(path, self.bands), ""
            if self.out:
                model, detector = self.captioner.model_source, self.captioner.detector
                settings = self.options, self.tile_size, self.bands, self.effects
                key = key_of(file_hash(path), model.hash, detector and detector.identity, *settings)
                if earlier := self._earlier(path, key, raster):
                    return _Started(path, key, earlier)
            if scene := scene_if_tiled(self.captioner, raster, self.tile_size, self.options):
                if self.effects:
                    raise InputError(f"{path.name} is cut into tiles, which have no effects: describe it --whole.")
                return _Started(path, key, scene)
            with raster:
                return _Started(path, key, self.captioner.observe(raster.read()))
        except InputError as error:
            return _Started(path, "", Failure.of(path, error))

    def _explained(self, result: Explanation, seen: Observation) -> Explanation:
        return self.captioner.with_effects(result, seen) if self.effects else result

    def _scan(self, path: Path, key: str, scene: Scene) -> Described | Failure:
        bar = tqdm(total=len(scene.grid), desc=path.name, unit="tile", leave=False, disable=None)
        with scene.raster:
            try:
                with bar, temporary_space():
                    for tiles in scene.scan():
                        bar.update(len(tiles))
            except InputError as error:
                return Failure.of(path, error)
            return self._finish(path, key, scene)

    def _finish(self, path: Path, key: str, result: Explanation | Scene) -> Described:
        place, tiled = (result.raster, True) if isinstance(result, Scene) else (result.picture, False)
        if not self.out:
            return Described(str(path), result.tiles, tiled, json_pieces(result, file=str(path)))
        if place.georeference:
            write_pieces(self._target(path, "geojson"), geojson_pieces(result, str(path)))
        else:
            self._target(path, "geojson").unlink(missing_ok=True)
        write_pieces(target := self._target(path, "json"), json_pieces(result, file=str(path), key=key))
        return Described(str(path), result.tiles, tiled, read_pieces(target))

    def _earlier(self, path: Path, key: str, raster: Raster) -> Described | None:
        """A result that still holds, and whose files are all there."""
        stored = read_stored(target := self._target(path, "json"))
        if not stored or stored.key != key or (raster.georeference and not self._target(path, "geojson").exists()):
            return None
        names = json_line(stored.file), json_line(str(path))  # the path as it is given this time
        pieces = (piece if number else piece.replace(*names, 1) for number, piece in enumerate(read_pieces(target)))
        whole = Tile((0, 0, stored.width, stored.height), stored.caption, stored.cautions)
        return Described(str(path), stored.tiles or [whole], bool(stored.tiles), pieces)

    def _target(self, path: Path, kind: str) -> Path:
        """The key keeps apart pictures of one name from different folders, and makes the name this command's own."""
        assert self.out
        name = path.name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        place = path.resolve().parent if name == path.name else path.resolve()
        return self.out / f"{name}.{key_of(str(place))[:8]}.{kind}"
